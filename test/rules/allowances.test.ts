import { line, order, sale, tally, times } from '../support/commerce.js';
import { shopForEachTest } from '../support/on-sale.js';

const shop = shopForEachTest();

test("a user's limits hold in hundreds of sales, and take few rows", async () => {
  const saleIds = times(400, (i) => `drop-${i}`);
  const buyAll = async () => tally(await shop.run(saleIds.map((saleId) => order('ada', line(saleId)))));
  await shop.given(saleIds.map((saleId) => sale(saleId, { stock: 9, perUserLimit: 2 })));
  expect([await buyAll(), await buyAll(), await buyAll()]).toEqual([
    { accepted: 400 },
    { accepted: 400 },
    { limit_reached: 400 },
  ]);
  expect(await shop.redis.hlen(`${shop.keys.prefix}table:allowances`)).toBe(12);
});
