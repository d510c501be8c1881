import { Argument, Command } from 'commander';
import { examples } from '../output.js';
import { jsonOption, shopOption } from '../options.js';
import type { ShopsOptions } from '../shops.js';

const actions = () => import('../shops.js');

const nameArgument = () => new Argument('<name>', "the shop's name").argParser(shopOption().parseArg!);

const add = new Command('add')
  .description('add a shop; every service serves it within 2 s')
  .addArgument(nameArgument())
  .action(async (name: string, options: ShopsOptions) => (await actions()).add(name, options));

const list = new Command('list')
  .description('list the shops that were added, and those that STOCKADE_SHOPS has named')
  .action(async (options: ShopsOptions) => (await actions()).list(options));

const remove = new Command('remove')
  .description('delete a shop with its keys, its queues and its rows in PostgreSQL, for good; safe to run again')
  .addArgument(nameArgument())
  .option('--yes', 'do not ask first')
  .option('--force', 'finish even if its rows in PostgreSQL cannot be deleted')
  .action(async (name: string, options: ShopsOptions) => (await actions()).remove(name, options));

const shops = new Command('shops')
  .description('add, list and remove shops while the service runs')
  .addHelpText('after', examples('stockade shops add tickets', 'stockade shops list', 'stockade shops remove tickets'));
for (const command of [add, list, remove]) shops.addCommand(command.addOption(jsonOption()));

export default shops;
