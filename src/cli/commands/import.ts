import { Command, InvalidArgumentError, Option } from 'commander';
import type { KindName } from '../../operations/import/kinds.js';
import { examples } from '../output.js';
import type { importCsv, importRedis } from '../import.js';
import { addColumn, jsonOption, shopOption } from '../options.js';

const command = new Command('import').description(
  'import users, items, assets, codes, seats or vouchers from CSV, or a market from Redis',
);

function parseLabel(label: string): string {
  if (!/^[\w.-]{1,40}$/.test(label)) throw new InvalidArgumentError('Use up to 40 letters, digits, "_", "." or "-".');
  return label;
}

function parseDecimals(decimals: string): number {
  if (!/^\d$/.test(decimals)) throw new InvalidArgumentError('Use a number from 0 to 9.');
  return Number(decimals);
}

function fromFile(kind: KindName, summary: string, columns: string, ...shown: string[]): Command {
  const safety = 'The whole file is checked first. Running an import again doubles nothing.';
  return command
    .command(kind)
    .summary(summary)
    .description(`Columns: ${columns}.\n${safety}`)
    .argument('<file>', 'a CSV file, separated by commas, semicolons or tabs')
    .option('--dry-run', 'check the file and import nothing')
    .option('--encoding <name>', "the file's encoding, such as windows-1252 or utf-16le", 'utf-8')
    .addOption(
      new Option('--column <field=heading>', "the file's heading for a column; may be repeated")
        .argParser(addColumn)
        .conflicts('header'),
    )
    .option('--no-header', 'the file has no header, and its columns are in the order above')
    .option('--ignore-extra', 'ignore unknown columns, even if an optional one is missing')
    .addOption(shopOption())
    .addOption(jsonOption())
    .addHelpText('after', examples(...shown.map((rest) => `stockade import ${kind} ${rest}`)))
    .action(async (file: string, options: Parameters<typeof importCsv>[2]) =>
      (await import('../import.js')).importCsv(kind, file, options),
    );
}

const inMajorUnits = (subcommand: Command, what: string) =>
  subcommand
    .option(
      '--decimals <places>',
      `${what} are in major units with this many decimals: with 2, 12.50 is 1250`,
      parseDecimals,
    )
    .addOption(new Option('--decimal-mark <mark>', 'settles amounts such as 1,250').choices(['.', ',']));

const labelOption = () =>
  new Option(
    '--label <name>',
    'count this as a separate import, which may give again what an earlier one gave',
  ).argParser(parseLabel);

inMajorUnits(
  fromFile(
    'users',
    'create users',
    'userId, and optionally name and funds (in minor units, unless --decimals is given)',
    'users.csv --dry-run',
    'users.csv --encoding windows-1252',
    'customers.csv --column userId=Email --column funds=Credit --decimals 2',
  ),
  'funds',
);

fromFile(
  'items',
  'put items in inventories',
  'userId, itemId, and optionally columns headed kind and attributes (as JSON)',
  'items.csv',
  'gifts.csv --label spring',
).addOption(labelOption());

inMajorUnits(
  fromFile(
    'assets',
    'deposit assets in wallets',
    'userId, assetId unless --asset is given, and amount, to which a column headed setAside is added',
    'holdings.csv --create-assets',
    'prizes.csv --asset gems --label spring',
  ),
  'amounts',
)
  .option('--asset <id>', 'the asset of every row')
  .option('--create-assets', 'create the assets that the shop lacks')
  .addOption(labelOption());

fromFile(
  'codes',
  'add codes to a sale of codes',
  'code, and saleId unless --sale is given',
  'codes.csv --sale welcome',
  'codes.txt --sale welcome --no-header',
).option('--sale <id>', 'the sale that gets the codes');

fromFile(
  'seats',
  'add seats to a quota, in the order of the file',
  'seat, quotaId unless --quota is given, and under a header also row and section, for seats side by side',
  'seats.csv --quota stalls',
  'plan.csv --quota hall --column section=Block --column row=Row',
)
  .option('--quota <id>', 'the quota that gets the seats')
  .option('--whole-names', 'do not put the section and row that --column gives before the name of each seat');

fromFile(
  'vouchers',
  'add vouchers to a promotion',
  'code, and promotionId unless --promotion is given',
  'vouchers.csv --promotion fans',
).option('--promotion <id>', 'the promotion that gets the vouchers');

command
  .command('redis')
  .summary('take over a hand-made market')
  .description(
    'Copies users:<id> hashes, inventory:<id> sets and the market sorted set into a shop. The source is only read.\n' +
      'Conflicts are listed, never rounded or guessed at. Running it again doubles nothing.',
  )
  .argument('<url>', 'the source, such as redis://user:password@host:6379/0')
  .option('--dry-run', 'list the conflicts and import nothing')
  .option('--skip-conflicts', 'import what has no conflict; without this, one conflict stops everything')
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade import redis redis://127.0.0.1:6379/0 --dry-run'))
  .action(async (url: string, options: Parameters<typeof importRedis>[1]) =>
    (await import('../import.js')).importRedis(url, options),
  );

export default command;
