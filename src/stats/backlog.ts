import type { Redis } from 'ioredis';
import { queueName } from '../contract/names.js';
import { atOnce } from '../store/reads.js';

export type JobCounts = Record<'waiting' | 'active' | 'failed', number>;

export async function countJobs(redis: Redis, shop: string): Promise<JobCounts> {
  const key = (name: string) => `bull:${queueName(shop)}:${name}`;
  const [waiting, prioritized, active, failed] = await atOnce<[number, number, number, number]>(
    redis.multi().llen(key('wait')).zcard(key('prioritized')).llen(key('active')).zcard(key('failed')),
  );
  return { waiting: waiting + prioritized, active, failed };
}
