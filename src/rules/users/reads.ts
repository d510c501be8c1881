import { StockadeError } from '../../contract/errors.js';
import { limits } from '../../contract/limits.js';
import { luaBeside } from '../../redis/lua.js';
import { byId } from '../../store/unordered-pages.js';
import { pairsIn } from '../../store/walk.js';
import { holdings, holdingsByUser } from '../assets/tables.js';
import { readTerms } from '../items/reads.js';
import { inventory, listingsBySeller, listingsOf, viewListing } from '../items/tables.js';
import { reads } from '../rule.js';
import { asShopper, shoppers } from './shoppers.js';
import { funds } from './wallets.js';

const READ_USER = luaBeside(import.meta.url, 'read-user');

export const userReads = reads({
  async user(redis, keys, userId, { lists }) {
    const names = [
      funds.key(keys) + userId,
      shoppers.key(keys),
      inventory.key(keys) + userId,
      listingsBySeller.key(keys) + userId,
      holdingsByUser.key(keys),
      holdings.key(keys),
    ];
    const most = limits.userListItems;
    const reply = await redis.eval(READ_USER, names.length, ...names, userId, most, lists ? most : -1);
    const [[name, balance], shopper, held, size, items, prices] = reply as [
      (string | null)[],
      string | null,
      string[] | null,
      number,
      string[]?,
      string[]?,
    ];
    if (!balance) return null;
    const { heldFunds = 0, frozen = false } = shopper ? asShopper.decode(shopper) : {};
    const assets = held && Object.fromEntries(pairsIn(held).map(([id, amount]) => [id, Number(amount)]));
    const summary = { userId, name: name ?? '', funds: Number(balance), heldFunds, frozen, ...(assets && { assets }) };
    if (!lists) return summary;
    if (!items || !prices) {
      const excess = `has ${size} items and listings, and at most ${most} are read with a user`;
      const advice = 'set lists to false, and use the paged reads items and listings';
      throw new StockadeError('invalid', `User ${JSON.stringify(userId)} ${excess}: ${advice}`);
    }
    const listings = await readTerms(redis, keys, listingsOf(userId, pairsIn(prices).sort(byId)));
    return { ...summary, items: items.sort(), listings: listings.map(viewListing) };
  },
});
