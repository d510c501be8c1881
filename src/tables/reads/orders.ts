import type { Redis } from 'ioredis';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import type { Query } from '../../contract/reads.js';
import type { OrderState, OrderView } from '../../contract/subjects/orders.js';
import { firstOf, lexRange, pair, sortable } from '../../store/ids.js';
import type { Item, List } from '../../store/list.js';
import { numberIn, readCursor, writeCursor } from '../../store/paging.js';
import { readRange, readRow, readRows, readTexts, rowIn } from '../../store/read.js';
import { viewOrder } from '../order-views.js';
import { type Line, type Order, orderIdAt, orders, positionOf, queuesOf, turnOf } from '../orders.js';
import { saleOrders, sales } from '../sales.js';
import { ORDERS_PER_STRETCH, type Stretch, stretches, stretchesWith, UNCOUNTED } from '../stretches.js';
import { userOrders } from '../users.js';
import { reads } from './declare.js';

/** How many orders a read looks at to find those in one state. */
const SEARCHED = 4_000;
const STRETCHES_SEARCHED = Math.ceil(SEARCHED / ORDERS_PER_STRETCH);

/** The next orders of a list, each with the position at which a page that ends with it goes on. */
interface Part {
  listed: { orderId: string; position: string }[];
  isAll: boolean;
}

type ReadPart = (redis: Redis, keys: Keys, id: string, after: string | undefined, count: number) => Promise<Part>;

const numberBefore = (after: string | undefined) => (after === undefined ? limits.amount : numberIn(after));
const asListed = ({ id, number }: Item) => ({ orderId: id, position: String(number) });

const newestOf =
  (list: Pick<List, 'read'>): ReadPart =>
  async (redis, keys, ownerId, after, count) => {
    const { items, isAll } = await list.read(redis, keys, ownerId, numberBefore(after), count, true);
    return { listed: items.map(asListed), isAll };
  };

/** A sale's orders from one number up to, but without, another. The newest come first. */
async function listedBetween(redis: Redis, keys: Keys, saleId: string, first: number, end: number): Promise<Item[]> {
  const count = first > 0 ? ORDERS_PER_STRETCH : UNCOUNTED;
  const { items, isAll } = await saleOrders.read(redis, keys, saleId, end, count, true);
  const reached = items.at(-1)?.number ?? first;
  const more = isAll || reached <= first ? [] : await listedBetween(redis, keys, saleId, first, reached);
  return [...items.filter(({ number }) => number >= first), ...more];
}

/** Lists the orders of the next stretches that have any in a state, until those should fill a page. */
const stretchesIn =
  (state: OrderState): ReadPart =>
  async (redis, keys, saleId, after, count) => {
    const [group, end] = [stretchesWith(saleId, state), numberBefore(after)];
    // Each stretch before the open one has its row by the time that the sale says so.
    const { countedFrom = end, openFrom = 0 } = (await readRow(redis, keys, sales, saleId)) ?? {};
    const bounds = [`[${group}\t`, `(${pair(group, sortable(Math.min(openFrom, end)))}`] as const;
    const range = { bounds, count: STRETCHES_SEARCHED, backwards: true };
    const { rows, endsAt } = await readRange(redis, keys, stretches.indexes.byState, range);

    const read: Pick<Stretch, 'first' | 'last'>[] =
      openFrom > 0 && openFrom < end ? [{ first: openFrom, last: end }] : [];
    for (let wanted = count, row; wanted > 0 && (row = rows.shift()); read.push(row)) {
      if (row.last < end) wanted -= row[state];
    }
    const isAll = endsAt === undefined && rows.length === 0;
    if (isAll) read.push({ first: 0, last: countedFrom - 1 });
    const items = await Promise.all(
      read.map(({ first, last }) => listedBetween(redis, keys, saleId, first, Math.min(last + 1, end))),
    );
    return { listed: items.flat().map(asListed), isAll };
  };

const waitingFor: ReadPart = async (redis, keys, saleId, after, count) => {
  const sale = await readRow(redis, keys, sales, saleId);
  const queues = sale ? queuesOf(sale) : [];
  const key = orders.indexes.waiting.key(keys);
  const each = Math.min(count + 1, Math.ceil(SEARCHED / queues.length));
  // No two orders share a place, so that alone says where to go on.
  const from = after && `${firstOf(after)}\n`;
  const fronts = await Promise.all(
    queues.map((queue) => redis.zrangebylex(key, ...lexRange(queue, from && pair(queue, from)), 'LIMIT', 0, each)),
  );
  // Beyond the end of a queue that was cut short, the order is not known.
  const [knownTo] = fronts.flatMap((front) => (front.length === each ? positionOf(front.at(-1)!) : [])).sort();
  const known = fronts
    .flat()
    .map(positionOf)
    .filter((position) => knownTo === undefined || position <= knownTo);
  const listed = known.sort().map((position) => ({ orderId: orderIdAt(position), position }));
  return { listed, isAll: knownTo === undefined };
};

const paidWith: ReadPart = async (redis, keys, ref, after, count) => {
  const bounds = lexRange(ref, after && pair(ref, after));
  const { rows, endsAt } = await readRange(redis, keys, orders.indexes.byPayment, { bounds, count });
  return { listed: rows.map(({ orderId }) => ({ orderId, position: orderId })), isAll: endsAt === undefined };
};

/** By the kind that their cursors have. */
const parts = { orders: newestOf(userOrders), 'by-sale': newestOf(saleOrders), waiting: waitingFor, paid: paidWith };

function kindOf({ userId, state, paymentRef }: Query<'orders'>): keyof typeof parts {
  if (paymentRef !== undefined) return 'paid';
  return userId !== undefined ? 'orders' : state === 'waiting' ? 'waiting' : 'by-sale';
}

/**
 * Shows some orders, with the position of each that waits. That takes a count in each queue of its sale, so the last
 * ones are left out if there are too many queues. An entry of a raffle has no position until it is ranked.
 */
async function viewOrders(redis: Redis, keys: Keys, found: Order[]): Promise<OrderView[]> {
  const saleIdOf = ({ state, lines }: Order) => (state === 'waiting' ? lines[0]!.saleId : []);
  const awaited = await readRows(redis, keys, sales, found.flatMap(saleIdOf));
  const key = orders.indexes.waiting.key(keys);
  async function withPosition(order: Order, queues: string[]): Promise<OrderView> {
    const ahead = queues.map((queue) => redis.zlexcount(key, `[${queue}\t`, `(${pair(queue, turnOf(order))}`));
    return { ...viewOrder(order), position: (await Promise.all(ahead)).reduce((sum, count) => sum + count, 1) };
  }
  const views: Promise<OrderView>[] = [];
  for (let counts = 0; views.length < found.length && counts < SEARCHED;) {
    const order = found[views.length]!;
    const sale = order.state === 'waiting' ? awaited.get(order.lines[0]!.saleId) : undefined;
    const queues = sale && (!sale.raffle || sale.draw?.ranking === false) ? queuesOf(sale) : undefined;
    counts += queues?.length ?? 0;
    views.push(queues ? withPosition(order, queues) : Promise.resolve(viewOrder(order)));
  }
  return Promise.all(views);
}

function matches(order: Order, position: string, { userId, saleId, state, paymentRef }: Query<'orders'>): boolean {
  const ofSale = (line: Line) => line.saleId === saleId;
  return (
    // An order that has come back to a user is in their list twice.
    (userId === undefined ||
      (userId === order.userId && (paymentRef !== undefined || Number(position) === order.ordinal))) &&
    (state ?? order.state) === order.state &&
    (saleId === undefined || order.lines.some(ofSale) || Boolean(order.refundedLines?.some(ofSale)))
  );
}

export const orderReads = reads({
  async order(redis, keys, orderId) {
    const order = await readRow(redis, keys, orders, orderId);
    return order ? (await viewOrders(redis, keys, [order]))[0]! : null;
  },

  /** It looks at a bounded part, so a page of pruned, large or other orders comes back short. */
  async orders(redis, keys, query) {
    const { userId, saleId, state, paymentRef, limit } = query;
    const kind = kindOf(query);
    const count = (kind === 'orders' || kind === 'paid') && (state ?? (userId && saleId)) ? SEARCHED : limit;
    const readPart = kind === 'by-sale' && state ? stretchesIn(state) : parts[kind];
    const after = readCursor(kind, query.cursor);
    const { listed, isAll } = await readPart(redis, keys, paymentRef ?? userId ?? saleId!, after, count);

    const found = new Map<Order, number>();
    let at = 0;
    let room: number = limits.pageBytes;
    const isFull = () => found.size === limit || room <= 0;
    while (at < listed.length && !isFull()) {
      const ids = listed.slice(at, at + (at === 0 ? limit : limits.pageItems)).map(({ orderId }) => orderId);
      for (const stored of await readTexts(redis, keys, orders, ids)) {
        const { orderId, position } = listed[at++]!;
        const order = rowIn(orders, orderId, stored);
        room -= stored?.length ?? 0;
        if (order && matches(order, position, query)) found.set(order, at);
        if (isFull()) break;
      }
    }
    const items = await viewOrders(redis, keys, [...found.keys()]);
    if (items.length < found.size) at = [...found.values()][items.length - 1]!;
    // A prune may have just emptied the stretches that were to be read.
    const position = listed[at - 1]?.position ?? after ?? String(limits.amount);
    return { items, cursor: isAll && at === listed.length ? null : writeCursor(kind, position) };
  },
});
