import { Command } from 'commander';
import type { EraseFlags } from '../erase.js';
import { examples } from '../output.js';
import { addColumn, jsonOption, shopOption } from '../options.js';

export default new Command('erase')
  .summary("remove users' names and the metadata about them")
  .description(
    "Remove users' names, and the metadata of commands about them, from records, events, jobs, the mirror and the archive.\n" +
      'Ids, balances and orders stay. It cannot be undone, and is safe to stop and run again.\n' +
      'It exits with 1 while a job, the mirror, the archive or a Redis server still has the text.',
  )
  .option('--user <id...>', 'a user to erase; may be repeated')
  .option('--file <path>', 'a CSV file with a column userId')
  .option('--no-header', 'the file has no header, only an id on each line')
  .option('--column <field=heading>', "the file's heading for the ids, as in userId=Customer", addColumn)
  .option('--encoding <name>', "the file's encoding, such as windows-1252 or utf-16le", 'utf-8')
  .option('--rewrite-aof', 'then have Redis and its replicas rewrite their append-only files (the default)')
  .option('--no-rewrite-aof', 'leave those files to you, as where a provider denies BGREWRITEAOF')
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade erase --user ada', 'stockade erase --file requests.csv --json'))
  .action(async (options: EraseFlags) => (await import('../erase.js')).erase(options));
