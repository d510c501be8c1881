import type { Redis } from 'ioredis';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import type { Query } from '../../contract/reads.js';
import type { OrderView } from '../../contract/subjects/orders.js';
import { luaBeside } from '../../redis/lua.js';
import { writeCursor } from '../../store/paging.js';
import { records } from '../../store/records.js';
import { reads } from '../rule.js';
import { type ListPart, listOfSale, listOfUser, listOfWaiting } from './lists.js';
import { fieldsOfOrder, orderIn } from './tables.js';
import { viewOrder } from './views.js';

const READ_RECORDS = luaBeside(import.meta.url, 'read-records');
/** How many orders a read looks at to find those in one state. */
const SEARCHED = 4_000;
const RECORDS_PER_CALL = 1_000;

function viewRecord(field: string, record: string | null): OrderView | null {
  const order = record && orderIn(field, record);
  return order ? viewOrder(order) : null;
}

function matches(order: OrderView, { userId, saleId, state }: Query<'orders'>): boolean {
  const ofSale = (line: { saleId: string }) => line.saleId === saleId;
  return (
    (userId ?? order.userId) === order.userId &&
    (state ?? order.state) === order.state &&
    (saleId === undefined || order.lines.some(ofSale) || Boolean(order.refundedLines?.some(ofSale)))
  );
}

/** Reads a part until the page is full, or has grown large. */
async function pageFrom(redis: Redis, keys: Keys, { kind, listed, next }: ListPart, query: Query<'orders'>) {
  const items: OrderView[] = [];
  let room: number = limits.pageBytes;
  for (let at = 0; at < listed.length;) {
    const count = at === 0 ? query.limit : RECORDS_PER_CALL;
    const fields = listed.slice(at, at + count).map(({ field }) => field);
    const found = (await redis.eval(READ_RECORDS, 1, records.key(keys), room, ...fields)) as (string | null)[];
    for (const record of found) {
      const { field, position } = listed[at++]!;
      const order = viewRecord(field, record);
      room -= record?.length ?? 0;
      if (order && matches(order, query)) items.push(order);
      if ((items.length === query.limit || room <= 0) && at < listed.length) {
        return { items, cursor: writeCursor(kind, position) };
      }
    }
  }
  return { items, cursor: next === undefined ? null : writeCursor(kind, next) };
}

export const orderReads = reads({
  async order(redis, keys, orderId) {
    const [own = null, alone = null] = await redis.hmget(records.key(keys), ...fieldsOfOrder(orderId));
    return viewRecord(orderId, own) ?? viewRecord(orderId, alone);
  },

  /** It looks at a bounded part, so a page of pruned, large or other orders comes back short. */
  async orders(redis, keys, query) {
    const { userId, saleId, state, cursor, limit } = query;
    const isList = userId === undefined && state === 'waiting';
    const count = !isList && (state ?? (userId && saleId)) ? SEARCHED : limit;
    const listOf = userId !== undefined ? listOfUser : isList ? listOfWaiting : listOfSale;
    return pageFrom(redis, keys, await listOf(redis, keys, userId ?? saleId!, cursor, count), query);
  },
});
