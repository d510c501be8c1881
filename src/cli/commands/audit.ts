import { shopCommand, type ShopFlags } from '../options.js';
import { examples } from '../output.js';

export default shopCommand('audit', 'prove that money, stock, limits, items and codes add up; exit 1 if they do not')
  .addHelpText('after', examples('stockade audit', 'stockade audit --shop tickets --json'))
  .action(async (flags: ShopFlags) => (await import('../audit.js')).audit(flags));
