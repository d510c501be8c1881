import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { connect, queueName } from '../../src/client/index.js';
import { Engine } from '../../src/engine/engine.js';
import { Link } from '../../src/redis/link.js';
import { Alarms } from '../../src/server/core/alarms.js';
import { Chores } from '../../src/server/core/chores.js';
import { holdDelivery, liftHold } from '../../src/store/delivery-hold.js';
import { afresh, changeFollower, listFollowers } from '../../src/store/followers.js';
import { releaseParked } from '../../src/store/parking.js';
import { startReceiver } from '../delivery/support.js';
import { order, own, spawn } from '../faults/rig.js';
import { callerOf } from '../http/requests.js';
import { decide } from '../support/bare-shop.js';
import { keysOf } from '../support/keys.js';
import { spawnService } from '../support/service.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { addShops, MANY, newUser, untilAsleep } from './support.js';

const SHOPS = 'client http job due later rejected parked held lost format'.split(' ');
const SOON_MS = 4_000;

let single, redis, service, call;

/** As `prune` does, past every worker. */
async function commit(shop, ...commands) {
  const engine = new Engine(new Link(single.target, shop), 'script');
  return decide(engine, commands).finally(() => engine.close());
}

async function addJob(shop, { type, ...data }, options?) {
  const queue = new Queue(queueName(shop), { connection: redis });
  await queue.add(type, data, options).finally(() => queue.close());
}

const hasUser = (shop, userId) => redis.exists(keysOf(shop).user + userId);
const asleep = (...shops) => untilAsleep(single.nodes, ...shops);
const metrics = async () => (await call('/metrics')).text;

function addWebhook(shop, url) {
  const settings = JSON.stringify({ url, events: ['*'], secret: 'whsec_AAAA', retired: [], addedAfter: '0' });
  return changeFollower(redis, keysOf(shop), 'webhook:crm', undefined, {
    cursor: '0',
    target: url,
    settings,
    ...afresh(),
  });
}

beforeAll(async () => {
  single = await startSingle();
  redis = new Redis(single.env.REDIS_URL);
  await addShops(single.target, [...MANY, ...SHOPS]);
  await commit('due', { type: 'create-sale', saleId: 'gpu', stock: 1 }, order('o', { holdMs: SOON_MS }));
  await commit('rejected', { type: 'deposit', userId: 'nobody', amount: 1 });
  await addJob('later', newUser('ada'), { delay: SOON_MS });
  for (const shop of ['lost', 'parked', 'held']) await commit(shop, newUser('ada'));
  await holdDelivery(redis, keysOf('held'), 'it was restored');
  service = await spawnService({ ...single.env, STOCKADE_KEEP_REJECTIONS_MS: String(SOON_MS) });
  ({ call } = callerOf(service));
  await asleep(...MANY);
});
afterAll(async () => {
  await service?.stop('SIGKILL');
  redis?.disconnect();
  await single?.stop();
});

test('sleeping shops hold no connection, and are still ready and reported with their worker', async () => {
  expect((await call('/readyz')).status).toBe(200);
  const text = await metrics();
  for (const shop of MANY) {
    expect(text).toContain(`stockade_redis_up{shop="${shop}"} 1`);
    expect(text).toContain(`stockade_workers{shop="${shop}"} 1`);
  }
  expect(text).toContain('stockade_delivery_held{shop="held"} 1');
  expect(text).toMatch(/^stockade_redis_memory_bytes\{/m);
  const zeroed = new Set(text.match(/(?<=^stockade_results_total\{shop=")[^"]*/gm));
  expect([zeroed.has('main'), zeroed.has('_others'), zeroed.has(MANY[0])]).toEqual([true, true, false]);
});

test('a sleeping shop wakes for a command, by each way in', async () => {
  await asleep('client', 'http', 'job');
  const client = await own(connect({ url: single.env.REDIS_URL, shop: 'client' }));
  expect(await client.send(newUser('ada'))).toMatchObject({ status: 'accepted' });
  expect((await callerOf(service, 'http').send('create-user', { userId: 'ada' })).status).toBe(200);
  await addJob('job', newUser('ada'));
  await until(() => hasUser('job', 'ada'));
  // Not by the round, which comes only every few seconds.
  expect(await redis.client('LIST')).toMatch(/name=stockade-watch .*flags=t /);
  const created = /^stockade_results_total.*type="create-user",status="accepted".* (\d+)$/gm;
  const total = [...(await metrics()).matchAll(created)].reduce((sum, [, count]) => sum + Number(count), 0);
  expect(total).toBeGreaterThanOrEqual(3);
});

test('it wakes for a deadline, a delayed job and a rejection that has aged, which nothing announces', async () => {
  await until(async () => !(await redis.exists(keysOf('due').prefix + 'index:deadlines')));
  await until(() => hasUser('later', 'ada'));
  await until(async () => !(await redis.exists(keysOf('rejected').rejections)));
});

test("each chore's alarm wakes the shop, whichever was set last", async () => {
  let wakings = 0;
  const alarms = new Alarms(() => wakings++);
  const chores = new Chores(await own(new Link(single.target, 'main')), () => undefined, alarms);
  for (const ms of [1, 86_400_000, 30, Infinity]) chores.repeat(`in ${ms}`, 60_000, async (_, alarm) => alarm.set(ms));
  await until(() => wakings === 2);
  chores.stop();
  expect(alarms.of('in 86400000').leftMs).toBeGreaterThan(86_000_000);
  alarms.clear();
});

test('it wakes for a new follower, for a hold that is lifted, and for a parked event that is retried', async () => {
  const receiver = await startReceiver();
  const takenFrom = (shop) => receiver.taken.filter((request) => request.shop === shop).length;
  await asleep('held', 'parked');
  await addWebhook('held', receiver.url);
  await liftHold(redis, keysOf('held'));

  const keys = keysOf('parked');
  const [{ cursor, type }] = (await callerOf(service, 'parked').call('events')).body.items;
  await addWebhook('parked', receiver.url);
  await until(() => takenFrom('held') && takenFrom('parked'));
  await asleep('parked');
  expect(await listFollowers(redis, keys)).toMatchObject([{ state: 'running', lag: 0 }]);

  const parked = `${keys.prefix}follower:webhook:crm`;
  await redis.zadd(`${parked}:parked`, 1, JSON.stringify({ cursor, type, lanes: ['user ada'] }));
  await redis.zadd(`${parked}:failures`, 1, JSON.stringify({ cursor, message: 'refused', at: '' }));
  await until(async () => /^stockade_follower_parked_events\{shop="parked".* 1$/m.test(await metrics()));
  expect(await releaseParked(redis, keys, 'webhook:crm', 'retry')).toBe(1);
  await until(() => takenFrom('parked') === 2);
});

test('a Redis that becomes unfit, a later format and a loss all show while the shops sleep', async () => {
  const problems = async () => (await call('/readyz')).body.problems ?? [];
  await asleep('format', 'lost');
  await redis.config('SET', 'maxmemory', 1);
  expect((await problems()).at(-1)).toMatch(/^and \d+ more$/);
  expect(await metrics()).toContain(`stockade_shop_stopped{shop="${MANY[5]}"} 1`);
  await redis.config('SET', 'maxmemory', 0, 'appendfsync', 'no');
  expect(await metrics()).toContain(`stockade_redis_up{shop="${MANY[5]}"} 0`);
  await redis.config('SET', 'appendfsync', 'always');
  await until(async () => (await problems()).length === 0);

  await redis.set(keysOf('format').format, 99);
  await redis.del(keysOf('lost').head);
  await until(() => redis.exists(keysOf('lost').loss));
  await until(async () => /^format: [^]*format 99[^]*,lost: .*lost commits/.test((await problems()).sort().join()));
});

test('a strict service that sleeps binds the others, and one that stops no longer counts as a worker', async () => {
  const { replicated, workers } = keysOf(MANY[3]);
  const terms = async () => (await redis.hvals(replicated)).map((json) => JSON.parse(json));
  const [{ atMs }] = await terms();
  await until(async () => (await terms()).some((it) => it.atMs > atMs && it.durability === 'strict'));
  expect(await service.stop()).toBe(0);
  expect(await redis.zcount(workers, Date.now() + 1, '+inf')).toBe(0);
});

test('where CLIENT TRACKING is refused, and the list too, a service polls the shops that it names', async () => {
  const keys = MANY.flatMap((shop) => [`~stockade:{${shop}}:*`, `~bull:stockade-{${shop}}*`]);
  await redis.acl('SETUSER', 'narrow', 'on', '>secret', ...keys, '&*', '+@all', '-client|tracking');
  await redis.del(MANY.map((shop) => `${keysOf(shop).prefix}delivery-home`));
  const narrow = await spawn({
    REDIS_URL: single.env.REDIS_URL.replace('//', '//narrow:secret@'),
    STOCKADE_SHOPS: MANY.join(),
  });
  await asleep(MANY[7]);
  await addJob(MANY[7], newUser('ada'));
  await until(() => hasUser(MANY[7], 'ada'));
  expect((await narrow.request('/readyz')).status).toBe(200);
  expect(narrow.output()).toContain('The list of shops cannot be read');
});
