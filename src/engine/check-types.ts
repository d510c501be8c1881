import type { Redis } from 'ioredis';
import { luaBeside } from '../redis/lua.js';
import { evalInBulk } from '../store/bulk.js';
import type { Write } from '../store/workspace.js';
import { PROBE } from './strategies/strategy.js';

const CHECK_TYPES = luaBeside(import.meta.url, 'check-types');

/** The first key whose type would make one of these writes fail, if any. */
export async function findWrongType(redis: Redis, writes: Write[]): Promise<string | null> {
  if (writes.length === 0) return null;
  const keys = writes.flatMap((write) => write.keys);
  const probes = writes.flatMap((write) => write.keys.map(() => PROBE[write.command]));
  return evalInBulk(redis, CHECK_TYPES, keys, probes);
}
