import { Command } from 'commander';
import { jsonOption, type ShopFlags, shopOption } from '../options.js';
import { examples } from '../output.js';

export default new Command('accept-loss')
  .summary('let a shop go on after Redis has lost reported commits')
  .description(
    'Let a shop go on from what Redis now holds, after Redis has lost commits that were reported. ' +
      'Their units can be sold again, and their ids are new again. ' +
      'Handlers, webhooks and the mirror get nothing until "stockade delivery resume".',
  )
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade audit && stockade accept-loss'))
  .action(async (options: ShopFlags) => (await import('../accept-loss.js')).accept(options));
