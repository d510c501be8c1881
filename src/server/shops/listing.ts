import { StockadeError } from '../../contract/errors.js';
import { FORMAT, keysOf } from '../../contract/names.js';
import type { ShopView } from '../../contract/shops.js';
import { luaBeside } from '../../redis/lua.js';
import { Session } from '../../redis/session.js';
import type { RedisTarget } from '../../redis/target.js';
import { changeListing, isLive, LIST, listKeys, readList } from '../../store/shop-list.js';
import { deleteKeys } from './removal.js';

const FOUND_SHOP = luaBeside(import.meta.url, 'found-shop');

export const MOST_SHOPS = 10_000;

/** In the order of their names. */
export async function listShops(target: RedisTarget): Promise<ShopView[]> {
  const list = await Session.lend(target, LIST, ({ redis }) => readList(redis));
  const shops = [...list].flatMap(([name, { state }]) => (state === 'removed' ? [] : { name, state }));
  return shops.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Has every service serve a shop, with any data that it already has. False if it had been added before. */
export function addShop(target: RedisTarget, name: string): Promise<boolean> {
  return Session.lend(target, LIST, (list) =>
    Session.lend(target, name, async (shop) => {
      const isNew = await enter(list, shop, name);
      await found(list, shop, name);
      await Promise.all([list.fenced(), shop.fenced()]);
      return isNew;
    }),
  );
}

async function enter(list: Session, shop: Session, name: string): Promise<boolean> {
  for (;;) {
    const all = await readList(list.redis);
    const listing = all.get(name);
    if (listing?.state === 'added') return false;
    if (listing?.state === 'removing')
      throw new StockadeError('invalid', `Shop "${name}" is being removed. If that has stopped, remove it again first`);
    if (!isLive(listing) && [...all.values()].filter(isLive).length >= MOST_SHOPS)
      throw new StockadeError('invalid', `There are ${MOST_SHOPS} shops, which is the most. Remove one`);
    // A plain producer may have gone on adding jobs.
    if (listing?.state === 'removed') await deleteKeys(shop.redis, name, list.redis.queuePrefix);
    if (await changeListing(list.redis, name, listing, { state: 'added', removals: listing?.removals ?? 0 }))
      return true;
  }
}

/** Until the services have taken the shop up, its clients go by what those have told the list. */
async function found({ redis: list }: Session, { redis }: Session, name: string): Promise<void> {
  const { format, queuePrefix, admission, replicated } = keysOf(name);
  const [maxBacklog, policies] = await Promise.all([list.get(listKeys.admission), list.hgetall(listKeys.replicated)]);
  const args = [FORMAT, list.queuePrefix, maxBacklog ?? '', ...Object.entries(policies).flat()];
  await redis.eval(FOUND_SHOP, 4, format, queuePrefix, admission, replicated, ...args);
}
