import { Redis } from 'ioredis';
import { createKey, revokeKey } from '../../src/store/api-keys.js';

/** Makes and revokes keys without the command line's start-up time. */
export function keysAt(redisUrl, shop = 'main') {
  async function using(use) {
    const redis = new Redis(redisUrl);
    return use(redis).finally(() => redis.disconnect());
  }
  return {
    create: async (name, scopes) => (await using((redis) => createKey(redis, shop, name, scopes))).key,
    revoke: (name) => using((redis) => revokeKey(redis, shop, name)),
  };
}

export const preloading = (file) => `--import=${new URL(file, import.meta.url).href}`;
