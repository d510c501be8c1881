import { Redis } from 'ioredis';
import { connect } from '../../src/client/index.js';
import { Session } from '../../src/redis/session.js';
import { addShop, listShops } from '../../src/server/shops/listing.js';
import { deleteKeys, removeShop } from '../../src/server/shops/removal.js';
import { createKey } from '../../src/store/api-keys.js';
import { changeListing, readList } from '../../src/store/shop-list.js';
import { run } from '../cli/stockade.js';
import { withPostgres } from '../delivery/support.js';
import { clientOf, own, queueOf, serve, spawn } from '../faults/rig.js';
import { callerOf, expectProblem } from '../http/requests.js';
import { keysOf } from '../support/keys.js';
import { startPostgres } from '../support/postgres.js';
import { spawnService } from '../support/service.js';
import { until } from '../support/shop.js';
import { startCluster, startSentinel, startSingle } from '../support/topologies.js';
import { addShops, MANY, newUser, untilAsleep } from './support.js';

const keysWith = (redis, shop) => redis.call('KEYS', `*{${shop}}*`);

describe('on one server', () => {
  let single, redis, service, call, post;
  const shops = (args, input?) => run(['shops', ...args], { env: single.env, input });
  const remove = (name) => call(`/v1/shops/${name}`, { method: 'DELETE' });
  const clientFor = (shop, options?) => own(connect({ url: single.env.REDIS_URL, shop, ...options }));

  beforeAll(async () => {
    single = await startSingle();
    redis = new Redis(single.env.REDIS_URL);
    service = await spawnService({ ...single.env, STOCKADE_QUEUE_PREFIX: 'mine', STOCKADE_MAX_BACKLOG: '77' });
    ({ call, post } = callerOf(service));
  });
  afterAll(async () => {
    await service?.stop('SIGKILL');
    redis?.disconnect();
    await single?.stop();
  });

  test('the command line adds a shop that a running service then serves, and asks before it removes one', async () => {
    expect(await shops(['add', 'tickets'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Added') });
    expect(await redis.get(keysOf('tickets').admission)).toBe('77');
    const client = await clientFor('tickets');
    expect(await client.send(newUser('ada'))).toMatchObject({ status: 'accepted' });
    expect((await call('/admin/api/shops')).body.shops).toEqual(['main', 'tickets']);

    const [listed, misnamed, unasked] = await Promise.all([
      shops(['list']),
      shops(['add', '{a}']),
      shops(['remove', 'tickets']),
    ]);
    expect(listed.stdout).toMatch(/^main +named.*\ntickets +added\n/);
    expect([misnamed.code, unasked.code, await client.user('ada')]).toEqual([2, 1, expect.anything()]);
    expect(await shops(['remove', 'tickets'], 'y\n')).toMatchObject({ code: 0 });
    expect(await keysWith(redis, 'tickets')).toEqual([]);
  });

  test('HTTP adds, lists and refuses', async () => {
    expect(await post('/v1/shops', { name: 'a' })).toMatchObject({ status: 201, body: { name: 'a', added: true } });
    expect((await callerOf(service, 'a').send('create-user', { userId: 'ada' })).status).toBe(200);
    expect(await post('/v1/shops', { name: 'a' })).toMatchObject({ status: 200, body: { added: false } });
    expect((await call('/v1/shops?limit=1')).body).toEqual({ items: [{ name: 'a', state: 'added' }], cursor: 'a' });
    expect((await call('/v1/shops?cursor=m&limit=1')).body.items).toEqual([{ name: 'main', state: 'named' }]);
    expectProblem(await post('/v1/shops', { name: '_shops' }), 400, 'invalid', /^name must be/);
    for (const name of ['never', '_shops', '*']) expectProblem(await remove(name), 404, 'unknown_shop');
    expect((await call('/openapi.json')).body.paths['/v1/shops/{shop}'].delete.operationId).toBe('removeShop');
  });

  test('a shop that is removed under load leaves nothing, stops nothing, and comes back empty', async () => {
    await Promise.all(['b', 'b.2'].map((name) => post('/v1/shops', { name })));
    const client = await clientFor('b', { timeoutMs: 2_500 });
    const neighbour = await clientFor('b.2');
    await neighbour.send(newUser('mine:stockade-{b}:1'));
    const { key } = await createKey(redis, 'b', 'till', ['read']);
    let handled = 0;
    await client.handle('mail', { events: ['*'], lockMs: 500 }, () => handled++);
    const refusals = Promise.all(
      Array.from({ length: 3 }, async (_, caller) => {
        for (let i = 0; ; i++) await client.send(newUser(`${caller}-${i}`));
      }).map((sending) => sending.catch(({ code }) => code)),
    );
    await until(() => handled > 0);
    expect((await call('/v1/shops/b/users/0-0', { key })).status).toBe(200);

    expect((await remove('b')).body).toEqual({ name: 'b', removed: true });
    for (const code of await refusals) expect(['unknown_shop', 'outcome_unknown']).toContain(code);
    await expect(client.send(newUser('late'))).rejects.toMatchObject({ code: 'unknown_shop' });
    expect((await keysWith(redis, 'b')).filter((name) => !name.startsWith('stockade:{b.2}'))).toEqual([]);
    expect(await neighbour.user('mine:stockade-{b}:1')).not.toBeNull();
    expectProblem(await call('/v1/shops/b/users/0-0'), 404, 'unknown_shop');
    expect((await call('/metrics')).text.match(/.*shop="b".*/g)).toEqual(['stockade_shop_removed{shop="b"} 1']);

    await redis.lpush('mine:stockade-{b}:wait', 'a job of a producer that went on');
    await post('/v1/shops', { name: 'b' });
    expect(await redis.exists('mine:stockade-{b}:wait')).toBe(0);
    expect(await client.send(newUser('0-0'))).not.toHaveProperty('replayed');
    expect((await client.events()).items).toHaveLength(1);
    expect((await call('/metrics')).text).toContain('stockade_shop_removed{shop="b"} 0');
    expect((await call('/v1/shops/b/users/0-0', { key })).status).toBe(401);
    expect((await call('/readyz')).status).toBe(200);
    expect(service.output()).not.toContain('lost commits');
  });

  test('a removal that was cut short is listed, ends long polls, bars the name, and can be run again', async () => {
    await post('/v1/shops', { name: 'c' });
    const poll = call('/v1/shops/c/events?waitMs=30000');
    await call('/v1/shops/c/events');
    await changeListing(redis, 'c', (await readList(redis)).get('c'), { state: 'removing', removals: 1 });
    expectProblem(await poll, 404, 'unknown_shop');
    expect(await listShops(single.target)).toContainEqual({ name: 'c', state: 'removing' });
    expectProblem(await post('/v1/shops', { name: 'c' }), 400, 'invalid', /remove it again/);
    expect((await remove('c')).status).toBe(200);
    expect(await keysWith(redis, 'c')).toEqual([]);
  });

  test('a service that has slept through a removal takes it for no loss, and one that starts makes the shop anew', async () => {
    const env = { ...single.env, STOCKADE_SHOPS: 'd' };
    const late = await serve({ ...env, STOCKADE_QUEUE_PREFIX: 'mine' });
    await clientOf(env).send(newUser('ada'));
    await late.workers[0].close();
    const keys = keysOf('d');
    await redis
      .multi()
      .hset('stockade:{_shops}:list', 'd', 'removed 1', '', 'a new stamp')
      .del(await keysWith(redis, 'd'))
      .exec();
    expect(await late.problems()).toEqual([]);
    await until(async () => (await keysWith(redis, 'd')).length === 0);
    expect(late.output()).not.toContain('lost commits');

    await serve({ ...env, STOCKADE_QUEUE_PREFIX: 'mine' });
    expect(await clientOf(env).user('ada')).toBeNull();
    await Session.lend(single.target, 'd', (session) => deleteKeys(session.redis, 'd', 'mine'));
    expect(await redis.exists(keys.format)).toBe(1);
  });

  test('a Redis that loses the list has lost the shops, which were not removed', async () => {
    await post('/v1/shops', { name: 'e' });
    await callerOf(service, 'e').send('create-user', { userId: 'ada' });
    await redis.flushall();
    await until(() => redis.exists(keysOf('e').loss));
    await until(async () => (await readList(redis)).get('e')?.state === 'added');
  });
});

test('a service serves no shop that only another names, nor added ones if it is told not to', async () => {
  const { env, target } = await own(startSingle());
  await serve({ ...env, STOCKADE_SHOPS: 'theirs' });
  await addShop(target, 'added');
  const services = [await serve(env), await serve({ ...env, STOCKADE_SERVE_ADDED: 'false' })];
  expect(services.map(({ shops }) => shops.all.map(({ name }) => name))).toEqual([['main', 'added'], ['main']]);
});

test('on a cluster, shops sleep on every primary, wake after their slot has moved, and are removed', async () => {
  const cluster = await own(startCluster({ shards: 2, replicas: 0 }));
  const { env, target, nodes } = cluster;
  await addShops(target, MANY);
  const service = await spawn(env);
  await untilAsleep(nodes, ...MANY);
  const [moved] = MANY;
  await cluster.moveSlot(moved);
  for (const shop of MANY.slice(0, 5)) {
    await queueOf({ ...env, STOCKADE_SHOPS: shop }).add('create-user', { id: 'ada', userId: 'ada' });
    const client = clientOf({ ...env, STOCKADE_SHOPS: shop });
    await until(() => client.user('ada'));
  }
  expect(await removeShop(target, moved, { redis: target })).toBe(true);
  for (const node of nodes) expect(await keysWith(node, moved)).toEqual([]);
  expect((await service.request('/readyz')).status).toBe(200);
});

test('under Sentinel, sleeping shops and the list follow a failover', async () => {
  const sentinel = await own(startSentinel({ replicas: 1 }));
  const env = { ...sentinel.env, STOCKADE_MIN_REPLICAS: '0' };
  await addShops(sentinel.target, MANY);
  await spawn(env);
  await untilAsleep([await sentinel.primaryOf()], MANY[0]);
  await sentinel.failover();
  const target = { ...sentinel.target, minReplicas: 0 };
  await addShop(target, 'new');
  for (const shop of [MANY[0], 'new'])
    expect(await clientOf({ ...env, STOCKADE_SHOPS: shop }).send(newUser('ada'))).toMatchObject({ status: 'accepted' });
  await removeShop(target, 'new', { redis: target });
  expect(await keysWith(await sentinel.primaryOf(), 'new')).toEqual([]);
});

withPostgres(describe)('with a mirror', () => {
  test("a shop's rows go with it, whether a worker or the remover knows the database", async () => {
    const [{ env, target }, postgres] = await Promise.all([own(startSingle()), own(startPostgres())]);
    const names = ['kept', 'by-worker', 'by-remover'];
    await addShops(target, names);
    const service = await spawn({ ...env, STOCKADE_POSTGRES_URL: postgres.url });
    for (const shop of names) await callerOf(service, shop).send('create-sale', { saleId: 'gpu', stock: 1 });
    const mirrored = async () => {
      const sql = `select shop from stockade.events union all select shop from stockade.sales
        union all select shop from stockade.cursors where shop <> 'main'`;
      return (await postgres.query(sql).catch(() => [])).map(({ shop }) => shop);
    };
    await until(async () => (await mirrored()).length === 9);

    await removeShop(target, 'by-worker', { redis: target });
    await service.stop('SIGKILL');
    await Session.lend(target, 'by-remover', ({ redis }) => redis.del(keysOf('by-remover').replicated));
    await expect(removeShop(target, 'by-remover', { redis: target })).rejects.toThrow(
      /not finished.*STOCKADE_POSTGRES_URL/,
    );
    await removeShop(target, 'by-remover', { redis: target, postgresUrl: postgres.url });
    expect(await mirrored()).toEqual(['kept', 'kept', 'kept']);
  });
});
