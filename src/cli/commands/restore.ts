import { Command, InvalidArgumentError } from 'commander';
import { examples } from '../output.js';
import { jsonOption } from '../options.js';
import type { RestoreOptions } from '../restore.js';

function parseDatabase(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a database's number.");
  return Number(text);
}

export default new Command('restore')
  .summary("replace the private Redis's data with a snapshot, and audit it")
  .description(
    "Replace the private Redis's data with a snapshot, and audit every shop in it; exit 1 if one fails. " +
      'The service must be stopped. The old data is kept aside. ' +
      'Handlers, webhooks and the mirror get nothing until "stockade delivery resume".',
  )
  .argument('<file>', 'an RDB file, from "stockade backup" or from Redis, or a folder that a restore kept aside')
  .option('--db <number>', "the snapshot's database to serve, where several have shops", parseDatabase)
  .addOption(jsonOption())
  .addHelpText('after', examples('stockade restore shop-2030-01-31.rdb'))
  .action(async (file: string, options: RestoreOptions) => (await import('../restore.js')).restoreFrom(file, options));
