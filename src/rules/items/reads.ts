import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { ListingView } from '../../contract/subjects/users.js';
import { redisNowMs } from '../../redis/clock.js';
import { luaBeside } from '../../redis/lua.js';
import { pair } from '../../store/codecs.js';
import { badCursor, pageOf, readCursor, writeCursor } from '../../store/paging.js';
import { readValues } from '../../store/read-tables.js';
import { lexRange } from '../../store/sorted-index.js';
import { readUnordered } from '../../store/unordered-pages.js';
import { reads } from '../rule.js';
import { isDueAt, withdrawals } from '../users/lapse.js';
import {
  entryOf,
  inventory,
  type Listing,
  listingOfEntry,
  listingOfMember,
  listingsByItem,
  listingsBySeller,
  listingsOf,
  marketMember,
  NO_TERMS,
  prices,
  terms,
  viewListing,
} from './tables.js';

const MARKET_PAGE = luaBeside(import.meta.url, 'market-page');

export async function readTerms(redis: Redis, keys: Keys, listed: ListingView[]): Promise<Listing[]> {
  const fields = listed.map(({ sellerId, itemId }) => pair(sellerId, itemId));
  const stored = await readValues(redis, keys, terms, fields);
  return listed.map((listing, i) => ({ ...listing, terms: stored.get(fields[i]!) ?? NO_TERMS }));
}

/** Those of some listings that can be bought. */
async function onSale(redis: Redis, keys: Keys, listed: ListingView[]): Promise<ListingView[]> {
  if (listed.length === 0) return [];
  // The prices come last: one that was closed meanwhile has lost what would have shown that it had lapsed.
  const [nowMs, frozen, listings, still] = await Promise.all([
    redisNowMs(redis),
    readValues(
      redis,
      keys,
      withdrawals,
      listed.map(({ sellerId }) => sellerId),
    ),
    readTerms(redis, keys, listed),
    redis.zmscore(prices.key(keys), ...listed.map(({ itemId, sellerId }) => marketMember(itemId, sellerId))),
  ]);
  return listings
    .filter(({ sellerId, terms }, i) => still[i] && !frozen.has(sellerId) && !isDueAt(nowMs, terms.expiresAtMs))
    .map(viewListing);
}

export const itemReads = reads({
  async items(redis, keys, query) {
    const { items, cursor } = await readUnordered(redis, ['SSCAN', inventory.key(keys) + query.userId], 'items', query);
    return { items: items.map(([itemId]) => itemId), cursor };
  },

  async listings(redis, keys, query) {
    const { items, cursor } = await readUnordered(
      redis,
      ['HSCAN', listingsBySeller.key(keys) + query.userId],
      'listings',
      query,
    );
    return { items: (await readTerms(redis, keys, listingsOf(query.userId, items))).map(viewListing), cursor };
  },

  async market(redis, keys, query) {
    const { itemId, limit } = query;
    const afterEntry = readCursor('market', query.cursor);
    const after = afterEntry === undefined ? undefined : listingOfEntry(afterEntry);
    if (after && (!Number.isSafeInteger(after.price) || (itemId ?? after.itemId) !== after.itemId)) throw badCursor();

    const found: ListingView[] = [];
    if (itemId === undefined) {
      const from = after ? [after.price, marketMember(after.itemId, after.sellerId)] : [0, ''];
      const flat = (await redis.eval(MARKET_PAGE, 1, prices.key(keys), ...from, limit + 1)) as string[];
      for (let i = 0; i < flat.length; i += 2) found.push(listingOfMember(flat[i]!, flat[i + 1]!));
    } else {
      const entries = await redis.zrangebylex(
        listingsByItem.key(keys),
        ...lexRange(itemId, afterEntry),
        'LIMIT',
        0,
        limit + 1,
      );
      found.push(...entries.map(listingOfEntry));
    }
    const { items, cursor } = pageOf(found, limit, (last) => writeCursor('market', entryOf(last)));
    return { items: await onSale(redis, keys, items), cursor };
  },
});
