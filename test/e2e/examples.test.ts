import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTestService } from '../../src/local/test-service.js';
import { until } from '../support/shop.js';
import { launch, node, ROOT, temporaryFolder, TSC } from './support.js';

let service;
let env;
beforeAll(async () => {
  service = await startTestService();
  env = { REDIS_URL: service.redisUrl };
});
afterAll(() => service.stop());

test('the plain BullMQ producer buys once, however often it runs', async () => {
  const first = await node(['examples/bullmq-producer.js'], { env });
  expect(first).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse(first.stdout)).toMatchObject({ type: 'purchase-item', status: 'accepted' });
  const second = await node(['examples/bullmq-producer.js'], { env });
  expect(JSON.parse(second.stdout)).toEqual({ ...JSON.parse(first.stdout), replayed: true });
  expect(await service.client.user('knight')).toMatchObject({ funds: 70, items: ['sword'] });
});

test('the journal follower resumes from its cursor after a kill', async () => {
  const cursorFile = join(temporaryFolder(), 'cursor');
  async function followUntilKilled(userId) {
    const follower = launch(join(ROOT, 'examples/journal-follower.js'), [cursorFile], { env });
    await service.client.createUser({ id: userId, userId });
    const { cursor } = await service.client.events();
    await until(() => existsSync(cursorFile) && readFileSync(cursorFile, 'utf8') === cursor);
    await follower.stop('SIGKILL');
    return follower
      .output()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }
  const before = await followUntilKilled('before');
  await service.client.createUser({ id: 'between', userId: 'between' });
  const after = await followUntilKilled('after');
  expect(after.map((event) => event.userId)).toEqual(['between', 'after']);
  expect([...before, ...after]).toEqual((await service.client.events()).items);
});

test('the NestJS producer orders through the client and tops up through a plain queue', async () => {
  expect(await node([TSC, '-p', 'examples/nest-producer'])).toMatchObject({ code: 0, stdout: '' });
  const storefront = launch(join(ROOT, 'examples/nest-producer/dist/main.js'), [], { env: { ...env, PORT: '0' } });
  const [url] = await until(() => /http:\S+/.exec(storefront.output()));
  const post = (path, body) =>
    fetch(url + path, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
  const shop = service.client;
  await shop.createUser({ id: 'ada', userId: 'ada' });
  await shop.createSale({ id: 'gpu', saleId: 'gpu', stock: 1, price: 500, payment: 'wallet' });

  expect((await post('/top-ups', { paymentId: 'pay-1', userId: 'ada', amount: 1_200 })).status).toBe(202);
  await until(() => shop.result('pay-1'));
  const won = await post('/checkout', { cartId: 'cart-1', userId: 'ada', saleId: 'gpu' });
  expect(await won.json()).toEqual({ orderId: 'cart-1', total: 500 });
  const lost = await post('/checkout', { cartId: 'cart-2', userId: 'ada', saleId: 'gpu' });
  expect(await lost.json()).toMatchObject({ statusCode: 409, message: 'sold_out' });
  expect(await shop.user('ada')).toMatchObject({ funds: 700 });
});
