import type { Redis } from 'ioredis';
import { readInfo } from './info.js';
import type { RedisTarget } from './target.js';

export type Durability = 'strict' | 'relaxed';

/** Each way in which this primary could lose something that was reported, naming the setting to change. */
export async function durabilityProblems(redis: Redis, target: RedisTarget, durability: Durability) {
  const info = await readInfo(redis, 'memory', 'persistence');
  const problems: string[] = [];
  if (info.maxmemory_policy !== 'noeviction') {
    problems.push(`maxmemory-policy is ${info.maxmemory_policy}, so Redis may evict keys: set it to noeviction`);
  }
  if (durability === 'relaxed') return problems;

  if (info.aof_enabled !== '1') problems.push('appendonly is off, so a restart loses orders: set it to yes');
  const [, appendfsync] = await redis.config('GET', 'appendfsync');
  if (appendfsync !== 'always' && !target.minReplicas) {
    problems.push(`appendfsync is ${appendfsync} and no replica acknowledges writes: set it to always`);
  }
  return problems;
}
