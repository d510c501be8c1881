import type { Redis } from 'ioredis';
import { type Keys, keysOf } from '../../contract/names.js';
import { readKeys } from '../../store/api-keys.js';
import { readHold } from '../../store/delivery-hold.js';
import { listFollowers } from '../../store/followers.js';

/* What a backup holds, and so what a restore brings back. */

/**
 * The shops of a connection's database that have some key: by default, those that have been served. It reads no
 * value, which a backup's user may not.
 */
export async function shopsIn(redis: Redis, keyIn = (keys: Keys) => keys.format): Promise<string[]> {
  const shops = new Set<string>();
  for await (const keys of redis.scanStream({ match: keyIn(keysOf('*')), count: 2_000 })) {
    for (const key of keys as string[]) {
      const shop = /\{(.*?)\}/.exec(key)![1]!;
      // A user's id can make another key fit the pattern.
      if (key === keyIn(keysOf(shop))) shops.add(shop);
    }
  }
  return [...shops].sort();
}

/** Who can get at a shop and who gets its events. A restore brings back some that were revoked or removed. */
export async function readOutlets(redis: Redis, shop: string) {
  const [hold, followers, stored] = await Promise.all([
    readHold(redis, keysOf(shop)),
    listFollowers(redis, keysOf(shop)),
    readKeys(redis, shop),
  ]);
  const keys = stored.map(({ name, scopes, createdAt, ending }) => ({ name, scopes, createdAt, ending }));
  return { shop, hold: hold ?? null, followers, keys };
}

export type Outlets = Awaited<ReturnType<typeof readOutlets>>;
