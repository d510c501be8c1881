import { Command } from 'commander';
import { jsonOption, shopOption } from '../options.js';
import { examples } from '../output.js';
import type { PruneFlags } from '../prune.js';

export default new Command('prune')
  .summary('delete old results, finished orders and events')
  .description(
    'Delete results, events, closed offers, and finished orders, from before a time.\n' +
      'A pruned order cannot be refunded, and an accepted id that is sent again is rejected with id_pruned.',
  )
  .requiredOption('--before <time>', 'an ISO 8601 time with an offset, or an age in days such as 90d')
  .option('--unfulfilled', 'also delete confirmed orders that have units left to fulfil')
  .option('--dry-run', 'count what would go, and delete nothing')
  .addOption(shopOption())
  .addOption(jsonOption())
  .addHelpText(
    'after',
    examples('stockade prune --before 90d --dry-run', 'stockade prune --before 2026-01-01T00:00:00Z'),
  )
  .action(async (flags: PruneFlags) => (await import('../prune.js')).prune(flags));
