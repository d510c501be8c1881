import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import { lexRange } from '../../store/ids.js';
import { rangeOf, type RangeReply, readAtOnce, readTexts, rowIn, rowsInRange } from '../../store/read.js';
import { holdings } from '../assets.js';
import { items, viewListing, withTraits } from '../items.js';
import { offers, viewOffer } from '../offers.js';
import { type User, users } from '../users.js';
import { groupAs, pageByPrefix, reads } from './declare.js';

/* A user, and what they have. */

const viewUser = ({ userId, name = '', funds = 0, heldFunds, frozen }: User) => ({
  userId,
  name,
  funds,
  heldFunds,
  frozen: frozen ?? false,
});

/** Reads users by their ids, in that order, until the page is full. */
async function readUsers(redis: Redis, keys: Keys, ids: string[]) {
  const found = (await readTexts(redis, keys, users, ids)).flatMap((text, i) => rowIn(users, ids[i]!, text) ?? []);
  return found.map(viewUser);
}

export const userReads = reads({
  async user(redis, keys, userId, { lists }) {
    const most = limits.userListItems;
    const bounds = lexRange(userId);
    const { listed, unlisted } = items.indexes;
    const all = { bounds, count: lists ? most : 0, bytes: limits.amount };
    type Replies = [string | null, RangeReply, number, number, string[], RangeReply];
    const [stored, held, inInventory, onMarket, inventory, listings] = await readAtOnce<Replies>(
      redis,
      ['HGET', users.key(keys), userId],
      rangeOf(keys, holdings.indexes.byUser, { ...all, count: most + 1 }),
      ['ZLEXCOUNT', unlisted.key(keys), ...bounds],
      ['ZLEXCOUNT', listed.key(keys), ...bounds],
      ['ZRANGEBYLEX', unlisted.key(keys), ...bounds, 'LIMIT', '0', String(all.count)],
      rangeOf(keys, listed, { ...all, bytes: limits.userListBytes }),
    );
    const user = rowIn(users, userId, stored);
    if (user?.funds === undefined) return null;

    const amounts = rowsInRange(holdings.indexes.byUser, held).map(({ assetId, amount }) => [assetId, amount] as const);
    const assets = amounts.length <= most && { assets: Object.fromEntries(amounts) };
    const summary = { ...viewUser(user), ...assets };
    if (!lists) return summary;
    const excess =
      inInventory + onMarket > most
        ? `has ${inInventory + onMarket} items and listings, and at most ${most} are read with a user`
        : listings[1].length < onMarket && `has over ${limits.userListBytes} bytes of listings, too much for one read`;
    if (excess) {
      const advice = 'set lists to false, and use the paged reads items and listings';
      throw new StockadeError('invalid', `User ${JSON.stringify(userId)} ${excess}: ${advice}`);
    }
    return {
      ...summary,
      items: inventory.map((entry) => entry.slice(userId.length + 1)).sort(),
      listings: rowsInRange(listed, listings)
        .sort((a, b) => (a.itemId < b.itemId ? -1 : 1))
        .map(viewListing),
    };
  },

  users: (redis, keys, query) => pageByPrefix(redis, keys, 'users', users.indexes.withWallet, query, readUsers),
  items: groupAs('items', items.indexes.unlisted, ({ itemId }) => itemId, { by: 'userId', short: true }),
  inventory: groupAs('inventory', items.indexes.unlisted, (item) => withTraits({ itemId: item.itemId }, item), {
    by: 'userId',
    short: true,
  }),
  listings: groupAs('listings', items.indexes.listed, viewListing, { by: 'userId', short: true }),
  holdings: groupAs('holdings', holdings.indexes.byUser, ({ assetId, amount }) => ({ assetId, amount }), {
    by: 'userId',
  }),
  offers: groupAs('offers', offers.indexes.byUser, viewOffer, { by: 'userId', backwards: true, short: true }),
});
