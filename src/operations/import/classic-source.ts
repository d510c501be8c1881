import type { Redis } from 'ioredis';
import { pairsIn, scanPages } from '../../store/walk.js';
import type { OnProgress } from './report.js';

export const USERS = 'users:';
export const INVENTORY = 'inventory:';
/** The recipe is taught with both spellings. */
const MARKETS = ['market', 'market:'];

/** A market in the classic layout, as it is stored. Each map is by key. */
export interface ClassicSource {
  users: Map<string, Record<string, string>>;
  inventories: Map<string, Set<string>>;
  /** The score of each member. */
  markets: Map<string, Map<string, string>>;
  /** What is wrong with each key that is of another type. */
  wrongTypes: Map<string, string>;
}

/** Reads in small steps, so that the source is never blocked, and writes nothing. */
export async function readClassic(redis: Redis, onProgress: OnProgress): Promise<ClassicSource> {
  const source: ClassicSource = { users: new Map(), inventories: new Map(), markets: new Map(), wrongTypes: new Map() };

  async function readKeys<T>(keys: string[], type: string, into: Map<string, T>, read: (key: string) => Promise<T>) {
    const types = await Promise.all(keys.map((key) => redis.type(key)));
    await Promise.all(
      keys.map(async (key, i) => {
        if (types[i] === type) into.set(key, await read(key));
        else if (types[i] !== 'none') source.wrongTypes.set(key, `is a ${types[i]}, and must be a ${type}`);
        else if (key.includes('\uFFFD')) source.wrongTypes.set(key, 'is not UTF-8 text');
      }),
    );
    onProgress('Reading', source.users.size + source.inventories.size);
  }

  const keysUnder = (prefix: string) =>
    scanPages((cursor, count) => redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', count));
  async function scanAll(command: 'sscan' | 'zscan', key: string): Promise<string[]> {
    const pages = [];
    for await (const [, page] of scanPages((cursor, count) => redis[command](key, cursor, 'COUNT', count)))
      pages.push(page);
    return pages.flat();
  }

  for await (const [, keys] of keysUnder(USERS))
    await readKeys(keys, 'hash', source.users, (key) => redis.hgetall(key));
  for await (const [, keys] of keysUnder(INVENTORY)) {
    await readKeys(keys, 'set', source.inventories, async (key) => new Set(await scanAll('sscan', key)));
  }
  await readKeys(MARKETS, 'zset', source.markets, async (key) => new Map(pairsIn(await scanAll('zscan', key))));
  return source;
}
