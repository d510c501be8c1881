import { openBareShop } from '../support/bare-shop.js';
import { listed, times, user } from '../support/commerce.js';

let shop;
beforeEach(async () => (shop = await openBareShop()));
afterEach(() => shop.close());

const cheapest = (buyerId, itemId, maxPrice) => ({ type: 'purchase-cheapest', buyerId, itemId, maxPrice });

test('a purchase pays the listed price, and the public keys show it', async () => {
  const key = (name) => `stockade:{${shop.name}}:${name}`;
  await shop.given([
    { ...user('a.b'), name: 'Ada' },
    user('bob', 100),
    ...listed('a.b', 'axe', 30),
    ...listed('a.b', 'bow', 9),
  ]);
  await shop.given([{ type: 'purchase-item', buyerId: 'bob', sellerId: 'a.b', itemId: 'axe', maxPrice: 99 }]);

  expect(await shop.redis.hmget(key('users:a.b'), 'name', 'funds')).toEqual(['Ada', '30']);
  expect(await shop.redis.hget(key('users:bob'), 'funds')).toBe('70');
  expect(await shop.redis.smembers(key('inventory:bob'))).toEqual(['axe']);
  expect(await shop.redis.smembers(key('inventory:a.b'))).toEqual([]);
  expect(await shop.redis.zrangebyscore(key('market'), 9, 9)).toEqual(['bow.a.b']);
  expect(await shop.redis.zcard(key('market'))).toBe(1);
});

test('the cheapest listing is found by number, and only among that item', async () => {
  await shop.given([
    ...['a', 'b', 'buyer'].map((id) => user(id, 100)),
    ...[...listed('a', 'axe', 10), ...listed('b', 'axe', 9), ...listed('a', 'ax', 1), ...listed('a', 'axe ', 1)],
  ]);
  expect(await shop.run([cheapest('buyer', 'axe', 99)])).toMatchObject([{ sellerId: 'b', price: 9 }]);
});

test('a crowd buys in order of price, from listings that are stored and that are still being committed', async () => {
  const priceOf = (i) => (i * 7) % 900;
  const offer = (i) => [user(`seller-${i}`), ...listed(`seller-${i}`, 'ore', priceOf(i))];
  await shop.given([...times(901, (i) => user(i, 1_000)), ...times(600, offer).flat()]);
  const results = await shop.run([
    ...times(300, (i) => offer(600 + i)).flat(),
    ...times(901, (i) => cheapest(i, 'ore', 1_000)),
  ]);

  expect(results.slice(900).map((result) => result.price ?? result.reason)).toEqual([
    ...times(900, (i) => i),
    'not_listed',
  ]);
  expect((await shop.client.market()).items).toEqual([]);
});
