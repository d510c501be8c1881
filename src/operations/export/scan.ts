import type { Reader } from '../../client/reader.js';
import type { Stored } from '../../store/declare.js';
import { onOneConnection, pairsIn, scanPages } from '../../store/walk.js';
import type { ExportPage } from './selection.js';

const REMEMBERED = 100_000;

/**
 * A scan repeats fields only when the hash has shrunk, as it does under `prune`. It then goes back over the
 * buckets that merged with the next one, which are those that it visited last. So recent fields are all that
 * need remembering, unless the hash shrinks by a factor of `REMEMBERED` between two steps.
 */
class RecentFields {
  private newer = new Set<string>();
  private older = new Set<string>();

  /** Says whether the field is new. */
  add(field: string): boolean {
    if (this.newer.has(field) || this.older.has(field)) return false;
    if (this.newer.add(field).size === REMEMBERED) [this.older, this.newer] = [this.newer, new Set()];
    return true;
  }
}

/** Each field of a hash once, with its value as it is when the scan reaches it. */
export async function* scanFields(
  reader: Reader,
  table: Stored,
): AsyncGenerator<ExportPage<[field: string, value: string]>> {
  const total = await reader.read((redis, keys) => redis.hlen(table.key(keys)));
  const same = onOneConnection('The connection to Redis was lost. Run the export again.');
  const pages = scanPages((cursor, count) =>
    reader.read((redis, keys) => same(redis).hscan(table.key(keys), cursor, 'COUNT', count)),
  );
  const recent = new RecentFields();
  let done = 0;
  for await (const [, flat] of pages) {
    done += flat.length / 2;
    yield { items: pairsIn(flat).filter(([field]) => recent.add(field)), done, total };
  }
}
