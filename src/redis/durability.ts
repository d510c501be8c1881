import type { Redis } from 'ioredis';
import { readInfo } from './info.js';

export type Durability = 'strict' | 'relaxed';

const OR_RELAX = 'or accept the risk with STOCKADE_DURABILITY=relaxed';

/** Each way in which this primary could lose something that was reported, naming the setting to change. */
export async function durabilityProblems(redis: Redis, durability: Durability, minReplicas: number): Promise<string[]> {
  const info = await readInfo(redis, 'memory', 'persistence');
  const problems: string[] = [];
  if (info.maxmemory_policy !== 'noeviction') {
    problems.push(`maxmemory-policy is ${info.maxmemory_policy}, so Redis may evict keys: set it to noeviction`);
  }
  if (durability === 'relaxed') return problems;

  if (info.aof_enabled !== '1')
    problems.push(`appendonly is off, so a restart loses orders: set it to yes, ${OR_RELAX}`);
  const unsynced = minReplicas === 0 && (await syncProblem(redis));
  return unsynced ? [...problems, `${unsynced}, ${OR_RELAX}`] : problems;
}

async function syncProblem(redis: Redis): Promise<string | undefined> {
  const [appendfsync, skippedOnRewrite] = await Promise.all([
    readSetting(redis, 'appendfsync'),
    readSetting(redis, 'no-appendfsync-on-rewrite'),
  ]);
  const alone = 'and no replica acknowledges writes';
  if (!appendfsync) return `appendfsync is hidden ${alone}: allow CONFIG GET`;
  if (appendfsync !== 'always') return `appendfsync is ${appendfsync} ${alone}: set it to always`;
  if (skippedOnRewrite === 'yes') return `no-appendfsync-on-rewrite is yes ${alone}: set it to no`;
  return undefined;
}

/** Undefined where CONFIG is renamed, denied or filtered, as it is on many hosted services. */
async function readSetting(redis: Redis, name: string): Promise<string | undefined> {
  try {
    return (await redis.config('GET', name))[1];
  } catch (error) {
    if (/^(ERR|NOPERM) /.test((error as Error).message)) return undefined;
    throw error;
  }
}
