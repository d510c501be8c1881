import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { archiveStateIn, archiveStateRead, readArchiveState } from './archive/state.js';
import { cursorOf, numberOf, START } from './cursors.js';
import { parseHead } from './head.js';
import { sortable } from './ids.js';
import { EVENTS_PER_PAGE, firstNumberIn, journal, lastCursorIn } from './journal.js';
import { type Range, rangeOf, type RangeReply, readAtOnce, rowsInRange, withArchivedRange } from './read.js';

const { inOrder } = journal.indexes;

/** Metrics and the console must answer while the archive does not. */
const STATUS_PATIENCE_MS = 500;

/** The pages that hold the events from one number to another, as far as they make a page of a read. */
const pagesFrom = (first: number, last: number): Range => ({
  bounds: [`[\t${sortable(first)}`, `(\t${sortable(last + EVENTS_PER_PAGE)}`],
  count: last - first + 1,
});

/**
 * The pages from a cursor on, and whether the cursor is that of the event which now has its number. If it reads
 * `onlyRedis`, what is archived counts as pruned.
 */
export async function readJournal(redis: Redis, keys: Keys, cursor: string, count: number, onlyRedis = false) {
  const number = numberOf(cursor);
  const range = pagesFrom(number, number + count);
  const [head, mark, stored, inRedis] = await readAtOnce<[string | null, string | null, string | null, RangeReply]>(
    redis,
    ['GET', keys.head],
    ['GET', keys.prunedTo],
    archiveStateRead(keys),
    rangeOf(keys, inOrder, range),
  );
  const [last, prunedTo, state] = [parseHead(head).cursor, mark ?? START, archiveStateIn(stored)];
  const hasLeft = state !== undefined && number < numberOf(state.eventsTo);
  const reply = hasLeft && !onlyRedis ? await withArchivedRange(redis, keys, state, inOrder, range, inRedis) : inRedis;
  const pages = rowsInRange(inOrder, reply);
  const expired = number < numberOf(prunedTo) || (hasLeft && onlyRedis);
  const isKept = number > numberOf(prunedTo) && pages[0] && firstNumberIn(pages[0]) <= number;
  const before = state && number === numberOf(state.eventsTo) ? state.eventsTo : prunedTo;
  const actual = isKept ? cursorOf(number, pages[0]!.tag) : before;
  return { pages, last, prunedTo, expired, diverged: !expired && cursor !== actual };
}

/**
 * False if the journal is no longer the one that a cursor was read from. A cursor that was pruned past counts as held.
 */
export async function journalHolds(redis: Redis, keys: Keys, cursor: string, onlyRedis = false): Promise<boolean> {
  return !(await readJournal(redis, keys, cursor, 0, onlyRedis)).diverged;
}

/**
 * When the first event that is kept after a cursor happened. If only the archive knows, and does not say, a later time.
 */
export async function timeAfter(redis: Redis, keys: Keys, cursor: string): Promise<number | undefined> {
  const range: Range = { bounds: [`(\t${sortable(numberOf(cursor))}`, '+'], count: 1 };
  const [stored, inRedis] = await readAtOnce<[string | null, RangeReply]>(
    redis,
    archiveStateRead(keys),
    rangeOf(keys, inOrder, range),
  );
  const state = archiveStateIn(stored);
  const timeIn = (reply: RangeReply) => rowsInRange(inOrder, reply)[0]?.atMs;
  if (!state || numberOf(cursor) >= numberOf(state.eventsTo)) return timeIn(inRedis);
  const latest = Math.min(timeIn(inRedis) ?? Infinity, state.movedAtMs);
  const asking = withArchivedRange(redis, keys, state, inOrder, range, inRedis).then(timeIn, () => latest);
  return Promise.race([asking, sleep(STATUS_PATIENCE_MS, latest, { ref: false })]);
}

/** The cursor after which the events that are kept are from a time or later. It is found by halving. */
export async function cursorBefore(redis: Redis, keys: Keys, atMs: number): Promise<string> {
  const [[head, prunedTo], state] = await Promise.all([
    redis.mget(keys.head, keys.prunedTo),
    readArchiveState(redis, keys),
  ]);
  // Events are older than their move, so a later time needs no look at the archive.
  const isRecent = state && (state.pending?.atMs ?? state.movedAtMs) < atMs;
  let found = isRecent && numberOf(state.eventsTo) > numberOf(prunedTo ?? START) ? state.eventsTo : (prunedTo ?? START);
  for (let [low, high] = [numberOf(found) + 1, numberOf(parseHead(head).cursor)]; low <= high;) {
    const middle = Math.floor((low + high) / 2);
    const page = (await readJournal(redis, keys, String(middle - 1), 1)).pages.find(
      ({ last }) => Number(last) >= middle,
    );
    if (page && page.atMs >= atMs) high = Math.min(middle, firstNumberIn(page)) - 1;
    else [low, found] = [Number(page?.last ?? middle) + 1, page ? lastCursorIn(page) : found];
  }
  return found;
}
