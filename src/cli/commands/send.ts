import { Command, InvalidArgumentError } from 'commander';
import { commands, commandTypes } from '../../contract/commands.js';
import { fieldOptions, fieldsOf } from '../field-options.js';
import { examples } from '../format.js';
import { jsonOption, shopOption } from '../options.js';
import type { SendOptions } from '../send.js';

function parseSeconds(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('Give a number of seconds above 0.');
  return Number(text);
}

async function send(json: string | undefined, fields: object): Promise<void> {
  await (await import('../send.js')).send(json, fields, command.opts<SendOptions>());
}

const command = new Command('send')
  .description('send a command and print its result')
  .usage('<type> [fields] [options]\n       stockade send <json> [options]')
  .argument('[json]', 'a command with its type, or a list of them; - reads standard input')
  .addOption(shopOption())
  .addOption(jsonOption())
  .option('--timeout <seconds>', 'how long to wait for the result', parseSeconds, 30)
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (subcommand) => subcommand.name() })
  .addHelpText(
    'after',
    examples(
      'stockade send create-sale --sale-id gpu --stock 100 --per-user-limit 1',
      'stockade send place-order --id cart-9 --user-id ada --lines gpu:1',
      `stockade send deposit '{"userId": "ada", "amount": 500}'`,
      `stockade send place-order --user-id ada --lines '{"saleId": "gig", "quantity": 1, "seats": ["A1"]}'`,
      'stockade send transaction --id trade-7 - < steps.json',
      'stockade send - < commands.json',
      'stockade send place-order --help',
    ),
  )
  // So that a misspelt type is what gets named, and not the first flag after it.
  .allowUnknownOption()
  .allowExcessArguments()
  .action(async (json: string | undefined) => {
    if (json === undefined) return command.help({ error: true });
    if (!/^(-$|\s*[[{])/.test(json)) command.error(`error: the type must be one of ${commandTypes.join(', ')}`);
    if (command.args.length > 1) command.error("error: a field's flag must follow a command's type");
    await send(json, {});
  });

for (const type of commandTypes) {
  const { summary, schema, reasons } = commands[type];
  const subcommand = command
    .command(type)
    .description(summary)
    .allowExcessArguments(false)
    .argument('[json]', 'fields as a JSON object, which flags override; - reads standard input')
    .addHelpText('after', `\nReasons for rejection:\n  ${reasons.map(({ name }) => name).join('\n  ')}`)
    .action((json: string | undefined, flags: object) => send(json, { type, ...fieldsOf(flags) }));
  for (const option of fieldOptions(schema)) subcommand.addOption(option);
}

export default command;
