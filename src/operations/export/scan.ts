import type { Redis } from 'ioredis';
import type { Reader } from '../../client/reader.js';
import type { Keys } from '../../contract/names.js';
import type { Stored } from '../../store/declare.js';
import { FIRST_COUNT, nextCount, pairsIn } from '../../store/walk.js';
import type { ExportPage } from './selection.js';

const MOST_PER_STEP = 1_000;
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

/** Reads for a scan. Its cursor means nothing to a server that has restarted or taken over: it would skip and repeat. */
function onOneConnection(reader: Reader) {
  let connection: Redis | undefined;
  return <T>(read: (redis: Redis, keys: Keys) => Promise<T>) =>
    reader.read((redis, keys) => {
      if ((connection ??= redis) !== redis) throw new Error('The connection to Redis was lost. Run the export again.');
      return read(redis, keys);
    });
}

/** Each field of a hash once, with its value as it is when the scan reaches it. */
export async function* scanFields(
  reader: Reader,
  table: Stored,
): AsyncGenerator<ExportPage<[field: string, value: string]>> {
  const total = await reader.read((redis, keys) => redis.hlen(table.key(keys)));
  const read = onOneConnection(reader);
  const recent = new RecentFields();
  let [cursor, count, done] = ['0', FIRST_COUNT, 0];
  do {
    const [next, flat] = await read((redis, keys) => redis.hscan(table.key(keys), cursor, 'COUNT', count));
    [cursor, count, done] = [next, nextCount(count, flat, MOST_PER_STEP), done + flat.length / 2];
    yield { items: [...pairsIn(flat)].filter(([field]) => recent.add(field)), done, total };
  } while (cursor !== '0');
}
