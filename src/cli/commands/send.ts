import { Command, InvalidArgumentError } from 'commander';
import { commands, commandTypes } from '../../contract/commands.js';
import { isPluginType, wholeSchemaOf } from '../../contract/plugins.js';
import { jsonSchemaOf } from '../../contract/values.js';
import { fieldOptions, fieldsOf } from '../field-options.js';
import { examples } from '../output.js';
import { jsonOption, shopOption } from '../options.js';
import type { SendOptions } from '../send.js';

function parseSeconds(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('Give a number of seconds above 0.');
  return Number(text);
}

async function send(json: string | undefined, fields: object): Promise<void> {
  await (await import('../send.js')).send(json, fields, command.opts<SendOptions>());
}

/** Has a subcommand send one type of command, with a flag for each field of its JSON Schema. */
function sending(subcommand: Command, schema: object): Command {
  for (const option of fieldOptions(schema)) subcommand.addOption(option);
  return subcommand
    .allowExcessArguments(false)
    .argument('[json]', 'fields as a JSON object, which flags override; - reads standard input')
    .action((json: string | undefined, flags: object) => send(json, { type: subcommand.name(), ...fieldsOf(flags) }));
}

/** Only the shop knows the fields of a plug-in's command, so its flags are parsed once they have been read. */
async function sendOfPlugin(type: string, args: string[]): Promise<void> {
  const { summary = '', fields } = await (await import('../send.js')).describePluginCommand(type, command.opts());
  const subcommand = new Command(type).copyInheritedSettings(command).description(summary).showHelpAfterError();
  await sending(subcommand, wholeSchemaOf(type, fields)).parseAsync(args, { from: 'user' });
}

const command: Command = new Command('send')
  .description('send a command and print its result')
  .usage('<type> [fields] [options]\n       stockade send <json> [options]')
  .argument('[json]', 'a command with its type, or a list of them; - reads standard input')
  .addOption(shopOption())
  .addOption(jsonOption())
  .option('--dry-run', 'show what the command would do, and commit nothing')
  .option('--timeout <seconds>', 'how long to wait for the result', parseSeconds, 30)
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (subcommand) => subcommand.name() })
  .addHelpText('after', "\nA command of one of the shop's plug-ins, such as wheel.spin, takes flags and JSON too.")
  .addHelpText(
    'after',
    examples(
      'stockade send create-sale --sale-id gpu --stock 100 --per-user-limit 1',
      'stockade send place-order --id cart-9 --user-id ada --lines gpu:1',
      'stockade send amend-order --order-id cart-9 --lines gig:4:together --if-version 1',
      'stockade send confirm-order --order-id cart-9 --payment ch_1:18000',
      `stockade send deposit '{"userId": "ada", "amount": 500}'`,
      `stockade send place-order --user-id ada --lines '{"saleId": "gig", "quantity": 1, "seats": ["A1"]}'`,
      'stockade send transaction --id trade-7 - < steps.json',
      'stockade send cancel-sale --sale-id gig --dry-run',
      'stockade send - < commands.json',
      'stockade send place-order --help',
      'stockade send wheel.spin --user-id ada',
      `stockade send wheel.spin '{"userId": "ada"}'`,
    ),
  )
  // So that a misspelt type is what gets named, and not the first flag after it.
  .allowUnknownOption()
  .allowExcessArguments()
  .action(async (json: string | undefined) => {
    if (json === undefined) return command.help({ error: true });
    if (isPluginType(json)) return sendOfPlugin(json, command.args.slice(1));
    if (!/^(-$|\s*[[{])/.test(json))
      command.error(`error: the type must be one of ${commandTypes.join(', ')}, or a plug-in's`);
    if (command.args.length > 1) command.error("error: a field's flag must follow a command's type");
    await send(json, {});
  });

for (const type of commandTypes) {
  const { summary, schema, reasons } = commands[type];
  sending(command.command(type), jsonSchemaOf(schema))
    .description(summary)
    .addHelpText('after', `\nReasons for rejection:\n  ${reasons.map(({ name }) => name).join('\n  ')}`);
}

export default command;
