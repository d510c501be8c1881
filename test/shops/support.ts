import { setTimeout as sleep } from 'node:timers/promises';
import { addShop } from '../../src/server/shops/listing.js';
import { until } from '../support/shop.js';

/** More than a process reports in full, so that each sleeps as soon as it has been checked. */
export const MANY = Array.from({ length: 12 }, (_, i) => `shop-${i}`);

export const addShops = (target, names) => Promise.all(names.map((name) => addShop(target, name)));

export const newUser = (userId) => ({ type: 'create-user', id: userId, userId });

/** Waits until a worker has had each shop awake, and none is connected to any more. */
export const untilAsleep = (nodes, ...shops) =>
  until(async () => {
    const each = async (...command) => (await Promise.all(nodes.map((node) => node.call(...command)))).flat();
    const [checked, clients] = [await each('KEYS', '*:delivery-home'), (await each('CLIENT', 'LIST')).join()];
    const isAsleep = (shop) =>
      checked.includes(`stockade:{${shop}}:delivery-home`) && !clients.includes(`name=stockade:${shop} `);
    return shops.every(isAsleep) || sleep(100);
  });
