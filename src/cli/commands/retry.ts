import { Command, Option } from 'commander';
import { examples } from '../output.js';
import { jsonOption, shopOption } from '../options.js';
import type { RetryOptions } from '../retry.js';

export default new Command('retry')
  .description('list failed jobs with their causes, queue them again, or discard them')
  .argument('[jobId...]', 'the jobs; without any, every failed job that is not malformed is retried')
  .option('--list', 'list them and retry nothing')
  .addOption(new Option('--discard', 'remove the jobs named, or else every malformed job').conflicts('list'))
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText(
    'after',
    examples('stockade retry --list', 'stockade retry', 'stockade retry 1042 1043', 'stockade retry --discard'),
  )
  .action(async (jobIds: string[], options: RetryOptions) => (await import('../retry.js')).retry(jobIds, options));
