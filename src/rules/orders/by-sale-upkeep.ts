import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { Draft } from '../../store/draft.js';
import type { Backfill } from '../../store/migration.js';
import { records, stampOf } from '../../store/records.js';
import { tablePages } from '../../store/walk.js';
import { beforePosition, listedEntry, ordersBySale, parseListed, pastPosition } from './by-sale.js';
import { isFormat1Order, orderIn } from './tables.js';

const ENTRIES_PER_PAGE = 64;

function listFormat1Order(field: string) {
  return {
    peek: (draft: Draft) => records(draft).peek(field),
    decide(draft: Draft): void {
      const record = records(draft).get(field);
      const order = record === undefined ? undefined : orderIn(field, record);
      if (!order) return;
      // The entry depends on the order alone, so adding it twice adds it once.
      const position = `${stampOf(order.createdAtMs)}.${field}`;
      for (const { saleId } of order.lines) ordersBySale(draft).add(listedEntry(saleId, position, [field]));
    },
  };
}

export const listFormat1Orders: Backfill = async function* (redis, keys) {
  for await (const page of tablePages(redis, keys, records)) {
    yield page.filter((found) => isFormat1Order(...found)).map(([field]) => listFormat1Order(field));
  }
};

/** Takes pruned orders out of an entry, which another prune may have rewritten since it was read. */
function unlistPruned(entry: string) {
  const { saleId, position, fields } = parseListed(entry);
  const start = beforePosition(saleId, position);
  return {
    peek(draft: Draft): void {
      ordersBySale(draft).peek(saleId, 1, start);
      for (const field of fields) records(draft).peek(field);
    },
    decide(draft: Draft): void {
      if (ordersBySale(draft).front(saleId, 1, start)[0] !== entry) return;
      const kept = fields.filter((field) => records(draft).get(field) !== undefined);
      if (kept.length === fields.length) return;
      ordersBySale(draft).remove(entry);
      if (kept.length > 0) ordersBySale(draft).add(listedEntry(saleId, position, kept));
    },
  };
}

/** Steps that unlist the pruned orders among those that were placed before a time. */
export async function* unlistPrunedOrders(redis: Redis, keys: Keys, beforeMs: number) {
  const before = stampOf(Math.max(beforeMs, 0));
  for (let from = '-', count = ENTRIES_PER_PAGE; ;) {
    const entries = await redis.zrangebylex(ordersBySale.key(keys), from, '+', 'LIMIT', 0, count);
    if (entries.length === 0) return;
    const listed = entries.map(parseListed);
    yield entries.filter((_, i) => listed[i]!.position < before).map(unlistPruned);
    const { saleId, position, fields } = listed.at(-1)!;
    from = position < before ? `(${pastPosition(saleId, position)}` : `(${saleId}\n`;
    count = fields.length < 8 ? 8 * ENTRIES_PER_PAGE : ENTRIES_PER_PAGE;
  }
}
