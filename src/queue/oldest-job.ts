import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { DUE } from './backlog.js';
import { queueKey } from './keys.js';

const OLDEST_JOB = luaBeside(import.meta.url, 'oldest-job');

/** The age of the oldest job that is active or next in line, from when its producer's clock had it due. */
export function oldestJobAgeMs(redis: Connection, shop: string): Promise<number> {
  const keys = DUE.map((name) => queueKey(redis, shop, name));
  return redis.eval(OLDEST_JOB, keys.length, ...keys, queueKey(redis, shop, '')) as Promise<number>;
}
