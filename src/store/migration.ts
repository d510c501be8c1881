import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { FORMAT, type Keys } from '../contract/names.js';
import type { Draft } from './draft.js';
import { MIGRATING, totals } from './totals.js';

const WAIT_MS = 2_000;
const POLL_MS = 50;

/** A step of upkeep, for code that knows no engine. */
export interface Task {
  peek(draft: Draft): void;
  decide(draft: Draft): void;
}

/**
 * Adds what an earlier format did not store. Each list of tasks is committed before the next is asked for.
 * It may be started over at any point, and by two workers at once.
 */
export type Backfill = (redis: Redis, keys: Keys) => AsyncIterable<Task[]>;

export const isMigrating = async (redis: Redis, keys: Keys) => (await redis.hexists(totals.key(keys), MIGRATING)) === 1;

/** For a read of something that a backfill adds. `what` names it in the error. */
export async function awaitMigration(redis: Redis, keys: Keys, what: string): Promise<void> {
  const deadline = performance.now() + WAIT_MS;
  for (;;) {
    // In this order, since the mark is set as the format rises.
    const [format, migrating] = await Promise.all([redis.get(keys.format), isMigrating(redis, keys)]);
    const isOld = Number(format) < FORMAT;
    if (!isOld && !migrating) return;
    if (performance.now() >= deadline) {
      const cause = isOld
        ? `the shop is still stored in format ${format}. Start a worker of this version`
        : 'a worker is still indexing what the earlier format stored. Try again soon';
      throw new StockadeError('unavailable', `The read of ${what} is not ready: ${cause}`);
    }
    await sleep(POLL_MS);
  }
}
