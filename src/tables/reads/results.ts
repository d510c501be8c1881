import type { Redis } from 'ioredis';
import type { Command } from '../../contract/commands.js';
import type { Keys } from '../../contract/names.js';
import type { KeptResult, Unrecorded } from '../../contract/results.js';
import { readArchiveState } from '../../store/archive/state.js';
import { callInBulk } from '../../store/bulk.js';
import { digestOf } from '../../store/digest.js';
import { archivedIds, prunedIds } from '../../store/id-sets.js';
import type { TableLayout } from '../../store/layout.js';
import { readAtOnce, readRows, rowIn } from '../../store/read.js';
import { orders } from '../orders.js';
import { conflictNoteOf, rejections } from '../rejections.js';
import { conflictWith, erasedDigests, idPruned, recordedIn, results, viewResult } from '../results.js';

/** What is recorded under some ids that the archive may have. */
async function readArchived(redis: Redis, keys: Keys, ids: Set<string>) {
  const away = [...ids];
  const [accepted, rejected, placed] = await Promise.all([
    readRows(redis, keys, results, away),
    readRows(redis, keys, rejections, away),
    readRows(redis, keys, orders, away),
  ]);
  return new Map(away.map((id) => [id, recordedIn(accepted.get(id), rejected.get(id), placed.get(id))]));
}

export async function readResult(redis: Redis, keys: Keys, id: string): Promise<KeptResult | null> {
  const [order, result, [rejection, note]] = await readAtOnce<[string | null, string | null, (string | null)[]]>(
    redis,
    ['HGET', orders.key(keys), id],
    ['HGET', results.key(keys), id],
    ['HMGET', rejections.key(keys), id, conflictNoteOf(id)],
  );
  const recorded =
    recordedIn(rowIn(results, id, result), rowIn(rejections, id, rejection), rowIn(orders, id, order)) ??
    (await readArchived(redis, keys, await archivedIds.find(redis, keys, [id]))).get(id);
  if (!recorded) return null;
  // Once a rejection has aged out, the command that conflicted with it may have come again and be this one.
  const hasConflict = note && rejections.decode(id, note).digest !== recorded.digest;
  return hasConflict ? { ...viewResult(recorded), conflict: true } : viewResult(recorded);
}

/**
 * For each checked command, the `id_conflict` or `id_pruned` that it would get if it were decided now. With
 * `onArchived`, the archive is not asked, and that is told the place of each command whose id it may have.
 */
export async function judgeId(
  redis: Redis,
  keys: Keys,
  commands: readonly Command[],
  onArchived?: (place: number) => void,
): Promise<(Unrecorded | undefined)[]> {
  if (commands.length === 0) return [];
  const ids = commands.map(({ id }) => id);
  const read = (table: TableLayout) => callInBulk<(string | null)[]>(redis, 'hmget', [table.key(keys), ...ids]);
  // In this order, so that a result which leaves meanwhile is found in one place or the other.
  const [storedOrders, storedResults, storedRejections, erased, pruned, state] = await Promise.all([
    read(orders),
    read(results),
    read(rejections),
    read(erasedDigests),
    prunedIds.find(redis, keys, ids),
    readArchiveState(redis, keys),
  ]);
  const found = ids.map((id, i) =>
    recordedIn(
      rowIn(results, id, storedResults[i]),
      rowIn(rejections, id, storedRejections[i]),
      rowIn(orders, id, storedOrders[i]),
    ),
  );
  const away = await archivedIds.find(redis, keys, state ? ids.filter((_, i) => !found[i]) : []);
  const archived = onArchived ? undefined : await readArchived(redis, keys, away);
  ids.forEach((id, i) => away.has(id) && onArchived?.(i));
  return commands.map((command, i) => {
    const recorded = found[i] ?? archived?.get(command.id);
    if (!recorded) return pruned.has(command.id) ? idPruned(command) : undefined;
    return conflictWith(recorded, command, digestOf(command), () => rowIn(erasedDigests, command.id, erased[i]));
  });
}
