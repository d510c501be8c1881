import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import type { EventPage, ShopEvent } from '../contract/events.js';
import type { Keys } from '../contract/names.js';
import type { Query } from '../contract/reads.js';
import { isoTime } from '../contract/values.js';
import { objectIn, storedTime } from '../store/codecs.js';
import { cursorOf, isCursor, numberOf, START } from '../store/cursors.js';
import { type JournalEntry, SENT_BY } from '../store/journal.js';
import { eventLetters } from '../store/letters.js';
import { badCursor } from '../store/paging.js';
import { readJournal } from '../store/read-journal.js';
import type { Order } from './orders/order.js';
import { unpackOrder } from './orders/packed-order.js';
import { viewOrder } from './orders/views.js';

/*
 * An event's facts are stored as JSON, or for an order as these, separated by vertical tabs:
 *   order id, wallet change, wallet balance, packed order, and any further facts as JSON
 */

/** The order as an event left it, if the event is about one. */
export function orderOfLine(line: string): Order | undefined {
  const [, , , orderId = '', , , packed] = line.split('\v');
  return packed === undefined ? undefined : unpackOrder(orderId, packed);
}

/** A type that this version does not know is passed on, with its facts. */
export function eventOf({ first, tag, atMs, lines }: JournalEntry, index: number): ShopEvent {
  const line = lines[index]!;
  const [type, cause = '', packedMetadata, facts = '', change, balance, , orderFacts] = line.split('\v');
  const [commandId, caller] = cause.split(SENT_BY);
  const order = orderOfLine(line);
  const metadata = packedMetadata ? objectIn(packedMetadata) : commandId ? undefined : order?.metadata;
  return {
    cursor: cursorOf(first + index, tag),
    type: eventLetters.nameOf(type) ?? type,
    at: isoTime(storedTime(atMs)),
    commandId: commandId || order?.orderId,
    ...(caller && { caller }),
    ...(order ? { order: viewOrder(order) } : objectIn(facts)),
    ...(order && change && { wallets: [{ userId: order.userId, change: Number(change), balance: Number(balance) }] }),
    ...(orderFacts && objectIn(orderFacts)),
    ...(metadata && { metadata }),
  } as ShopEvent;
}

/** The events after a cursor, or without one from the oldest that is kept. */
export async function readEvents(redis: Redis, keys: Keys, query: Omit<Query<'events'>, 'waitMs'>): Promise<EventPage> {
  const { cursor, limit } = query;
  if (cursor && !isCursor(cursor)) throw badCursor();
  const { entries, last, oldest, expired, diverged } = await readJournal(redis, keys, cursor || START, limit);
  if (cursor && expired) {
    throw new StockadeError('cursor_expired', `The events after cursor ${cursor} were pruned, up to ${oldest - 1}`);
  }
  if (cursor && diverged) {
    const cause = 'Redis was restored or has lost commits, or the cursor is from another shop';
    throw new StockadeError('cursor_diverged', `The journal does not have the event of cursor ${cursor}: ${cause}`);
  }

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
