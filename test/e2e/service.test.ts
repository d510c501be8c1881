import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../src/client/index.js';
import { startTestService } from '../../src/local/test-service.js';
import { afterwards } from '../support/clean-up.js';
import { sharedRedisUrl, until } from '../support/shop.js';
import { askRedis, isListening, launch, ROOT } from './support.js';

async function start(options) {
  const service = await startTestService(options);
  afterwards(service.stop);
  return service;
}

describe.each(['script', 'watch', 'lock'])('a service with the %s strategy', (strategy) => {
  let service;
  beforeAll(async () => (service = await startTestService({ strategy })));
  afterAll(() => service.stop());

  test('sells exactly its stock to a crowd in another process', async () => {
    const shop = service.client;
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
    expect(service.output()).toContain(`strategy ${strategy}`);
  });

  test('runs a market and a sale of codes', async () => {
    const shop = service.client;
    await shop.createUser({ id: 'ada', userId: 'ada', funds: 100 });
    await shop.createUser({ id: 'bob', userId: 'bob', funds: 100 });
    await shop.grantItem({ id: 'grant', userId: 'ada', itemId: 'axe' });
    await shop.listItem({ id: 'list', sellerId: 'ada', itemId: 'axe', price: 30 });
    expect((await shop.market()).items).toEqual([{ itemId: 'axe', sellerId: 'ada', price: 30 }]);
    await shop.purchaseCheapest({ id: 'buy', buyerId: 'bob', itemId: 'axe', maxPrice: 30 });
    expect(await shop.user('bob')).toMatchObject({ funds: 70, items: ['axe'], listings: [] });

    await shop.createSale({ id: 'vip', saleId: 'vip', kind: 'codes', price: 10, payment: 'wallet' });
    await shop.addCodes({ id: 'codes', saleId: 'vip', codes: ['A', 'B'] });
    const lines = [{ saleId: 'vip', quantity: 1 }];
    await shop.placeOrder({ id: 'lapses', userId: 'bob', lines, holdMs: 1 });
    await shop.placeOrder({ id: 'paid', userId: 'bob', lines, holdMs: 60_000 });
    expect(await shop.confirmOrder({ id: 'pay', orderId: 'paid' })).toMatchObject({ codes: ['A'] });
    await until(async () => (await shop.order('lapses')).state === 'expired');
    expect((await shop.orders({ userId: 'bob' })).items.map((order) => order.orderId)).toEqual(['paid', 'lapses']);
    expect(await shop.user('bob')).toMatchObject({ funds: 60, heldFunds: 0 });
  });
});

describe('stockade/testing', () => {
  test("serves the shops asked for, with both keys, whatever the caller's own settings say", async () => {
    const own = { REDIS_URL: sharedRedisUrl, REDIS_CLUSTER: 'true', STOCKADE_ROLE: 'api', PORT: 'nonsense' };
    Object.assign(process.env, own);
    afterwards(() => Object.keys(own).forEach((name) => delete process.env[name]));
    const { url, redisUrl, apiKey, readKey, client } = await start({ shops: ['eu', 'us'] });

    expect(redisUrl).not.toBe(sharedRedisUrl);
    expect(client.shop).toBe('eu');
    const us = await connect({ url: redisUrl, shop: 'us' });
    afterwards(() => us.close());
    const createAda = (key) =>
      fetch(`${url}/v1/shops/us/commands/create-user`, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
        body: JSON.stringify({ id: 'ada', userId: 'ada' }),
      });
    expect((await createAda(readKey)).status).toBe(403);
    expect((await createAda(apiKey)).status).toBe(200);
    expect(await us.user('ada')).toMatchObject({ userId: 'ada' });
    expect(await client.user('ada')).toBeNull();
  });

  test('names a bad setting', async () => {
    await expect(start({ settings: { STOCKADE_MAX_BACKLOG: -1 } })).rejects.toThrow('STOCKADE_MAX_BACKLOG must be');
    await expect(start({ settings: { REDIS_URL: sharedRedisUrl } })).rejects.toThrow('runs its own Redis');
  });

  test('leaves nothing behind when stopped', async () => {
    const { url, redisUrl, stop } = await start();
    const [, dir] = await askRedis(redisUrl, 'CONFIG', 'GET', 'dir');
    expect(existsSync(dir)).toBe(true);
    await stop();
    expect([existsSync(dir), await isListening(redisUrl), await isListening(url)]).toEqual([false, false, false]);
  });

  test('leaves nothing behind when its caller is killed', async () => {
    const caller = launch(join(ROOT, 'test/e2e/fixtures/holds-a-service.js'), []);
    const { url, redisUrl } = JSON.parse(await until(caller.output));
    const [, dir] = await askRedis(redisUrl, 'CONFIG', 'GET', 'dir');
    expect(await isListening(url)).toBe(true);
    await caller.stop('SIGKILL');
    await until(async () => !existsSync(dir) && !(await isListening(redisUrl)) && !(await isListening(url)));
  });
});
