import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { readInfo } from '../../redis/info.js';

async function onceIdle(redis: Redis) {
  for (;;) {
    const info = await readInfo(redis, 'persistence');
    if (info.aof_rewrite_in_progress !== '1' && info.aof_rewrite_scheduled !== '1') return info;
    await sleep(50);
  }
}

/** Has Redis write its append-only file anew, and waits for that. One that is under way may have begun too early. */
export async function rewriteAof(redis: Redis): Promise<void> {
  await onceIdle(redis);
  await redis.bgrewriteaof();
  const { aof_last_bgrewrite_status: status } = await onceIdle(redis);
  if (status !== 'ok') throw new Error('Redis could not rewrite its append-only file: see its log');
}
