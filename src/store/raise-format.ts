import type { Redis } from 'ioredis';
import { FORMAT, type Keys, REVISION } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { MIGRATING, totals } from './totals.js';

const RAISE = luaBeside(import.meta.url, 'raise');

/**
 * Starts the migration from format 1, whose records and events are read where they lie. Older workers stop at it.
 * A commit of theirs that is under way either comes before this version's first, or finds the head changed.
 */
export async function raiseFormat(redis: Redis, keys: Keys): Promise<void> {
  await redis.eval(RAISE, 3, keys.format, keys.revision, totals.key(keys), FORMAT, REVISION, MIGRATING);
}
