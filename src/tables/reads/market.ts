import type { Redis } from 'ioredis';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import type { PriceLevel } from '../../contract/subjects/offers.js';
import { shopNowMs } from '../../redis/clock.js';
import { luaBeside } from '../../redis/lua.js';
import { deadlines } from '../../store/deadlines.js';
import { firstOf, lexRange, pair, sortable, WITHIN } from '../../store/ids.js';
import type { TableLayout } from '../../store/layout.js';
import { badCursor, pageOf, readCursor, writeCursor } from '../../store/paging.js';
import { readRows, readTexts } from '../../store/read.js';
import { pairsIn } from '../../store/walk.js';
import { items, listingsOf, marketMember, type OwnedItem, viewListing } from '../items.js';
import { levels, offers, rankOf, remainingOf, type Side, sideOf, viewOffer } from '../offers.js';
import { isDueAt, withdrawals } from '../users.js';
import { reads, rowAs } from './declare.js';

/* The listings and offers that can be had, which leaves out those that have lapsed and are yet to be closed. */

const MARKET_PAGE = luaBeside(import.meta.url, 'market-page');
const READ_BOOKS = luaBeside(import.meta.url, 'read-books');
const READ_LEVELS = luaBeside(import.meta.url, 'read-levels');

/** Reads some listings or offers, and leaves out those that have lapsed. */
async function readUnlapsed<Row extends { userId: string; expiresAtMs?: number | undefined }>(
  redis: Redis,
  keys: Keys,
  table: TableLayout<Row>,
  ids: string[],
  userIds: string[],
): Promise<Row[]> {
  // The rows are read last, since a user leaves the withdrawals only once all of theirs are closed.
  const [nowMs, frozen, rows] = await Promise.all([
    shopNowMs(redis, keys),
    readRows(redis, keys, withdrawals, userIds),
    readRows(redis, keys, table, ids),
  ]);
  return [...rows.values()].filter(({ userId, expiresAtMs }) => !frozen.has(userId) && !isDueAt(nowMs, expiresAtMs));
}

/** Adds up the offers at one price, a page at a time. */
async function recount(redis: Redis, keys: Keys, level: string): Promise<number> {
  const { book } = offers.indexes;
  for (let total = 0, from = `[${level}`; ;) {
    const entries = await redis.zrangebylex(book.key(keys), from, `(${level}~`, 'LIMIT', 0, limits.pageItems);
    const ids = entries.map(book.keyIn);
    const userIds = [...(await readRows(redis, keys, offers, ids)).values()].map(({ userId }) => userId);
    for (const offer of await readUnlapsed(redis, keys, offers, ids, userIds)) total += remainingOf(offer);
    if (entries.length < limits.pageItems) return total;
    from = `(${entries.at(-1)}`;
  }
}

/** No index has all listings in funds by price, so this reads the public key. It gives entries like those of `byPrice`. */
async function marketAfter(redis: Redis, keys: Keys, after: string | undefined, count: number): Promise<string[]> {
  const [itemId = '', price = 0, sellerId] = after?.split('\t') ?? [];
  const from = [Number(price), sellerId === undefined ? '' : marketMember(itemId, sellerId)];
  const flat = (await redis.eval(MARKET_PAGE, 1, `${keys.prefix}market`, ...from, count)) as string[];
  return pairsIn(flat).map(([member, score]) => member.replace('.', `\t${sortable(Number(score))}\t`));
}

type StoredLevel = [rank: string, total: string | null];

export const marketReads = reads({
  async market(redis, keys, query) {
    const { index, group } = listingsOf(query);
    const after = readCursor('market', query.cursor);
    const isOwnCursor = group === undefined ? /^[^\t]+\t\d{16}\t[^\t]+$/.test(after!) : after?.startsWith(`${group}\t`);
    if (after !== undefined && !isOwnCursor) throw badCursor();
    const entries = await (group === undefined
      ? marketAfter(redis, keys, after, query.limit + 1)
      : redis.zrangebylex(index.key(keys), ...lexRange(group, after), 'LIMIT', 0, query.limit + 1));
    const { length: fitting } = await readTexts(redis, keys, items, entries.slice(0, query.limit).map(index.keyIn));
    const page = pageOf(entries, fitting, (last) => writeCursor('market', last));
    // One that was listed anew since could be out of order, or in another currency.
    const found = new Set(page.items);
    const feed = items.feeds.find((it) => it.index === index)!;
    const isAsFound = (item: OwnedItem) => feed.entriesOf(item).some((entry) => found.has(entry));
    const ids = page.items.map(index.keyIn);
    const listings = await readUnlapsed(redis, keys, items, ids, ids.map(firstOf));
    return { items: listings.filter(isAsFound).map(viewListing), cursor: page.cursor };
  },

  offer: rowAs(offers, viewOffer),

  async books(redis, keys, { assetId: wanted, cursor, limit }) {
    // This control character sorts just before the one that follows the asset's id.
    const after = readCursor('books', cursor) ?? (wanted === undefined ? '' : `${wanted}\x1e`);
    const next = (await redis.eval(READ_BOOKS, 1, offers.indexes.book.key(keys), after, limit + 1)) as string[];
    const found = wanted === undefined ? next : next.filter((book) => book.startsWith(wanted + WITHIN));
    const page = pageOf(found, limit, (last) => writeCursor('books', last));
    const items = page.items.map((book) => {
      const [assetId = '', currency] = book.split(WITHIN);
      return currency ? { assetId, currency } : { assetId };
    });
    return { items, cursor: page.cursor };
  },

  async book(redis, keys, query) {
    const { limit } = query;
    const [, lastBid, lastAsk] = /^(\d{16}|)\t(\d{16}|)$/.exec(readCursor('book', query.cursor) ?? '\t') ?? [];
    if (lastBid === undefined || lastAsk === undefined) throw badCursor();
    const names = [offers.indexes.book, levels, deadlines, withdrawals].map((stored) => stored.key(keys));
    const args = [limit + 1, sideOf(query, 'buy'), lastBid, sideOf(query, 'sell'), lastAsk];
    const [bids, asks] = (await redis.eval(READ_LEVELS, 5, ...names, keys.clock, ...args)) as [
      StoredLevel[],
      StoredLevel[],
    ];

    async function show(side: Side, stored: StoredLevel[]): Promise<PriceLevel[]> {
      const shown: PriceLevel[] = [];
      for (const [rank, total] of stored.slice(0, limit)) {
        const level = pair(sideOf(query, side), rank);
        const units = total ? Number(levels.decode(level, total).units) : await recount(redis, keys, level);
        if (units > 0) shown.push({ price: rankOf(side, Number(rank)), quantity: Math.min(units, limits.amount) });
      }
      return shown;
    }
    const lastOf = (stored: StoredLevel[], earlier: string) => stored.slice(0, limit).at(-1)?.[0] ?? earlier;
    const hasMore = bids.length > limit || asks.length > limit;
    return {
      bids: await show('buy', bids),
      asks: await show('sell', asks),
      cursor: hasMore ? writeCursor('book', pair(lastOf(bids, lastBid), lastOf(asks, lastAsk))) : null,
    };
  },
});
