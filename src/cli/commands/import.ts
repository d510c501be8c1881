import { Command, InvalidArgumentError } from 'commander';
import type { KindName } from '../../import/kinds.js';
import { examples } from '../format.js';
import type { importCsv, importRedis } from '../import.js';
import { jsonOption, shopOption } from '../options.js';

const command = new Command('import').description('import users, items or codes from CSV, or a market from Redis');

function parseLabel(label: string): string {
  if (!/^[\w.-]{1,40}$/.test(label)) throw new InvalidArgumentError('Use up to 40 letters, digits, "_", "." or "-".');
  return label;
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
    .option('--no-header', 'the file has no header, and its columns are in the order above')
    .option('--ignore-extra', 'ignore unknown columns, even if an optional one is missing')
    .addOption(shopOption())
    .addOption(jsonOption())
    .addHelpText('after', examples(...shown.map((rest) => `stockade import ${kind} ${rest}`)))
    .action(async (file: string, options: Parameters<typeof importCsv>[2]) =>
      (await import('../import.js')).importCsv(kind, file, options),
    );
}

fromFile(
  'users',
  'create users',
  'userId, and optionally name and funds (in minor units)',
  'users.csv --dry-run',
  'users.csv --encoding windows-1252',
);

fromFile('items', 'put items in inventories', 'userId, itemId', 'items.csv', 'gifts.csv --label spring').option(
  '--label <name>',
  'count this as a separate import, which may grant an item that an earlier one granted',
  parseLabel,
);

fromFile(
  'codes',
  'add codes to a sale of codes',
  'code, and saleId unless --sale is given',
  'codes.csv --sale welcome',
  'codes.txt --sale welcome --no-header',
).option('--sale <id>', 'the sale that gets the codes');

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
