import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { type EventPage, type ShopEvent, usersOf } from '../contract/events.js';
import type { Keys } from '../contract/names.js';
import type { Query } from '../contract/reads.js';
import { isoTime } from '../contract/values.js';
import { objectIn, storedTime } from '../store/codecs.js';
import { cursorOf, isCursor, numberOf, START } from '../store/cursors.js';
import { parseHead } from '../store/head.js';
import { type JournalEntry, SENT_BY } from '../store/journal.js';
import { eventLetters } from '../store/letters.js';
import { awaitMigration } from '../store/migration.js';
import { badCursor } from '../store/paging.js';
import { readJournal, readLines } from '../store/read-journal.js';
import { readHistory } from './history/numbers.js';
import { offerFactsIn } from './offers/offer-events.js';
import { orderFactsIn, orderOfLine } from './orders/order-events.js';

/** A type that this version does not know is passed on, with its facts. */
export function eventOf({ first, tag, atMs, lines }: JournalEntry, index: number): ShopEvent {
  const line = lines[index]!;
  const parts = line.split('\v');
  const [type, cause = '', packedMetadata, facts = ''] = parts;
  const [commandId, caller] = cause.split(SENT_BY);
  const order = orderOfLine(line);
  const metadata = packedMetadata ? objectIn(packedMetadata) : commandId ? undefined : order?.metadata;
  return {
    cursor: cursorOf(first + index, tag),
    type: eventLetters.nameOf(type) ?? type,
    at: isoTime(storedTime(atMs)),
    commandId: commandId || order?.orderId,
    ...(caller && { caller }),
    ...(order ? orderFactsIn(order, parts) : (offerFactsIn(type, facts) ?? objectIn(facts))),
    ...(metadata && { metadata }),
  } as ShopEvent;
}

/** The cursor that stands for the journal's end. */
const NOW = 'now';

type EventQuery = Pick<Query<'events'>, 'cursor' | 'limit'> & Partial<Query<'events'>>;

const expiredAt = (cursor: string, prunedTo: number) =>
  new StockadeError('cursor_expired', `The events after cursor ${cursor} were pruned, up to ${prunedTo}`);

async function openAt(redis: Redis, keys: Keys, cursor: EventQuery['cursor'], count: number) {
  if (cursor && !isCursor(cursor)) throw badCursor();
  const journal = await readJournal(redis, keys, cursor || START, count);
  if (!cursor || !journal.diverged) return journal;
  const cause = 'Redis was restored or has lost commits, or the cursor is from another shop';
  throw new StockadeError('cursor_diverged', `The journal does not have the event of cursor ${cursor}: ${cause}`);
}

/** The events after a cursor, or without one from the oldest that is kept. */
export async function readEvents(redis: Redis, keys: Keys, query: EventQuery): Promise<EventPage> {
  const { userId, newestFirst, limit } = query;
  const fromNow = query.cursor === NOW;
  if (fromNow && !newestFirst) return { items: [], cursor: parseHead(await redis.get(keys.head)).cursor };
  const cursor = fromNow ? undefined : query.cursor;
  if (userId !== undefined) return readUserEvents(redis, keys, userId, { ...query, cursor });

  const { entries, last, oldest, expired } = await openAt(redis, keys, cursor, limit);
  if (cursor && expired) throw expiredAt(cursor, oldest - 1);
  const items: ShopEvent[] = [];
  let next = cursor ? numberOf(cursor) + 1 : oldest;
  for (const entry of entries) {
    // What lies before a gap is handed over, and the next read reports the gap.
    if (entry.first > next && items.length > 0) break;
    if (entry.first > next) throw new Error(`Events ${next} to ${entry.first - 1} are missing from the journal`);
    while (next - entry.first < entry.lines.length && items.length < limit)
      items.push(eventOf(entry, next++ - entry.first));
  }
  return { items, cursor: items.at(-1)?.cursor ?? (cursor || last) };
}

/** An empty page moves the cursor to the journal's end, so that a prune does not overtake a quiet user's follower. */
async function readUserEvents(redis: Redis, keys: Keys, userId: string, query: EventQuery): Promise<EventPage> {
  const { cursor, limit, newestFirst = false } = query;
  await awaitMigration(redis, keys, 'events by user');
  // Before the history is read, which therefore reaches at least this far.
  const { last } = await openAt(redis, keys, cursor, 0);
  const from = cursor ? numberOf(cursor) : newestFirst ? Number.MAX_SAFE_INTEGER : 0;

  // An event that has gone between the two reads was pruned, and the next round shows that.
  for (let prunedBefore = -1; ;) {
    const { numbers, prunedTo } = await readHistory(redis, keys, { userId, from, newestFirst, limit });
    if (cursor && !newestFirst && from < prunedTo) throw expiredAt(cursor, prunedTo);
    const items = (await readLines(redis, keys, numbers))?.map((entry) => eventOf(entry, 0));
    if (items?.every((event) => usersOf(event).includes(userId))) {
      return { items, cursor: items.at(-1)?.cursor ?? ((newestFirst && cursor) || last) };
    }
    if (prunedTo === prunedBefore)
      throw new Error(`The history of ${JSON.stringify(userId)} does not match the journal`);
    prunedBefore = prunedTo;
  }
}
