import { Command } from 'commander';
import { shopCommand, type ShopFlags } from '../options.js';
import { examples } from '../output.js';

const subcommand = (name: 'status' | 'hold' | 'resume', description: string) =>
  shopCommand(name, description).action(async (options: ShopFlags) => (await import('../delivery.js'))[name](options));

export default new Command('delivery')
  .summary("hold or resume the delivery of a shop's events")
  .description(
    "Hold or resume the delivery of a shop's events to all its handlers, webhooks and its mirror. A restore holds it.",
  )
  .addCommand(subcommand('status', "show whether it is held, and the shop's handlers, webhooks, mirror and keys"))
  .addCommand(subcommand('hold', 'deliver nothing until it is resumed, as a restored or copied shop must'))
  .addCommand(subcommand('resume', 'go on from where each handler, each webhook and the mirror stand'))
  .addHelpText('after', examples('stockade delivery status', 'stockade delivery resume --shop tickets'));
