import { pruneShop } from '../../src/operations/prune/prune.js';
import { until } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';

/** Prunes every result, once no job is left that would keep one. */
export async function pruneAll(shop) {
  await until(async () => (await shop.queue.getJobCountByTypes('wait', 'active')) === 0);
  await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
  expect(await shop.redis.exists(shop.keys.results, shop.keys.rejections, shop.keys.orders)).toBe(0);
}
