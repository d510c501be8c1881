import { setTimeout as sleep } from 'node:timers/promises';
import { join } from 'node:path';
import { receive } from '../../examples/webhook-receiver.js';
import { connect } from '../../src/client/index.js';
import { backUp } from '../../src/operations/backup/backup.js';
import { createKey } from '../../src/store/api-keys.js';
import { clientOf, stockade as stockadeIn } from '../backup/support.js';
import { serveIn, temporaryFolder } from '../e2e/support.js';
import { own, spawn } from '../faults/rig.js';
import { line, order, sale, user } from '../support/commerce.js';
import { startPostgres } from '../support/postgres.js';
import { openShop, until } from '../support/shop.js';
import { addReplica, startSingle } from '../support/topologies.js';
import { accept, stockade } from '../upkeep/fixtures.js';
import {
  addWebhook,
  caughtUp,
  follow,
  mirroredEvents,
  reportOf,
  restorableShop,
  startReceiver,
  withPostgres,
} from './support.js';

const HELD = /Delivery is held.*stockade delivery resume/;
const usersAt = (receiver) => receiver.requests.map(({ data }) => data.userId).sort();

/** Waits until a worker has either seen the hold or broken it, and a little longer for a request on its way. */
async function expectHeld(worker, receiver, delivered = []) {
  await until(() => HELD.test(worker.output()) || receiver.requests.length > delivered.length);
  await sleep(200);
  expect(usersAt(receiver)).toEqual(delivered);
}

test('a restored shop lists its keys and webhooks, and delivers nothing until it is resumed', async () => {
  const [{ env }, receiver] = await Promise.all([own(startSingle()), startReceiver()]);
  const shop = await own(openShop({ url: env.REDIS_URL, name: 'main' }));
  const secret = await addWebhook(shop, 'shipping', receiver.url);
  await createKey(shop.redis, 'main', 'till', ['order']);
  await accept(shop, [user('ada')]);
  const folder = temporaryFolder();
  await backUp(shop.target, 'main', join(folder, 'a.rdb'));

  const { stdout } = await stockadeIn(folder, ['restore', 'a.rdb']);
  const service = await serveIn(folder);
  await (await clientOf(folder)).createUser({ id: 'bob', userId: 'bob' });
  await expectHeld(service, receiver);
  expect(stdout).toMatch(HELD);
  expect(stdout).toContain(`webhook shipping: to ${receiver.url}, with 1 event to go\n  key till: order`);
  expect(stdout).not.toContain(secret);
  const [listed, retried] = await Promise.all([
    stockadeIn(folder, ['webhooks', 'list']),
    stockadeIn(folder, ['webhooks', 'resume', 'shipping']),
  ]);
  expect([listed.stdout, retried.stderr]).toEqual([expect.stringContaining('held until'), expect.stringMatching(HELD)]);

  expect(await stockadeIn(folder, ['delivery', 'resume'])).toMatchObject({ code: 0 });
  await until(() => receiver.requests.length === 2);
  expect(usersAt(receiver)).toEqual(['ada', 'bob']);
});

test('a webhook that a restore brings back under a running service gets nothing, before or after accept-loss', async () => {
  const [{ shop, backUp }, receiver] = await Promise.all([restorableShop(), startReceiver()]);
  await addWebhook(shop, 'old', receiver.url);
  await accept(shop, [user('ada')]);
  const restore = await backUp();
  await reportOf(shop, 'webhooks', 'remove', 'old');
  await shop.workers.pop().close();
  const service = await spawn({ REDIS_URL: shop.target.url, STOCKADE_SHOPS: shop.name });
  await accept(shop, [user('lost')]);

  await restore();
  await until(() => /lost commits/.test(service.output()));
  const report = await reportOf(shop, 'accept-loss');
  await expectHeld(service, receiver);
  expect(report).toMatchObject({
    hold: { cause: expect.stringContaining('loss') },
    followers: [{ name: 'old', state: 'held' }],
    keys: [],
  });

  expect(await reportOf(shop, 'delivery', 'resume')).toMatchObject({ hold: null });
  await caughtUp(shop);
  expect(usersAt(receiver)).toEqual(['ada']);
});

test('the receiver in the docs ships an order once, though its command is sent again after a restore', async () => {
  const [{ shop, backUp }, receiver] = await Promise.all([restorableShop(), startReceiver()]);
  const secret = await addWebhook(shop, 'shipping', receiver.url, '--events', 'order.*');
  await accept(shop, [sale('gpu', { stock: 1 })]);
  const restore = await backUp();
  const buy = async () => {
    await accept(shop, [order('ada', line('gpu'), { id: 'cart' })]);
    const followers = follow(shop);
    await caughtUp(shop);
    await followers.close();
  };
  await buy();
  await restore();
  await reportOf(shop, 'accept-loss');
  await stockade(shop, 'delivery', 'resume');
  await buy();

  const shipped = new Set();
  for (const { body, headers } of receiver.taken)
    await receive({ secret, rawBody: body, headers }, (orderId) => shipped.add(orderId));
  expect([receiver.taken.length, shipped.size]).toEqual([2, 1]);
});

withPostgres(test)("a copy at another address leaves the original's webhook and mirror alone", async () => {
  const [{ env, nodes }, postgres, receiver] = await Promise.all([
    own(startSingle()),
    own(startPostgres()),
    startReceiver(),
  ]);
  const shop = await own(openShop({ url: env.REDIS_URL }));
  await addWebhook(shop, 'shipping', receiver.url);
  const original = follow(shop, postgres.url);
  await accept(shop, [user('ada')]);
  await until(async () => (await shop.redis.hlen(`${shop.keys.prefix}followers`)) === 2);
  await caughtUp(shop);
  await original.close();

  const replica = await own(addReplica(nodes[0]));
  await until(() => replica.call('EXISTS', shop.keys.head).catch(() => false));
  await replica.call('REPLICAOF', 'NO', 'ONE');
  await replica.call('DEL', shop.keys.replicated);
  const copy = await own(openShop({ url: `redis://${replica.address}`, name: shop.name }));
  await accept(copy, [user('tester')]);
  await expectHeld(follow(copy, postgres.url), receiver, ['ada']);
  expect(await mirroredEvents(postgres, shop)).toMatchObject([{ userId: 'ada' }]);
});

test('a handler that reaches a copy before any service does takes none of its jobs', async () => {
  const { env, nodes } = await own(startSingle());
  const shop = await own(openShop({ url: env.REDIS_URL }));
  const handled = [];
  const start = ({ client }) => client.handle('ship', { events: ['*'] }, ({ userId }) => handled.push(userId));
  await (await start(shop)).close();
  const original = follow(shop);
  await accept(shop, [user('ada')]);
  const waiting = `bull:stockade-{${shop.name}}-ship:wait`;
  const replica = await own(addReplica(nodes[0]));
  await until(() => replica.call('EXISTS', waiting).catch(() => false));
  await original.close();
  await replica.call('REPLICAOF', 'NO', 'ONE');
  await replica.call('DEL', shop.keys.replicated);

  const client = await own(connect({ url: `redis://${replica.address}`, shop: shop.name }));
  await start({ client });
  await sleep(200);
  expect([handled, await replica.call('LLEN', waiting)]).toEqual([[], 1]);
});

test('neither a restart of Redis nor another name for it holds a shop', async () => {
  const [{ env, nodes }, receiver] = await Promise.all([own(startSingle()), startReceiver()]);
  const shop = await own(openShop({ url: env.REDIS_URL }));
  for (const client of [shop.redis, shop.queue]) client.on('error', () => undefined);
  await addWebhook(shop, 'crm', receiver.url);
  const urls = [env.REDIS_URL, env.REDIS_URL.replace('127.0.0.1', 'localhost')];
  for (const [i, url] of [...urls, urls[1]].entries()) {
    if (i === 2) await nodes[0].restart();
    await until(() => shop.send('create-user', { userId: `u${i}` }).catch(() => false));
    const followers = follow({ ...shop, target: { url } });
    await until(() => usersAt(receiver).includes(`u${i}`) || HELD.test(followers.output()));
    await followers.close();
    expect(followers.output()).not.toMatch(HELD);
  }
});

test('no event from after a hold is delivered, though the worker has yet to look', async () => {
  const [shop, receiver] = await Promise.all([own(openShop()), startReceiver()]);
  await addWebhook(shop, 'crm', receiver.url);
  const followers = follow(shop);
  await accept(shop, [user('ada')]);
  await caughtUp(shop);
  expect((await stockade(shop, 'delivery', 'hold')).stdout).toMatch(HELD);
  await accept(shop, [user('bob')]);
  await expectHeld(followers, receiver, ['ada']);
  expect(await reportOf(shop, 'delivery', 'status')).toMatchObject({ followers: [{ state: 'held', lag: 1 }] });

  await reportOf(shop, 'delivery', 'resume');
  await caughtUp(shop);
  expect(usersAt(receiver)).toEqual(['ada', 'bob']);
  expect(followers.output()).not.toContain('failing');
});
