import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { asList, pair } from '../../store/codecs.js';
import { awaitMigration } from '../../store/migration.js';
import { numberIn, readCursor } from '../../store/paging.js';
import { lexRange } from '../../store/sorted-index.js';
import { asShopper, orderPages, ORDERS_PER_PAGE, pageOfOrdinal, shoppers } from '../users/shoppers.js';
import { readWaiting } from '../waiting/reads.js';
import { beforePosition, ORDERS_PER_ENTRY, ordersBySale, parseListed, pastPosition } from './by-sale.js';

/** The next part of one of the lists of orders. */
export interface ListPart {
  /** Tells this list's cursors from those of others. */
  kind: string;
  /** Each order's field among the records, and where a page that ends with it goes on. */
  listed: { field: string; position: string }[];
  /** Where to go on after all of them, unless the list ends here. */
  next: string | undefined;
}

type ReadList = (
  redis: Redis,
  keys: Keys,
  id: string,
  cursor: string | null | undefined,
  count: number,
) => Promise<ListPart>;

export const listOfUser: ReadList = async (redis, keys, userId, cursor, count) => {
  const kind = 'orders';
  const before = readCursor(kind, cursor);
  const stored = await redis.hget(shoppers.key(keys), userId);
  if (!stored) return { kind, listed: [], next: undefined };
  const shopper = asShopper.decode(stored);
  let next = Math.min(before === undefined ? Infinity : numberIn(before), shopper.orderCount);

  const lastPage = pageOfOrdinal(shopper.orderCount - 1);
  const firstPage = pageOfOrdinal(Math.max(next - Math.max(count, 256), 0));
  const names = Array.from({ length: pageOfOrdinal(next) - firstPage + 1 }, (_, i) => pair(userId, firstPage + i));
  const pages = (await redis.hmget(orderPages.key(keys), ...names)).map((page, i) =>
    firstPage + i === lastPage ? shopper.recentOrders : asList.decode(page ?? ''),
  );

  const listed: ListPart['listed'] = [];
  while (listed.length < count && next > firstPage * ORDERS_PER_PAGE) {
    next--;
    const field = pages[pageOfOrdinal(next) - firstPage]?.[next % ORDERS_PER_PAGE];
    if (field) listed.push({ field, position: String(next) });
  }
  return { kind, listed, next: next > 0 ? String(next) : undefined };
};

export const listOfSale: ReadList = async (redis, keys, saleId, cursor, count) => {
  const kind = 'sale-orders';
  const [from, lastField] = readCursor(kind, cursor)?.split('\t') ?? [];
  await awaitMigration(redis, keys, 'orders by sale');
  const [min, end] = lexRange(saleId);
  const listed: ListPart['listed'] = [];
  // An entry holds one order or many, so each read is sized by the last. One order more tells if the list goes on.
  let max: string = from === undefined ? end : `(${pastPosition(saleId, from)}`;
  for (let perEntry = ORDERS_PER_ENTRY; listed.length <= count;) {
    const wanted = Math.min(Math.ceil((count - listed.length) / perEntry) + 2, 512);
    const entries = await redis.zrevrangebylex(ordersBySale.key(keys), max, min, 'LIMIT', 0, wanted);
    for (const { position, fields } of entries.map(parseListed)) {
      perEntry = fields.length;
      const given = position === from ? fields.indexOf(lastField!) : -1;
      for (const field of (given < 0 ? fields : fields.slice(0, given)).reverse()) {
        listed.push({ field, position: pair(position, field) });
      }
      max = `(${beforePosition(saleId, position)}`;
    }
    if (entries.length < wanted) break;
  }
  return {
    kind,
    listed: listed.slice(0, count),
    next: listed.length > count ? listed[count - 1]!.position : undefined,
  };
};

export const listOfWaiting: ReadList = async (redis, keys, saleId, cursor, count) => {
  const kind = 'waiting';
  const { listed, isAll } = await readWaiting(redis, keys, saleId, readCursor(kind, cursor), count + 1);
  const some = listed.slice(0, count);
  return { kind, listed: some, next: isAll && listed.length <= count ? undefined : some.at(-1)!.position };
};
