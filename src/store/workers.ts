import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { redisNowMs } from '../redis/clock.js';
import { luaBeside } from '../redis/lua.js';

const ANNOUNCE_WORKER = luaBeside(import.meta.url, 'announce-worker');
const COUNT_WORKERS = luaBeside(import.meta.url, 'count-workers');

/** How long a worker that has died still counts. */
const PRESENT_MS = 5_000;

/** Says, for the next few seconds, that a worker serves the shop. */
export async function announceWorker(redis: Redis, keys: Keys, workerId: string): Promise<void> {
  await redis.eval(ANNOUNCE_WORKER, 1, keys.workers, workerId, PRESENT_MS);
}

export async function withdrawWorker(redis: Redis, keys: Keys, workerId: string): Promise<void> {
  await redis.zrem(keys.workers, workerId);
}

/** The ids of the workers that serve the shop. Each goes on to name the kinds of follower that its process runs. */
export async function presentWorkers(redis: Redis, keys: Keys): Promise<string[]> {
  return redis.zrangebyscore(keys.workers, `(${await redisNowMs(redis)}`, '+inf');
}

/** How many workers serve the shop, counting those that stand by. */
export function countWorkers(redis: Redis, keys: Keys): Promise<number> {
  return redis.eval(COUNT_WORKERS, 1, keys.workers) as Promise<number>;
}
