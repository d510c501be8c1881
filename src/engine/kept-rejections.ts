import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { MAY_NAME, namesIn } from '../rules/rejections.js';
import type { Cache } from '../store/cache.js';
import { archivedIds } from '../store/id-sets.js';
import { readRows } from '../store/read.js';
import type { Table } from '../store/table.js';
import { lenient } from '../store/tidy.js';
import { offers } from '../tables/offers.js';
import { orders } from '../tables/orders.js';
import type { StoredRejection } from '../tables/rejections.js';

/* A rejection does not age out while an order or offer that it names is kept. */

type Named = [table: Table, id: string];

/** Undefined for a converted rejection, such as a `sold_out`, that does not say which order it was about. */
function namedIn({ type, reason, about, facts }: StoredRejection): Named[] | undefined {
  if (reason === 'id_conflict' || !MAY_NAME.has(type)) return [];
  const names = about ?? namesIn(facts);
  if (!about && names.length === 0) return undefined;
  const tableOf = (name: string) => (name.startsWith('offerId:') ? offers : orders) as unknown as Table;
  return names.map((name) => [tableOf(name), name.slice(name.indexOf(':') + 1)]);
}

export const isAboutKept = (draft: Cache, rejection: StoredRejection) =>
  namedIn(rejection)?.some(([table, id]) => table(draft).get(id)) ?? false;

/**
 * Of some rejections, the ids of those that name something which is `kept`, and of those for which that is `unknown`.
 * `wouldGo` lets a dry run leave out what it has not deleted.
 */
export async function findStanding(
  redis: Redis,
  keys: Keys,
  found: StoredRejection[],
  wouldGo?: (table: Table, row: object) => boolean,
) {
  const standing = new Map<string, 'kept' | 'unknown'>();
  const naming: [...Named, rejectionId: string][] = [];
  for (const rejection of found) {
    const named = namedIn(rejection);
    if (!named) standing.set(rejection.id, 'unknown');
    for (const one of named ?? []) naming.push([...one, rejection.id]);
  }
  for (const table of new Set(naming.map(([table]) => table))) {
    const group = naming.filter((one) => one[0] === table);
    const ids = group.map(([, id]) => id);
    // What is archived is kept for good, so this never waits for PostgreSQL.
    const archived = await archivedIds.find(redis, keys, ids);
    const others = ids.filter((id) => !archived.has(id));
    const rows = await readRows(redis, keys, lenient(table), others);
    for (const [, id, rejectionId] of group) {
      const row = rows.get(id);
      if (archived.has(id) || (row && (row instanceof Error || !wouldGo?.(table, row))))
        standing.set(rejectionId, 'kept');
    }
  }
  return standing;
}
