import { Command } from 'commander';
import { shopCommand, type ShopFlags } from '../options.js';
import { examples } from '../output.js';

const subcommand = (name: 'status' | 'rewind' | 'remove', description: string) =>
  shopCommand(name, description).action(async (options: ShopFlags) => (await import('../mirror.js'))[name](options));

export default new Command('mirror')
  .summary('look after the mirror in PostgreSQL')
  .description('Look after the copy of a shop that workers keep in PostgreSQL when STOCKADE_POSTGRES_URL is set.')
  .addCommand(subcommand('status', 'show how far behind it is, and what is wrong'))
  .addCommand(subcommand('rewind', 'after cursor_diverged: delete the events that Redis no longer has, and go on'))
  .addCommand(subcommand('remove', 'forget a mirror that is switched off, so that it no longer holds back prune'))
  .addHelpText('after', examples('stockade mirror status'));
