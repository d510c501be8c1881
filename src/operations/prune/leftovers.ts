import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { holderIn } from '../../rules/erasure/erasure.js';
import type { Draft } from '../../store/draft.js';
import type { TableLayout } from '../../store/layout.js';
import type { Item, List } from '../../store/list.js';
import { prunedIds } from '../../store/id-sets.js';
import { readRows } from '../../store/read.js';
import type { Step } from '../../store/step.js';
import { deleteRow, dropItems, lenient, type Stretch, stretchesOf } from '../../store/tidy.js';
import { tablePages } from '../../store/walk.js';
import { orders, prunedOrders } from '../../tables/orders.js';
import { erasedDigests } from '../../tables/results.js';
import { saleOrders } from '../../tables/sales.js';
import { mentions, newUser, type User, userEvents, userOrders, users } from '../../tables/users.js';

/* What only refers to rows and events that are gone. Reads pass over it until it is tidied away. */

/** Given some stretches of a list, what tells whether an item is gone. One that is gone must stay so. */
type FindGone = (stretches: Stretch[]) => Promise<(item: Item, ownerId: string) => boolean>;

const holdsNothing = (user: User) => users.encode(user) === users.encode(newUser(user.userId));

function tidy(stretch: Stretch, gone: Item[]): Step {
  const { table, key } = stretch;
  const [numbers, ids] = [new Set(gone.map(({ number }) => number)), new Set(gone.map(({ id }) => id))];
  return {
    prefetch: (draft) => draft.prefetch(table, key),
    decide(draft) {
      dropItems(draft, stretch, ({ number, id }) => numbers.has(number) && ids.has(id));
      if (table.slot === users.slot) deleteRow(users, key, (_, user) => holdsNothing(user)).decide(draft);
    },
  };
}

/** What the prune found out, which saves reading some of the lists' orders again. */
export interface Known {
  /** The number of the last event that is gone. */
  prunedTo: number;
  /** The last event with which an order that is pruned can have begun. */
  placedTo: number;
  /** Whether any order may have changed hands. */
  anyMoved: boolean;
}

export async function* leftovers(redis: Redis, keys: Keys, known: Known): AsyncGenerator<Step[]> {
  const { prunedTo, placedTo, anyMoved } = known;
  async function* inList<Owner extends object>(list: List<Owner>, findGone: FindGone, withEnds = true) {
    // Pages come first, so that none outlives its owner.
    for (const part of withEnds ? (['pages', 'owners'] as const) : (['pages'] as const)) {
      for await (const stretches of stretchesOf(redis, keys, list, part)) {
        const isGone = await findGone(stretches);
        yield stretches.flatMap((stretch) => {
          const gone = stretch.items.filter((item) => isGone(item, stretch.ownerId));
          return gone.length > 0 ? tidy(stretch, gone) : [];
        });
      }
    }
  }
  /** Items up to a number are gone with their rows, or once a row is no longer `listed` by them. */
  const byRow =
    <Row extends object>(
      table: TableLayout<Row>,
      upTo: number,
      listed: (row: Row, item: Item, ownerId: string) => boolean,
    ): FindGone =>
    async (stretches) => {
      const ids = stretches.flatMap(({ items }) => items.flatMap(({ number, id }) => (number <= upTo ? id : [])));
      const rows = await readRows(redis, keys, lenient(table), ids);
      return (item, ownerId) => {
        const row = rows.get(item.id);
        return item.number <= upTo && !(row && (row instanceof Error || listed(row, item, ownerId)));
      };
    };
  async function* inTable<Row extends object>(table: TableLayout<Row>, isGone: (draft: Draft, row: Row) => boolean) {
    for await (const page of tablePages(redis, keys, table)) yield page.map(([key]) => deleteRow(table, key, isGone));
  }

  if (prunedTo > 0) yield* inList(userEvents, () => Promise.resolve(({ number }) => number <= prunedTo));
  yield* inList(
    userOrders,
    byRow(orders, Infinity, (it, { number }, userId) => it.userId === userId && it.ordinal === number),
    // An order leaves the end of its present user's list as it is pruned.
    anyMoved,
  );
  yield* inList(
    saleOrders,
    byRow(orders, placedTo, () => true),
  );
  yield* inTable(prunedOrders, (_, { lastEvent }) => lastEvent <= prunedTo);
  yield* inTable(mentions, (draft, { holder }) => {
    const { orderId } = holderIn(holder);
    return orderId !== undefined && !(orders(draft).get(orderId) ?? prunedOrders(draft).get(orderId));
  });
  yield* inTable(erasedDigests, (draft, { id }) => prunedIds.has(draft, id));
}
