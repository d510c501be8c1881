import { Command, Option } from 'commander';
import { shopCommand, type ShopFlags } from '../options.js';
import { examples } from '../output.js';
import { addParkingCommands, afterOption, eventsOption } from './followers.js';

const load = () => import('../webhooks.js');

const onWebhook = (name: 'add' | 'remove' | 'rotate' | 'replay' | 'resume', description: string) =>
  shopCommand(name, description)
    .argument('<name>', "the webhook's name")
    .action(async (webhook: string, options: object) => (await load())[name](webhook, options as never));

const webhooks = new Command('webhooks')
  .summary("post a shop's events to your services")
  .description("Have the workers post a shop's events to a URL, signed as Standard Webhooks.")
  .addCommand(
    onWebhook('add', 'add a webhook that starts with the next event, and print its secret once')
      .requiredOption('--url <url>', 'where to post')
      .addOption(eventsOption('comma-separated types, in which * stands for anything (default: all)'))
      .option('--batch <n>', 'post up to this many events in a request, one request at a time')
      .addOption(
        new Option(
          '--attempts <n>',
          'how often an event may be refused, while others are taken, before it is parked (default: 7)',
        ).conflicts('batch'),
      )
      .addOption(afterOption()),
  )
  .addCommand(
    shopCommand('list', 'show each webhook, how far behind it is, and what is wrong').action(
      async (options: ShopFlags) => (await load()).list(options),
    ),
  )
  .addCommand(onWebhook('remove', 'remove a webhook, and drop what it has not delivered'))
  .addCommand(
    onWebhook('rotate', 'print a new secret, and sign with the old one as well for a while').option(
      '--overlap <time>',
      'for how long, such as 30m, 7d or 0',
      '24h',
    ),
  )
  .addCommand(
    onWebhook('replay', 'send events again: by default all that are kept from since the webhook was added')
      .addOption(afterOption())
      .addOption(new Option('--since <time>', 'start at this ISO 8601 time').conflicts('after')),
  )
  .addCommand(onWebhook('resume', 'go on after a stop, or try again without waiting'))
  .addHelpText(
    'after',
    examples(
      "stockade webhooks add shipping --url https://shipping.example/hooks --events 'order.*'",
      'stockade webhooks replay shipping --since 2030-01-31T09:00:00Z',
    ),
  );

export default addParkingCommands(webhooks, 'webhook');
