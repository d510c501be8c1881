import type { Redis } from 'ioredis';
import { messageOf } from '../../contract/errors.js';
import type { Keys } from '../../contract/names.js';
import { isoTime } from '../../contract/values.js';
import { numberOf } from '../cursors.js';
import { journal } from '../journal.js';
import { rangeOf, type RangeReply, readAtOnce, readCells, rowsInRange } from '../read.js';
import { readArchiveState } from './state.js';

export interface ArchiveStatus {
  moves: number;
  lastMovedAt: string;
  /** By table, and the number of the last event. A row that came back and left again counts twice. */
  moved: { orders: number; offers: number; results: number; rows: number; events: number };
  /** The time of the oldest event that is still in Redis. */
  oldestInRedisAt: string | null;
  /** Why the archive cannot be read just now. */
  problem: string | null;
}

/** When the oldest event that is still in Redis happened. */
export async function oldestInRedisMs(redis: Redis, keys: Keys): Promise<number | undefined> {
  const { inOrder } = journal.indexes;
  const [first] = await readAtOnce<[RangeReply]>(redis, rangeOf(keys, inOrder, { bounds: ['-', '+'], count: 1 }));
  return rowsInRange(inOrder, first)[0]?.atMs;
}

/** Null if nothing of the shop was ever archived. */
export async function readArchiveStatus(redis: Redis, keys: Keys): Promise<ArchiveStatus | null> {
  const [state, oldestMs] = await Promise.all([readArchiveState(redis, keys), oldestInRedisMs(redis, keys)]);
  if (!state) return null;
  const { orders = 0, offers = 0, results = 0, rejections = 0, 'plugin-rows': rows = 0 } = state.moved;
  return {
    moves: state.number,
    lastMovedAt: isoTime(state.movedAtMs),
    moved: { orders, offers, results: results + rejections, rows, events: numberOf(state.eventsTo) },
    oldestInRedisAt: oldestMs === undefined ? null : isoTime(oldestMs),
    problem: await readCells(redis, state, [], 1).then(() => null, messageOf),
  };
}
