import { Command, InvalidArgumentError, Option } from 'commander';
import { orderState } from '../../contract/subjects/orders.js';
import { time } from '../../contract/values.js';
import type { ExportKind, ExportOptions } from '../export.js';
import { examples } from '../output.js';
import { shopOption } from '../options.js';

const command = new Command('export').description(
  "write orders, events, assets or a plug-in's rows to standard output, as CSV or JSON Lines",
);

function parseTime(text: string): string {
  const { data } = time.safeParse(/^[\d-]+$/.test(text) ? `${text}T00:00:00Z` : text);
  if (data) return data;
  throw new InvalidArgumentError(
    'Give a date in UTC (2030-01-31) or a time with an offset (2030-01-31T09:00:00+01:00).',
  );
}

function exporting(kind: ExportKind | 'rows', description: string, ...shown: string[]): Command {
  const subcommand = command.command(kind).description(description);
  if (kind === 'orders' || kind === 'events') {
    subcommand
      .option('--sale <id>', `only the ${kind} of this sale`)
      .option('--since <time>', 'only from this time on; a date means its start in UTC', parseTime)
      .option('--until <time>', 'only before this time', parseTime);
  }
  return subcommand
    .addOption(new Option('--format <format>', 'CSV or JSON Lines').choices(['csv', 'jsonl']).default('csv'))
    .addOption(new Option('--json', 'the same as --format jsonl').implies({ format: 'jsonl' }))
    .option('--bom', 'begin CSV with a byte order mark, which Excel needs to read it as UTF-8')
    .addOption(shopOption())
    .addHelpText('after', examples(...shown.map((rest) => `stockade export ${kind} ${rest}`)))
    .action(async () => {
      const { exportRecords, exportRows } = await import('../export.js');
      const options = subcommand.opts<ExportOptions>();
      return kind === 'rows' ? exportRows(subcommand.args[0]!, options) : exportRecords(kind, options);
    });
}

exporting(
  'orders',
  'each order once, in its current state; times select by when it was placed',
  '--sale gpu --state confirmed > winners.csv',
  '--since 2030-01-01 --until 2030-02-01 --json > january.jsonl',
).addOption(new Option('--state <state>', 'only the orders in this state').choices(orderState.options));

exporting('events', 'the journal, in commit order', '--sale gpu > gpu.csv', '--after 1200.583920417 --json').option(
  '--after <cursor>',
  'only the events after this cursor',
);

exporting('assets', 'what each user has of each asset, as `import assets` reads it', '--asset gems > gems.csv').option(
  '--asset <id>',
  'only this asset',
);

exporting('rows', "the rows of a plug-in's table", 'wheel.spins > spins.csv').argument('<table>', 'as in wheel.spins');

export default command;
