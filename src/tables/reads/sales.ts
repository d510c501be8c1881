import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { Query } from '../../contract/reads.js';
import type { SaleView } from '../../contract/subjects/sales.js';
import { lexRange, pair } from '../../store/ids.js';
import { readCursor, writeCursor } from '../../store/paging.js';
import { type Read, readAtOnce, readTexts, rowIn } from '../../store/read.js';
import type { Index } from '../../store/table.js';
import { readAhead } from '../../store/walk.js';
import { type Quota, quotas } from '../quotas.js';
import { NO_QUOTAS, type Sale, sales, viewSale } from '../sales.js';
import { pageByPrefix, reads } from './declare.js';

export type SaleViewer<Shown> = (sale: Sale, itsQuotas: Quota[]) => Shown;

/** Reads and shows sales by their ids, in that order, until the page is full. */
export const salesAs =
  <Shown>(view: SaleViewer<Shown>) =>
  async (redis: Redis, keys: Keys, ids: string[]): Promise<Shown[]> => {
    const decode = (texts: (string | null)[]) => texts.flatMap((text, i) => rowIn(sales, ids[i]!, text) ?? []);
    const texts = await readTexts(redis, keys, sales, ids);
    const found = decode(texts);
    const quotaIds = [...new Set(found.flatMap((sale) => sale.quotaIds ?? NO_QUOTAS))];
    if (quotaIds.length === 0) return found.map((sale) => view(sale, []));

    // Read again, so that each sale and its quotas are of one moment.
    const [again, ...storedQuotas] = await readAtOnce<[string[], ...string[]]>(
      redis,
      ['HMGET', sales.key(keys), ...ids.slice(0, texts.length)],
      ...quotaIds.map((quotaId): Read => ['HGET', quotas.key(keys), quotaId]),
    );
    const byId = new Map(quotaIds.map((quotaId, i) => [quotaId, quotas.decode(quotaId, storedQuotas[i]!)]));
    return decode(again).map((sale) => view(sale, sale.quotaIds?.map((quotaId) => byId.get(quotaId)!) ?? []));
  };

/** A search reads entries in short calls, and a page ends early after so many. */
const SEARCH = { first: 500, perCall: 5_000, most: 125_000 };

/** Where a search looks: a group of an index that is sorted by the sales' ids. `narrow` filters its entries. */
interface SearchSource {
  index: Index<Sale>;
  group: string;
  narrow?: (entries: string[]) => Promise<string[]>;
}

function sourceOf({ quotaId, campaignId }: Query<'sales'>): SearchSource {
  const { all, byQuota, byCampaign } = sales.indexes;
  const index = quotaId !== undefined ? byQuota : campaignId !== undefined ? byCampaign : all;
  return { index, group: quotaId ?? campaignId ?? '' };
}

const folded = (text: string) => text.toUpperCase().toLowerCase();

export async function searchSales<Shown extends { saleId: string }>(
  redis: Redis,
  keys: Keys,
  query: Query<'sales'>,
  view: SaleViewer<Shown>,
  { index, group, narrow } = sourceOf(query),
) {
  const { prefix = '', contains = '', cursor, limit } = query;
  const wanted = folded(contains);
  const isWanted = (id: string) => id.startsWith(prefix) && folded(id).includes(wanted);
  const after = readCursor('sales', cursor);
  async function* parts() {
    // Past whatever follows the id in its entry, and before any longer id.
    let from = after && pair(group, `${after}\x02`);
    for (let count = SEARCH.first; ; count = SEARCH.perCall) {
      const entries = await redis.zrangebylex(index.key(keys), ...lexRange(group, from), 'LIMIT', 0, count);
      from = entries.length === count ? entries.at(-1) : undefined;
      yield { entries, endsAt: from };
      if (from === undefined) return;
    }
  }

  const found: string[] = [];
  let searched = 0;
  let searchedTo: string | undefined;
  for await (const { entries, endsAt } of readAhead(parts())) {
    const named = prefix || wanted ? entries.filter((entry) => isWanted(index.keyIn(entry))) : entries;
    found.push(...((await narrow?.(named)) ?? named).map(index.keyIn));
    searchedTo = endsAt && index.keyIn(endsAt);
    if (found.length > limit || (searched += entries.length) >= SEARCH.most) break;
  }
  const items = await salesAs(view)(redis, keys, found.slice(0, limit));
  const last = items.length < found.length ? items.at(-1)!.saleId : searchedTo;
  return { items, cursor: last === undefined ? null : writeCursor('sales', last) };
}

export const listSales = <Shown extends { saleId: string }>(
  redis: Redis,
  keys: Keys,
  query: Query<'sales'>,
  view: SaleViewer<Shown>,
) =>
  query.contains || (query.quotaId ?? query.campaignId)
    ? searchSales(redis, keys, query, view)
    : pageByPrefix(redis, keys, 'sales', sales.indexes.all, query, salesAs(view));

export const saleReads = reads({
  sale: async (redis, keys, saleId) => (await salesAs<SaleView>(viewSale)(redis, keys, [saleId]))[0] ?? null,
  sales: (redis, keys, query) => listSales(redis, keys, query, viewSale),
});
