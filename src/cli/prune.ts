import { explain, time } from '../contract/values.js';
import { type PruneReport, pruneShop } from '../operations/prune/prune.js';
import { findTarget } from '../settings/redis.js';
import type { ShopFlags } from './options.js';
import { counted, print, withProgress } from './output.js';

export interface PruneFlags extends ShopFlags {
  before: string;
  dryRun?: boolean;
  unfulfilled?: boolean;
}

const DAY_MS = 24 * 60 * 60 * 1000;

function parseBefore(text: string): Date {
  if (/^\d{1,5}d$/.test(text)) return new Date(Date.now() - parseInt(text) * DAY_MS);
  const { data, error } = time.safeParse(text);
  if (error) throw new Error(`--before ${explain(error)}, or an age in days, such as 90d`);
  return new Date(data);
}

function describe(report: PruneReport): string {
  const { shop, before, dryRun, orders, offers, rows, results, events, unfulfilled, keptForJobs, damaged, heldBackBy } =
    report;
  const what = `${counted(orders, 'order')}, ${counted(results, 'other result')} and ${counted(events, 'event')}`;
  return [
    `${dryRun ? 'Would prune' : 'Pruned'} ${what} from before ${before} in shop "${shop}".`,
    offers > 0 && `${dryRun ? 'Would prune' : 'Pruned'} ${counted(offers, 'closed offer')} too.`,
    rows > 0 && `${dryRun ? 'Would prune' : 'Pruned'} ${counted(rows, 'settled row')} of plug-ins too.`,
    unfulfilled > 0 &&
      `Kept ${counted(unfulfilled, 'confirmed order')} with units left to fulfil: give --unfulfilled to prune those too.`,
    keptForJobs > 0 && `Kept ${counted(keptForJobs, 'record')} that waiting or failed jobs need.`,
    heldBackBy.length > 0 &&
      `Kept what ${heldBackBy.join(', ')} still must read: see "stockade handlers list", "stockade webhooks list" and "stockade mirror status".`,
    damaged > 0 && `Left ${counted(damaged, 'record')} because of damaged data: run "stockade audit".`,
  ]
    .filter(Boolean)
    .join('\n');
}

export async function prune({ shop, json, before, ...flags }: PruneFlags): Promise<void> {
  const target = findTarget(process.env);
  const options = { before: parseBefore(before), ...flags };
  const report = await withProgress((show) =>
    pruneShop(target, shop, {
      ...options,
      onProgress: ({ orders, results, events }) => show('Pruning', orders + results + events),
    }),
  );
  print({ json }, report, describe(report));
  process.exitCode = report.damaged > 0 ? 1 : 0;
}
