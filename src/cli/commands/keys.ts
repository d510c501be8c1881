import { Command } from 'commander';
import { jsonOption, type ShopFlags, shopOption } from '../options.js';
import { examples } from '../output.js';

const SCOPES_HELP = `
Scopes:
  read    every read, the console and the shop's metrics
  order   place, change, confirm, cancel and fulfil orders
  trade   the market, offers and transfers
  mint    make users; add or remove funds, assets and items
  manage  every other command`;

const actions = () => import('../keys.js');

const create = new Command('create')
  .description('make a key and print it, this once')
  .argument('<name>', 'who holds it; events carry this as their caller')
  .requiredOption('--scopes <scopes>', 'what it may do, separated by commas')
  .addHelpText('after', SCOPES_HELP)
  .action(async (name: string, options: ShopFlags & { scopes: string }) => (await actions()).create(name, options));

const list = new Command('list')
  .description("list the shop's keys, without the keys themselves")
  .action(async (options: ShopFlags) => (await actions()).list(options));

const revoke = new Command('revoke')
  .description('remove a key; every service refuses it within 2 s')
  .argument('<name>', "the key's name")
  .action(async (name: string, options: ShopFlags) => (await actions()).revoke(name, options));

const keys = new Command('keys')
  .description('create, list and revoke keys for HTTP, each for one shop and some scopes')
  .addHelpText(
    'after',
    examples(
      'stockade keys create checkout --scopes read,order',
      'stockade keys list',
      'stockade keys revoke checkout',
    ),
  );
for (const command of [create, list, revoke]) keys.addCommand(command.addOption(shopOption()).addOption(jsonOption()));

export default keys;
