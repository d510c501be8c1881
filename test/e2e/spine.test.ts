import { connect } from '../../src/client/index.js';
import { spawnService } from '../support/service.js';
import { freshShopName, openShop, sharedRedisUrl, until } from '../support/shop.js';

test.each(['script', 'watch', 'lock'])(
  'a service with the %s strategy decides jobs from another process',
  async (strategy) => {
    const name = freshShopName();
    const service = await spawnService({
      REDIS_URL: sharedRedisUrl,
      STOCKADE_SHOPS: name,
      STOCKADE_STRATEGY: strategy,
    });
    const shop = await connect({ url: sharedRedisUrl, shop: name });
    try {
      await shop.createSale({ id: 'sale', saleId: 'gpu', stock: 100, perUserLimit: 1 });
      const results = await Promise.all(
        Array.from({ length: 3_000 }, (_, i) =>
          shop.placeOrder({ id: `o${i}`, userId: i, lines: [{ saleId: 'gpu', quantity: 1 }] }),
        ),
      );
      expect(results.filter((result) => result.status === 'accepted')).toHaveLength(100);
      expect(await shop.result('o0')).toEqual(results[0]);
      expect(await shop.result('o2999')).toEqual(results[2_999]);
      expect(await shop.sale('gpu')).toMatchObject({ stock: 100, available: 0, held: 0, sold: 100 });
    } finally {
      await shop.close();
      expect(await service.stop()).toBe(0);
    }
  },
);

test('a mixed fleet runs a market and a sale of codes', async () => {
  const { client, send, close } = await openShop({ strategies: ['script', 'watch', 'lock'] });
  try {
    await send('create-user', { userId: 'ada', funds: 100 });
    await send('create-user', { userId: 'bob', funds: 100 });
    await send('grant-item', { userId: 'ada', itemId: 'axe' });
    await send('list-item', { sellerId: 'ada', itemId: 'axe', price: 30 });
    expect((await client.market()).items).toEqual([{ itemId: 'axe', sellerId: 'ada', price: 30 }]);
    await send('purchase-cheapest', { buyerId: 'bob', itemId: 'axe', maxPrice: 30 });
    expect(await client.user('bob')).toMatchObject({ funds: 70, items: ['axe'], listings: [] });

    await send('create-sale', { saleId: 'vip', kind: 'codes', price: 10, payment: 'wallet' });
    await send('add-codes', { saleId: 'vip', codes: ['A', 'B'] });
    const lines = [{ saleId: 'vip', quantity: 1 }];
    await send('place-order', { id: 'lapses', userId: 'bob', lines, holdMs: 1 });
    await send('place-order', { id: 'paid', userId: 'bob', lines, holdMs: 60_000 });
    expect(await send('confirm-order', { orderId: 'paid' })).toMatchObject({ codes: ['A'] });
    await until(async () => (await client.order('lapses')).state === 'expired');
    expect((await client.orders({ userId: 'bob' })).items.map((order) => order.orderId)).toEqual(['paid', 'lapses']);
    expect((await client.events()).items).toHaveLength(11);
    expect(await client.user('bob')).toMatchObject({ funds: 60, heldFunds: 0 });
  } finally {
    await close();
  }
});
