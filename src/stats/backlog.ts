import type { Redis } from 'ioredis';
import { queueName } from '../contract/names.js';
import { readAtOnce } from '../store/at-once.js';

export type JobCounts = Record<'waiting' | 'active' | 'failed', number>;

export async function countJobs(redis: Redis, shop: string): Promise<JobCounts> {
  const key = (name: string) => `bull:${queueName(shop)}:${name}`;
  const [waiting, prioritized, active, failed] = await readAtOnce<[number, number, number, number]>(
    redis,
    ['LLEN', key('wait')],
    ['ZCARD', key('prioritized')],
    ['LLEN', key('active')],
    ['ZCARD', key('failed')],
  );
  return { waiting: waiting + prioritized, active, failed };
}
