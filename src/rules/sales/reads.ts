import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { SaleView } from '../../contract/subjects/sales.js';
import { readAtOnce } from '../../store/at-once.js';
import { pageOf, readCursor, writeCursor } from '../../store/paging.js';
import { readValues } from '../../store/read-tables.js';
import { quotas } from '../quotas/tables.js';
import { reads } from '../rule.js';
import { NO_QUOTAS, saleIds, sales, viewSale } from './tables.js';

const SALES_AT_ONCE = 500;

async function readSales(redis: Redis, keys: Keys, ids: string[]): Promise<SaleView[]> {
  const found = await readValues(redis, keys, sales, ids);
  const quotaIds = [...new Set([...found.values()].flatMap((sale) => sale.quotaIds ?? NO_QUOTAS))];
  if (quotaIds.length === 0) return [...found].map(([saleId, sale]) => viewSale(saleId, sale, []));

  // Read again, so that each sale and its quotas are of one moment.
  const [storedSales, storedQuotas] = await readAtOnce<[string[], string[]]>(
    redis,
    ['HMGET', sales.key(keys), ...found.keys()],
    ['HMGET', quotas.key(keys), ...quotaIds],
  );
  const byId = new Map(storedQuotas.map((stored, i) => [quotaIds[i], quotas.codec.decode(stored)]));
  return [...found.keys()].map((saleId, i) => {
    const sale = sales.codec.decode(storedSales[i]!);
    return viewSale(saleId, sale, sale.quotaIds?.map((quotaId) => byId.get(quotaId)!) ?? []);
  });
}

export const saleReads = reads({
  sale: async (redis, keys, saleId) => (await readSales(redis, keys, [saleId]))[0] ?? null,

  async sales(redis, keys, { prefix = '', cursor, limit }) {
    const after = readCursor('sales', cursor);
    const from = after?.startsWith(prefix) ? `(${after}` : `[${prefix}`;
    // No UTF-8 has this byte.
    const to = Buffer.concat([Buffer.from(`(${prefix}`), Buffer.of(0xff)]);
    const ids = await redis.zrangebylex(saleIds.key(keys), from, to, 'LIMIT', 0, limit + 1);
    const page = pageOf(ids, limit, (last) => writeCursor('sales', last));
    const items: SaleView[] = [];
    while (page.items.length > 0) items.push(...(await readSales(redis, keys, page.items.splice(0, SALES_AT_ONCE))));
    return { items, cursor: page.cursor };
  },
});
