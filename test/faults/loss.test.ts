import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LossWatch } from '../../src/engine/loss-watch.js';
import { Session } from '../../src/redis/session.js';
import { runCommand } from '../support/command.js';
import { keysOf } from '../support/keys.js';
import { eventually, RedisNode } from '../support/redis-node.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import {
  afterwards,
  becomesReady,
  clientOf,
  complains,
  deposit,
  own,
  proxyFor,
  queueOf,
  serve,
  spawn,
  stock,
} from './rig.js';

const STOPPED = /lost commits.*stockade accept-loss/;
const keys = keysOf('main');

async function acceptLoss(env) {
  const { code, stdout } = await runCommand(['accept-loss', '--json'], { env });
  expect(code).toBe(0);
  return JSON.parse(stdout);
}

/** Resolves with a function that puts a server back to how it is now. */
async function snapshot(node) {
  const [live, saved] = [join(node.dir, 'appendonlydir'), join(node.dir, 'saved')];
  await cp(live, saved, { recursive: true });
  return async () => {
    await node.kill();
    await rm(live, { recursive: true });
    await cp(saved, live, { recursive: true });
    await node.start();
  };
}

const losses = {
  'is flushed': async (node) => () => node.call('FLUSHALL'),
  'comes back empty': async (node) => async () => {
    await node.kill();
    await rm(join(node.dir, 'appendonlydir'), { recursive: true });
    await node.start();
  },
  'comes back older': snapshot,
};

test.each(Object.keys(losses))('when Redis %s, the shop stops until the loss is accepted', async (how) => {
  const { env, nodes } = await own(startSingle());
  const service = await serve(env);
  const client = await stock(clientOf(env));
  const lose = await losses[how](nodes[0]);
  const user = { id: 'new-user', userId: 'bob', funds: 5 };
  await client.createUser(user);

  await lose();
  // At once, before anything has had time to notice.
  await queueOf(env).add('create-user', user);
  await complains(service, STOPPED);
  expect(service.output()).toMatch(STOPPED);
  const refusal = await until(() =>
    client.enqueue(deposit('d')).catch((error) => error.code === 'unavailable' && STOPPED.test(error.message) && error),
  );
  expect(refusal.message).toContain('not queued');
  expect(await nodes[0].call('EXISTS', `${keys.user}bob`)).toBe(0);

  expect(await acceptLoss(env)).toMatchObject({ shop: 'main', loss: expect.stringContaining('event 3') });
  await becomesReady(service);
  expect(await until(() => client.result('new-user'))).toMatchObject({ status: 'accepted' });
});

test('a replica that was behind and is forced up stops the shop', async () => {
  const { env, nodes } = await own(startSingle());
  const link = await proxyFor(env);
  const replica = await RedisNode.server({ replicaof: `127.0.0.1 ${link.port}` });
  afterwards(() => replica.remove());
  const address = await proxyFor(env);
  const service = await serve({ ...address.env, STOCKADE_MIN_REPLICAS: '0' });
  const client = await stock(clientOf(env));
  await eventually('the replica', () => replica.call('EXISTS', `${keys.user}ada`));
  await link.close();
  await client.send(deposit('d'));

  await nodes[0].kill();
  await replica.call('REPLICAOF', 'NO', 'ONE');
  await address.close();
  await proxyFor({ REDIS_URL: `redis://${replica.address}` }, { port: address.port });
  await complains(service, STOPPED);
});

test('an api process notices too, and its finding stops workers that start later', async () => {
  const { env, nodes } = await own(startSingle());
  const worker = await serve(env);
  const client = await stock(clientOf(env));
  const lose = await snapshot(nodes[0]);
  // A rejection is a reported result as well, though it adds no event.
  await client.withdraw({ id: 'w', userId: 'ada', amount: 5 });
  await worker.stop();
  const api = await spawn({ ...env, STOCKADE_ROLE: 'api' });
  expect((await api.request('/readyz')).status).toBe(200);

  await lose();
  await until(async () => STOPPED.test(await (await api.request('/readyz')).text()));
  expect(api.output()).toMatch(STOPPED);
  await api.stop();
  await complains(await serve(env), STOPPED);
});

test('a journal that has since grown past what was seen is still found to be another', async () => {
  const { env, target, nodes } = await own(startSingle());
  const first = await serve(env);
  const client = await stock(clientOf(env));
  const lose = await snapshot(nodes[0]);
  await client.send(deposit('lost'));
  await first.stop();
  const watch = new LossWatch(keys);
  watch.saw(await nodes[0].call('GET', keys.head));

  await lose();
  await serve(env);
  for (const id of ['a', 'b', 'c']) await client.send(deposit(id));
  expect(await watch.check(await own(Session.open(target, 'main')))).toMatch('other events');
});

test('a restart that loses nothing stops nothing, and a second loss stops the shop again', async () => {
  const { env, nodes } = await own(startSingle());
  const service = await serve(env);
  const client = await stock(clientOf(env));
  await nodes[0].restart();
  expect(await client.send(deposit('d'))).toMatchObject({ status: 'accepted' });
  expect(service.output()).not.toMatch(STOPPED);

  for (const id of ['first', 'second']) {
    await nodes[0].call('FLUSHALL');
    await complains(service, STOPPED);
    await acceptLoss(env);
    await becomesReady(service);
    await until(() => client.createUser({ id, userId: id }).catch(() => false));
  }
});
