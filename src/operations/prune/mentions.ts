import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { isObject } from '../../contract/parse.js';
import { Erasure } from '../../rules/erasure/erasure.js';
import type { JournalPage } from '../../store/journal.js';
import { readRows } from '../../store/read.js';
import type { Step } from '../../store/step.js';
import { lenient } from '../../store/tidy.js';
import { runsOf } from '../../store/walk.js';
import {
  eventIn,
  type EventLine,
  isSameCommand,
  ordersBehind,
  type StoredEvent,
  viewEvent,
} from '../../tables/events.js';
import { type Order, orders, prunedOrders } from '../../tables/orders.js';
import { type Mention, mentions } from '../../tables/users.js';

/* Only events tie a user to what a command about them gave to a sale or to another's order. An erasure needs that tie. */

const COMMANDS_AT_ONCE = 500;

/** False for a command's only event if it neither gives its order metadata nor transfers it. That saves reading the order. */
function mayMention(events: StoredEvent[]): boolean {
  const changes = ({ order, metadata, facts }: EventLine) => order && (isObject(metadata) || facts || order.whole);
  if (events.length === 1) return Boolean(changes(events[0]!.line));
  return events.some(({ line }) => line.order ?? (line.facts && 'sale' in line.facts));
}

/** Damage must not stop a prune, and a damaged event has nothing left to keep. */
function unlessDamaged<T>(read: () => T): T[] {
  try {
    return [read()];
  } catch {
    return [];
  }
}

const note = (mention: Mention): Step => ({
  prefetch: (draft) => mentions(draft).prefetch(mention.userId, mention.holder),
  decide(draft) {
    const earlier = mentions(draft).get(mention.userId, mention.holder)?.entries ?? [];
    mentions(draft).set({ ...mention, entries: [...new Set([...earlier, ...mention.entries])] });
  },
});

/** Steps that keep what an erasure would learn from some whole commits. */
export async function* noteMentions(redis: Redis, keys: Keys, pages: JournalPage[]): AsyncGenerator<Step[]> {
  const events = pages.flatMap((page) => page.lines.flatMap((_, i) => unlessDamaged(() => eventIn(page, i))));
  for (const rest = runsOf(events, isSameCommand).filter(mayMention); rest.length > 0;) {
    const commands = rest.splice(0, COMMANDS_AT_ONCE);
    const ids = commands.flat().flatMap(({ line }) => ordersBehind(line));
    const kept = await readRows(redis, keys, lenient(orders), ids);
    const pruned = await readRows(
      redis,
      keys,
      lenient(prunedOrders),
      ids.filter((id) => !kept.has(id)),
    );
    const rowOf = (id: string) => (kept.get(id) ?? pruned.get(id)) as Order;
    const viewsOf = (command: StoredEvent[]) =>
      command.flatMap((event) => unlessDamaged(() => viewEvent(event, rowOf)));
    yield commands.flatMap((command) => Erasure.mentionsIn(viewsOf(command)).map(note));
  }
}
