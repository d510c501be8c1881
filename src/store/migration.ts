import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { FORMAT, type Keys } from '../contract/names.js';
import type { Step } from './step.js';
import { MIGRATING, totals } from './totals.js';

const WAIT_MS = 2_000;
const POLL_MS = 50;

/**
 * Adds what an earlier format did not store. Each list of steps is committed before the next is asked for.
 * It may be started over at any point, and by two workers at once.
 */
export type Backfill = (redis: Redis, keys: Keys) => AsyncIterable<Step[]>;

const NOT_READY = {
  due: 'the shop is still stored in an earlier format. Start a worker of this version',
  running: 'a worker is still indexing what the earlier format stored. Try again soon',
};

export async function migrationState(redis: Redis, keys: Keys): Promise<keyof typeof NOT_READY | 'done'> {
  // In this order, since the mark is set as the format rises.
  const [format, mark] = await Promise.all([redis.get(keys.format), redis.hget(totals.key(keys), MIGRATING)]);
  return Number(format) < FORMAT ? 'due' : mark ? 'running' : 'done';
}

/** For a read of something that a backfill adds. `what` names it in the error. */
export async function awaitMigration(redis: Redis, keys: Keys, what: string): Promise<void> {
  for (const deadline = performance.now() + WAIT_MS; ; await sleep(POLL_MS)) {
    const state = await migrationState(redis, keys);
    if (state === 'done') return;
    if (performance.now() < deadline) continue;
    throw new StockadeError('unavailable', `The read of ${what} is not ready: ${NOT_READY[state]}`);
  }
}
