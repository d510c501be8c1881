import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import { type EventPage, type ShopEvent, usersOf } from '../../contract/events.js';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import type { Query } from '../../contract/reads.js';
import { luaBeside } from '../../redis/lua.js';
import { cellsBetween, readArchiveState } from '../../store/archive/state.js';
import { evalInBulk } from '../../store/bulk.js';
import { isCursor, numberOf, START } from '../../store/cursors.js';
import { parseHead } from '../../store/head.js';
import { sortable } from '../../store/ids.js';
import { EVENTS_PER_PAGE, firstNumberIn, journal, type JournalPage } from '../../store/journal.js';
import { badCursor } from '../../store/paging.js';
import { readCells, readTexts, rowIn } from '../../store/read.js';
import { readJournal } from '../../store/read-journal.js';
import { eventIn, ordersBehind, type StoredEvent, viewEvent } from '../events.js';
import { type Order, orders, prunedOrders } from '../orders.js';
import { userEvents } from '../users.js';

const JOURNAL_LINES = luaBeside(import.meta.url, 'journal-lines');

/** The cursor that stands for the journal's end. */
const NOW = 'now';

type EventQuery = Pick<Query<'events'>, 'cursor' | 'limit'> & Partial<Query<'events'>>;

/** Shows events in order until the page is full, or one's order is gone. */
export async function showEvents(redis: Redis, keys: Keys, events: StoredEvent[]): Promise<ShopEvent[]> {
  const rows = new Map<string, { order: Order; bytes: number }>();
  async function readOrdersFrom(at: number): Promise<void> {
    const behind = events.slice(at, at + limits.pageItems).flatMap(({ line }) => ordersBehind(line));
    let ids = [...new Set(behind)].filter((id) => !rows.has(id));
    for (const table of [orders, prunedOrders]) {
      const texts = await readTexts(redis, keys, table, ids);
      texts.forEach((text, i) => text && rows.set(ids[i]!, { order: table.decode(ids[i]!, text), bytes: text.length }));
      ids = ids.filter((_, i) => texts[i] === null);
    }
  }

  const shown: ShopEvent[] = [];
  for (let room: number = limits.pageBytes; shown.length < events.length && room > 0;) {
    const event = events[shown.length]!;
    for (const orderId of ordersBehind(event.line)) {
      if (!rows.has(orderId)) await readOrdersFrom(shown.length);
      if (!rows.has(orderId)) return shown;
      room -= rows.get(orderId)!.bytes;
    }
    shown.push(viewEvent(event, (orderId) => rows.get(orderId)!.order));
  }
  return shown;
}

/** The events after a cursor, or without one from the oldest that is kept. */
export async function readEvents(redis: Redis, keys: Keys, query: EventQuery): Promise<EventPage> {
  const { userId, newestFirst = false, limit } = query;
  if (query.cursor === NOW && !newestFirst) return { items: [], cursor: parseHead(await redis.get(keys.head)).cursor };
  const cursor = query.cursor === NOW ? undefined : query.cursor;
  if (cursor && !isCursor(cursor)) throw badCursor();

  // An event that vanishes between two reads was pruned meanwhile, so the loop starts again and finds that out.
  for (let prunedBefore; ;) {
    const after = cursor || (prunedBefore ?? START);
    const read = await readJournal(redis, keys, after, userId ? 0 : limit, !cursor && !!userId);
    const { pages, last, prunedTo, expired, diverged } = read;
    const gone = numberOf(prunedTo);
    if (cursor && diverged) {
      const cause = 'Redis was restored or has lost commits, or the cursor is from another shop';
      throw new StockadeError('cursor_diverged', `The journal does not have the event of cursor ${cursor}: ${cause}`);
    }
    if (cursor && expired && !newestFirst) {
      throw new StockadeError('cursor_expired', `The events after cursor ${cursor} were pruned, up to ${gone}`);
    }

    const from = cursor ? numberOf(cursor) : newestFirst ? limits.amount : gone;
    const numbers =
      userId === undefined
        ? [from + 1].filter((next) => next <= numberOf(last))
        : await historyOf(redis, keys, userId, from, query, gone);
    // An empty page moves the cursor to the journal's end, so that a prune does not overtake a quiet user's follower.
    if (numbers?.length === 0) return { items: [], cursor: (newestFirst && cursor) || last };

    const stored = userId === undefined ? eventsAfter(pages, from, limit) : await readNumbered(redis, keys, numbers);
    const items = await showEvents(redis, keys, stored);
    if (userId !== undefined && !items.every((event) => usersOf(event).includes(userId))) {
      throw new Error(`The history of ${JSON.stringify(userId)} does not match the journal`);
    }
    if (items.length > 0) return { items, cursor: items.at(-1)!.cursor };
    if (numbers && prunedTo === prunedBefore) {
      throw new Error(`Event ${numbers[0]} or its order is missing from the journal`);
    }
    prunedBefore = prunedTo;
  }
}

/** The numbers of a user's next events, or undefined if a prune has moved on from `gone` and may have taken some. */
async function historyOf(redis: Redis, keys: Keys, userId: string, from: number, query: EventQuery, gone: number) {
  const [{ items }, prunedTo] = await Promise.all([
    userEvents.read(redis, keys, userId, from, query.limit, query.newestFirst ?? false),
    redis.get(keys.prunedTo),
  ]);
  if (numberOf(prunedTo ?? START) !== gone) return undefined;
  return items.flatMap(({ number }) => (number > gone ? number : [])).slice(0, query.limit);
}

/** What lies before a gap is handed over, and the next read reports the gap. */
function eventsAfter(pages: JournalPage[], after: number, limit: number): StoredEvent[] {
  const events: StoredEvent[] = [];
  for (const page of pages) {
    let at = after + events.length + 1 - firstNumberIn(page);
    while (at >= 0 && at < page.lines.length && events.length < limit) events.push(eventIn(page, at++));
  }
  return events;
}

/** Reads events by their numbers, in that order, until one is missing or the page is full. */
export async function readNumbered(redis: Redis, keys: Keys, numbers: number[] = []): Promise<StoredEvent[]> {
  const names = [journal.indexes.inOrder.key(keys), journal.key(keys)];
  const events: StoredEvent[] = [];
  for (let room: number = limits.pageBytes; events.length < numbers.length && room > 0;) {
    const rest = numbers.slice(events.length);
    const wanted = rest.map(sortable);
    const found = await evalInBulk<string[]>(redis, JOURNAL_LINES, names, [String(room), ...wanted]);
    const pages =
      found.length > 0
        ? found.map((text, i) => journal.decode(wanted[i]!, text))
        : await readArchived(redis, keys, rest);
    if (pages.length === 0) break;
    for (const [i, page] of pages.entries()) {
      if (room <= 0) break;
      const at = rest[i]! - firstNumberIn(page);
      events.push(eventIn(page, at));
      room -= page.lines[at]!.length;
    }
  }
  return events;
}

/** The journal's page for each of some events, up to the first that the archive lacks. */
async function readArchived(redis: Redis, keys: Keys, numbers: number[]): Promise<JournalPage[]> {
  const { inOrder } = journal.indexes;
  const state = await readArchiveState(redis, keys);
  if (!state || numbers[0]! > numberOf(state.eventsTo)) return [];
  const ranges = numbers.map((number) =>
    cellsBetween(inOrder, [`[\t${sortable(number)}`, `(\t${sortable(number + EVENTS_PER_PAGE)}`], 1),
  );
  const lasts = (await readCells(redis, state, ranges, limits.pageBytes)).map(([cell]) =>
    inOrder.keyIn(cell?.[0] ?? ''),
  );
  const ids = [...new Set(lasts.filter(Boolean))];
  const texts = await readTexts(redis, keys, journal, ids);
  const byLast = new Map(texts.map((text, i) => [ids[i]!, rowIn(journal, ids[i]!, text)]));
  const pages = lasts.map((last) => byLast.get(last));
  const lacking = pages.findIndex((page, i) => !page || firstNumberIn(page) > numbers[i]!);
  return (lacking < 0 ? pages : pages.slice(0, lacking)) as JournalPage[];
}
