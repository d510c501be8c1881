import { Command } from 'commander';
import { shopCommand, type ShopFlags } from '../options.js';
import { examples } from '../output.js';
import { addParkingCommands, afterOption, eventsOption } from './followers.js';

const load = () => import('../handlers.js');

const onHandler = (name: 'add' | 'remove', description: string) =>
  shopCommand(name, description)
    .argument('<name>', "the handler's name")
    .action(async (handler: string, options: object) => (await load())[name](handler, options as never));

const handlers = new Command('handlers')
  .summary("look after the handlers of a shop's events")
  .description("Look after a shop's handlers: the subscriptions whose events become BullMQ jobs.")
  .addCommand(
    shopCommand('list', 'show each handler, how far behind it is, and what it has parked').action(
      async (options: ShopFlags) => (await load()).list(options),
    ),
  )
  .addCommand(
    onHandler('add', 'register or change a handler for a plain BullMQ worker; "shop.handle" does this by itself')
      .addOption(eventsOption('comma-separated types, in which * stands for anything').makeOptionMandatory())
      .option('--attempts <n>', 'how often an event is tried before it is parked (default: 10)')
      .option('--backoff-ms <ms>', 'the pause before the first retry, which then doubles (default: 1000)')
      .addOption(afterOption()),
  )
  .addCommand(onHandler('remove', 'remove a handler, with its queue and what it has parked'))
  .addHelpText('after', examples('stockade handlers list', 'stockade handlers retry capture --event 42'));

export default addParkingCommands(handlers, 'handler');
