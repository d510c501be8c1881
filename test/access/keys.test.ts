import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { queueName } from '../../src/contract/names.js';
import { startTestService } from '../../src/local/test-service.js';
import { Keyring } from '../../src/server/http/keyring.js';
import { createKey, hashOf, MOST_KEYS } from '../../src/store/api-keys.js';
import { run } from '../cli/stockade.js';
import { afterwards, own, proxyFor, sharedShop, spawn } from '../faults/rig.js';
import { bearer, callerOf, expectProblem, head, openSocket } from '../http/requests.js';
import { keysOf } from '../support/keys.js';
import { RedisNode } from '../support/redis-node.js';
import { freshShopName, sharedRedisUrl, until } from '../support/shop.js';
import { keysAt } from './support.js';

/** The promise: a request that begins this long after a revocation is refused, however busy the machine. */
const REVOKED_MS = 2_000;

let service, redis, keys, call, post, send;
beforeAll(async () => {
  service = await startTestService();
  redis = new Redis(service.redisUrl);
  keys = keysAt(service.redisUrl);
  ({ call, post, send } = callerOf(service));
});
afterAll(async () => {
  redis?.disconnect();
  await service?.stop();
});

const stockade = (...args) => run(['keys', ...args], { env: { REDIS_URL: service.redisUrl } });

async function callersByCommand() {
  const { items } = await service.client.events({ limit: 1_000 });
  return Object.fromEntries(items.map(({ commandId, caller }) => [commandId, caller]));
}

describe('stockade keys', () => {
  test('creates a key that works at once and is kept only as a hash, lists it and revokes it', async () => {
    const name = '<b>till "1"</b> é';
    const made = JSON.parse((await stockade('create', name, '--scopes', 'mint, read', '--json')).stdout);
    expect(made).toEqual({ name, key: expect.stringMatching(/^stk_main_[0-9a-f]{48}$/) });
    const { key } = made;
    expect((await send('create-user', { id: 'by-till', userId: 'till' }, { key })).status).toBe(200);
    expect((await callersByCommand())['by-till']).toBe(name);

    const [again, listed, table] = await Promise.all([
      stockade('create', name, '--scopes', 'manage'),
      stockade('list', '--json'),
      stockade('list'),
    ]);
    expect(again).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/already has/) });
    expect(JSON.parse(listed.stdout).keys).toEqual([
      { name, scopes: ['read', 'mint'], createdAt: expect.any(String), ending: key.slice(-4) },
    ]);
    expect(table.stdout).toContain(name);
    const stored = await redis.hvals(`${keysOf('main').prefix}api-keys`);
    expect([stored, table.stdout, service.output()].join()).not.toContain(key.slice(9, -4));

    expect((await stockade('revoke', name)).code).toBe(0);
    await sleep(REVOKED_MS);
    expectProblem(await call('sales', { key }), 401, 'unauthorized');
  });

  test.each([
    [['create', 'a', '--scopes', 'read,admin'], 2, /"admin" is not a scope/],
    [['create', 'a\nb', '--scopes', 'read'], 2, /name must be/],
    [['create', 'a', '--scopes', 'read', '--shop', 'mian'], 2, /never been served/],
    [['revoke', 'nobody'], 1, /no key "nobody"/],
  ])('refuses %j', async (args, code, message) => {
    expect(await stockade(...args)).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
  });

  test('keeps a bounded number', async () => {
    const shop = freshShopName();
    const made = await Promise.all(
      Array.from({ length: MOST_KEYS + 1 }, (_, i) => createKey(redis, shop, `k${i}`, ['read'])),
    );
    expect(made.map(({ key }) => Boolean(key)).indexOf(false)).toBe(MOST_KEYS);
  });
});

describe('caller', () => {
  test("is each command's own in a job that many keys share, and is not content", async () => {
    const holders = {
      a: await keys.create('a', ['mint']),
      b: await keys.create('__proto__', ['mint']),
      c: service.apiKey,
    };
    const names = { a: 'a', b: '__proto__', c: undefined };
    await send('create-user', { userId: 'warm' }, { key: holders.a });
    const ids = Array.from({ length: 90 }, (_, i) => `${'abc'[i % 3]}-${i}`);
    const requests = ids.map((id) => {
      const body = JSON.stringify({ id, userId: id });
      const headers = { ...bearer(holders[id[0]]), 'content-type': 'application/json', 'content-length': body.length };
      return head('POST /v1/shops/main/commands/create-user', headers) + body;
    });
    // Pipelined in one packet, so that they are sure to share a job.
    const socket = await openSocket(service.url, requests.join(''));
    afterwards(() => socket.destroy());
    await until(() => service.client.result(ids.at(-1)));
    await post('commands', { commands: [{}, { type: 'create-user', id: 'b-batch', userId: 'b' }] }, { key: holders.b });
    await send('create-user', { id: 'a-async', userId: 'a' }, { key: holders.a, headers: { prefer: 'respond-async' } });
    await until(() => service.client.result('a-async'));

    expect((await send('create-user', { id: 'a-0', userId: 'a-0' }, { key: holders.b })).body.replayed).toBe(true);
    const callers = await callersByCommand();
    for (const id of [...ids, 'b-batch', 'a-async'])
      expect([id, id in callers, callers[id]]).toEqual([id, true, names[id[0]]]);
  });

  test('cannot be set by a request, a client or a plain job', async () => {
    const forged = { id: 'forged', userId: 'forged', caller: 'a' };
    expectProblem(await send('create-user', forged), 400, 'invalid', /caller is not a known field/);
    expectProblem(await post('commands', { commands: [], caller: 'a' }), 400, 'invalid');
    expect(await service.client.createUser(forged)).toMatchObject({ reason: 'invalid' });

    const queue = new Queue(queueName('main'), { connection: redis });
    await queue.add('create-user', { id: 'plain', userId: 'plain' }, { origins: '[[1,"a","",""]]' });
    await queue.close();
    await until(() => service.client.result('plain'));
    expect(await callersByCommand()).toHaveProperty('plain', undefined);
  });

  test('stays with a command that is set aside and retried', async () => {
    const key = await keys.create('patient', ['mint']);
    const damaged = `${keysOf('main').prefix}users:damaged`;
    await redis.set(damaged, 'not a hash');
    const commands = ['sound', 'damaged'].map((id) => ({ type: 'create-user', id, userId: id }));
    expect((await post('commands', { commands }, { key })).body.results[1].status).toBe('failed');
    const queue = new Queue(queueName('main'), { connection: redis });
    const failed = await until(async () => (await queue.getFailed())[0]);
    await redis.del(damaged);
    await failed.retry();
    await queue.close();
    await until(() => service.client.result('damaged'));
    expect((await callersByCommand()).damaged).toBe('patient');
  });
});

// Its time limit is shorter than the poll.
test('a revocation ends a long poll, and stops a command whose body is still on its way', async () => {
  const key = await keys.create('slow', ['read', 'mint']);
  const { cursor } = (await call('events?limit=1000', { key })).body;
  const polling = call(`events?cursor=${encodeURIComponent(cursor)}&waitMs=60000`, { key });
  const body = JSON.stringify({ id: 'late', userId: 'late' });
  const headers = { ...bearer(key), 'content-type': 'application/json', 'content-length': body.length };
  const socket = await openSocket(service.url, head('POST /v1/shops/main/commands/create-user', headers));
  afterwards(() => socket.destroy());
  await call('sales', { key });

  await keys.revoke('slow');
  expectProblem(await polling, 401, 'unauthorized');
  const [answer] = await once(socket.end(body), 'data');
  expect(answer).toMatch(/^HTTP\/1.1 401/);
  expect(await service.client.result('late')).toBeNull();
}, 55_000);

test('reads of the keys go by the clock, and not by the number of requests, right or wrong', async () => {
  const key = await keys.create('busy', ['read']);
  await call('/v1/shops/main/results/none', { key });
  const monitor = await redis.monitor();
  afterwards(() => monitor.disconnect());
  let reads = 0;
  monitor.on('monitor', (_time, [, name]) => (reads += Number(name?.endsWith(':api-keys') ?? false)));

  async function readsPerSecond(requests) {
    const [before, start] = [reads, performance.now()];
    await requests();
    return (reads - before - 2) / ((performance.now() - start) / 1_000);
  }
  const right = async () => {
    for (let i = 0; i < 100; i++) expect((await call('results/none', { key })).status).toBe(404);
  };
  const wrong = async () => {
    const calls = Array.from({ length: 200 }, (_, i) =>
      call('sales', { key: `stk_main_${String(i).padStart(48, '0')}` }),
    );
    for (const { status } of await Promise.all(calls)) expect(status).toBe(401);
  };
  expect(await readsPerSecond(right)).toBeLessThanOrEqual(1);
  expect(await readsPerSecond(wrong)).toBeLessThanOrEqual(20);
  expect(reads).toBeGreaterThan(0);
});

test('a process that is cut off from Redis trusts no named key, and then learns what it missed', async () => {
  const env = sharedShop({ STOCKADE_ROLE: 'api' });
  const proxy = await proxyFor(env);
  const cutOff = await spawn(proxy.env);
  const { call } = callerOf(cutOff, env.STOCKADE_SHOPS);
  const { create, revoke } = keysAt(sharedRedisUrl, env.STOCKADE_SHOPS);
  const [kept, revoked] = [await create('kept', ['mint']), await create('revoked', ['mint'])];
  // A 403 shows that the key is known, and needs nothing of Redis.
  expect((await call('sales', { key: revoked })).status).toBe(403);

  await proxy.close();
  await revoke('revoked');
  await sleep(REVOKED_MS);
  for (const refused of await Promise.all([kept, revoked].map((key) => call('sales', { key })))) {
    expectProblem(refused, 503, 'unavailable', /key cannot be checked/);
    expect(refused.headers.get('retry-after')).toBe('1');
  }
  expect((await call('/metrics')).status).toBe(200);

  await proxyFor(env, { port: proxy.port });
  await until(async () => (await call('sales', { key: kept })).status === 403);
  expect((await call('sales', { key: revoked })).status).toBe(401);
});

test('a primary whose replica has been promoted is believed about no key', async () => {
  const [primary, replica] = await Promise.all([RedisNode.server(), RedisNode.server()]);
  afterwards(() => Promise.all([primary.remove(), replica.remove()]));
  await replica.call('REPLICAOF', primary.host, primary.port);
  await until(async () => /state=online/.test(await primary.call('INFO', 'replication')));
  const url = `redis://${primary.address}`;
  const hash = hashOf(await keysAt(url).create('old', ['read']));
  const keyring = await own(new Keyring({ url, minReplicas: 1 }, 'main', () => undefined));
  expect(await until(() => keyring.lookUp(hash).catch(() => undefined))).toMatchObject({ name: 'old' });

  await replica.call('REPLICAOF', 'NO', 'ONE');
  await expect(keyring.lookUp(hash)).rejects.toThrow(/replicas needed/);
  expect(keyring.known(hash)).toBeUndefined();
});
