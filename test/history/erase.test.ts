import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'bullmq';
import { z } from 'zod';
import { commands } from '../../src/contract/commands.js';
import { usersOf } from '../../src/contract/events.js';
import { isInvalid, parseCommand } from '../../src/contract/parse.js';
import { Engine } from '../../src/engine/engine.js';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { Erasure } from '../../src/rules/erasure/erasure.js';
import { afresh, changeFollower } from '../../src/store/followers.js';
import { runsOf } from '../../src/store/walk.js';
import {
  addWebhook,
  caughtUp,
  follow,
  mirroredEvents,
  mirroredOrders,
  reportOf,
  startReceiver,
  withPostgres,
} from '../delivery/support.js';
import { afterwards, own } from '../faults/rig.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, HOUR, line, listed, order, sale, times, user, wallet } from '../support/commerce.js';
import { startPostgres } from '../support/postgres.js';
import { openShop, until } from '../support/shop.js';
import { addReplica, startSingle } from '../support/topologies.js';
import { accept, audit, justNow, mixedTraffic, stockade, whileBusy } from '../upkeep/fixtures.js';

const erase = (shop, ...userIds) => eraseUsers(shop.target, shop.name, { userIds });
const expectSound = async (shop) => expect((await audit(shop)).problems).toEqual([]);
const idle = (shop) => until(async () => (await shop.queue.getJobCountByTypes('wait', 'active', 'delayed')) === 0);

/** Erased text has GONE in it, and what must stay has KEPT. */
const gone = (key) => ({ metadata: { [key]: `GONE-${key}` } });
const kept = (key) => ({ metadata: { [key]: `KEPT-${key}` } });
const marksIn = (value, mark) => [...new Set(JSON.stringify(value).match(new RegExp(`${mark}-\\w+`, 'g')))].sort();

const LIFE = [
  { ...user('ada', 10_000), name: 'GONE-name', ...gone('signup') },
  { ...user('bob', 10_000), name: 'KEPT-name', ...kept('signup') },
  { type: 'update-user', userId: 'ada', name: 'GONE-renamed' },
  sale('gpu', { stock: 1_000, ...wallet(1), ...kept('sale') }),
  { type: 'create-asset', assetId: 'gem', metadata: { userId: 'ada', orderId: 'bobs' } },
  order('ada', line('gpu'), { id: 'paid', ...gone('paid') }),
  order('ada', line('gpu'), { id: 'held', holdMs: HOUR, ...gone('held') }),
  { type: 'extend-hold', orderId: 'held', holdMs: 2 * HOUR, metadata: { held: 'GONE-over' } },
  { type: 'confirm-order', orderId: 'held', ...gone('confirm') },
  order('ada', line('gpu'), { id: 'open', holdMs: HOUR, ...gone('open') }),
  { type: 'transfer', fromId: 'bob', toId: 'ada', amount: 1, ...gone('gift') },
  { type: 'grant-item', userId: 'ada', itemId: 'axe' },
  { type: 'list-item', sellerId: 'ada', itemId: 'axe', price: 5, ...gone('listing') },
  { type: 'purchase-cheapest', buyerId: 'bob', itemId: 'axe', maxPrice: 5, ...gone('bought') },
  { type: 'place-offer', id: 'bid', userId: 'ada', side: 'buy', assetId: 'gem', quantity: 1, price: 1, ...gone('bid') },
  { type: 'cancel-offer', offerId: 'bid', ...gone('unbid') },
  order('bob', line('gpu'), { id: 'bobs', holdMs: HOUR, ...kept('bobs') }),
  {
    type: 'transaction',
    ...gone('deal'),
    commands: [
      { type: 'confirm-order', orderId: 'bobs', ...gone('step') },
      { type: 'update-sale', saleId: 'gpu', paused: false },
      order('bob', line('gpu'), { orderId: 'beside' }),
      { type: 'deposit', userId: 'ada', amount: 1 },
    ],
  },
  { type: 'refund-order', orderId: 'bobs', restock: true, ...kept('refund') },
  order('bob', line('gpu', 2), { id: 'shared', ...kept('shared') }),
  { type: 'transfer-order', id: 'split', orderId: 'shared', toId: 'ada', lines: [line('gpu')], ...gone('split') },
  { type: 'refund-order', orderId: 'shared', restock: true },
  // Rejected, so only their jobs have the text.
  { type: 'withdraw', userId: 'ada', amount: 1e9, ...gone('refused') },
  { type: 'cancel-order', orderId: 'paid', ...gone('late') },
  { type: 'cancel-offer', offerId: 'bid', ...gone('twice') },
  ...times(40, (i) => order(i % 2 ? 'ada' : 'bob', line('gpu'), i % 2 ? gone('rush') : kept('rush'))),
].map((command, i) => ({ id: `c-${i}`, ...command }));

async function live(shop) {
  const results = [];
  for (const command of LIFE.slice(0, -40)) results.push(await shop.client.send(command));
  results.push(...(await shop.client.sendBatch(LIFE.slice(-40))));
  expect(results.filter(({ status }) => status !== 'accepted')).toHaveLength(3);
  return results;
}

/** A Redis whose files can be searched, since it compresses nothing. */
async function searchableShop(options?) {
  const server = await own(startThrowawayRedis({ rdbcompression: 'no' }));
  const shop = await own(openShop({ url: server.url, ...options }));
  const textOf = async (...paths) => (await Promise.all(paths.map((path) => readFile(path, 'latin1')))).join();
  const dump = () => shop.redis.save().then(() => textOf(join(server.dir, 'dump.rdb')));
  const folder = join(server.dir, 'appendonlydir');
  const aof = async () => textOf(...(await readdir(folder)).map((name) => join(folder, name)));
  return { shop, dump, aof };
}

test("nothing of a user's text stays in Redis, and everything else does", async () => {
  const { shop, dump } = await searchableShop();
  const results = await live(shop);
  await shop.queue.addBulk([
    { name: 'deposit', data: { id: 'plain', userId: 'ada', amount: 1, ...gone('plain') } },
    { name: 'deposit', data: { id: 'invalid', userId: 'ada', amount: 1, note: 'GONE-field' } },
    { name: 'batch', data: { commands: { userId: 'ada', ...gone('malformed') } } },
  ]);
  await idle(shop);
  const events = await allEvents(shop.client);
  const [before, ada] = [await dump(), await shop.client.user('ada')];
  expect(marksIn(before, 'GONE').length).toBeGreaterThan(20);

  const report = await erase(shop, 'ada', 'nobody');
  expect(report).toMatchObject({
    users: 2,
    unknownUsers: ['nobody'],
    names: 1,
    sales: 1,
    jobsLeft: [],
    aof: 'rewritten',
  });
  expect(marksIn(await dump(), 'GONE')).toEqual([]);

  const after = await allEvents(shop.client);
  const bare = (list) => JSON.stringify(list, (key, value) => (['name', 'metadata'].includes(key) ? undefined : value));
  expect(bare(after.slice(0, -2))).toBe(bare(events));
  expect(after.slice(-2)).toMatchObject(['ada', 'nobody'].map((userId) => ({ type: 'user.erased', userId })));
  expect(marksIn(after, 'KEPT')).toEqual(marksIn(events, 'KEPT'));
  expect((await shop.client.order('bobs')).metadata).toEqual({ bobs: 'KEPT-bobs', refund: 'KEPT-refund' });
  expect((await shop.client.order('shared')).metadata).toEqual({ shared: 'KEPT-shared' });
  expect((await shop.client.sale('gpu')).metadata).toEqual({ sale: 'KEPT-sale' });
  expect(await shop.client.user('ada')).toEqual({ ...ada, name: '' });
  await expectSound(shop);

  expect(await erase(shop, 'ada')).toMatchObject({ names: 0, orders: 0, sales: 0, events: 0, jobs: 0 });
  expect(await shop.client.sendBatch(LIFE)).toEqual(results.map((result) => ({ ...result, replayed: true })));
  expect(await shop.client.send({ ...LIFE[5], metadata: undefined })).toMatchObject({ reason: 'id_conflict' });
  await accept(shop, [{ type: 'cancel-order', orderId: 'open' }]);
  expect(marksIn(await allEvents(shop.client), 'GONE')).toEqual([]);
});

test('no result can hold a name or metadata, so neither can a return value or the queue’s events', () => {
  for (const { accepted, rejected, reasons } of Object.values(commands)) {
    for (const schema of [accepted, rejected, ...reasons.map(({ facts }) => facts)]) {
      expect(JSON.stringify(z.toJSONSchema(schema, { unrepresentable: 'any' }))).not.toMatch(/"(name|metadata)":/);
    }
  }
});

test('what outlived its events is erased, and so is what a killed prune left of them', async () => {
  const { shop, dump } = await searchableShop();
  await accept(shop, LIFE.slice(0, 10));
  await idle(shop);
  const before = await justNow(shop);
  await accept(shop, [{ type: 'deposit', userId: 'bob', amount: 1 }]);
  await pruneShop(shop.target, shop.name, { before, unfulfilled: true });
  expect(await erase(shop, 'ada')).toMatchObject({ orders: 1, events: 0 });
  expect(marksIn(await dump(), 'GONE')).toEqual([]);

  await accept(shop, [{ type: 'deposit', userId: 'ada', amount: 1, ...gone('marked') }]);
  await shop.redis.set(shop.keys.prunedTo, (await shop.client.events({ cursor: 'now' })).cursor);
  await erase(shop, 'ada');
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  await expectSound(shop);
});

test("after a prune it still finds the text on a sale, on others' orders and in others' jobs", async () => {
  const { shop, dump } = await searchableShop();
  await live(shop);
  await accept(shop, [
    {
      type: 'transaction',
      ...gone('bundle'),
      commands: [
        order('bob', line('gpu'), { orderId: 'open-too', holdMs: HOUR }),
        { type: 'deposit', userId: 'ada', amount: 1 },
      ],
    },
  ]);
  await idle(shop);
  const before = await justNow(shop);
  await accept(shop, [
    { type: 'refund-order', orderId: 'beside', restock: true, ...kept('after') },
    { type: 'update-sale', saleId: 'gpu', paused: false },
  ]);
  await pruneShop(shop.target, shop.name, { before, unfulfilled: true });
  expect(marksIn(await dump(), 'GONE')).toEqual(expect.arrayContaining(['GONE-bought', 'GONE-bundle', 'GONE-deal']));
  const mentions = await shop.redis.hgetall(shop.keys.mentions);
  expect(
    Object.keys(mentions)
      .filter((key) => key.startsWith('ada'))
      .sort(),
  ).toEqual(['orderId:beside', 'orderId:open-too', 'saleId:gpu'].map((holder) => `ada\t${holder}`));
  expect(marksIn(mentions, 'GONE')).toEqual([]);
  await expectSound(shop);

  expect(await erase(shop, 'ada')).toMatchObject({ orders: 3, sales: 1, events: 2 });
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect((await shop.client.order('beside')).metadata).toEqual({ after: 'KEPT-after' });
  expect((await shop.client.sale('gpu')).metadata).toEqual({ sale: 'KEPT-sale' });
  expect((await shop.redis.hkeys(shop.keys.mentions)).filter((key) => key.startsWith('ada'))).toEqual([]);
  await expectSound(shop);
});

test('it reaches the pruned orders whose events a follower holds back', async () => {
  const { shop, dump } = await searchableShop();
  const follower = { cursor: '0', target: 'somewhere', settings: '{}', ...afresh() };
  await changeFollower(shop.redis, shop.keys, 'webhook:slow', undefined, follower);
  await live(shop);
  await idle(shop);
  const events = await allEvents(shop.client);
  expect(await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true })).toMatchObject({
    events: 0,
    orders: 46,
  });
  await erase(shop, 'ada');
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect(marksIn(await allEvents(shop.client), 'KEPT')).toEqual(marksIn(events, 'KEPT'));
  await expectSound(shop);
});

test("an order that was given to the user loses all its metadata, and its giver's earlier events keep theirs", async () => {
  const shop = await own(openShop());
  await accept(shop, [
    ...LIFE.slice(0, 4),
    order('bob', line('gpu'), { id: 'gift', holdMs: HOUR, metadata: { cart: 'KEPT-cart', note: 'KEPT-first' } }),
    { type: 'confirm-order', orderId: 'gift', metadata: { note: 'KEPT-second' } },
  ]);
  const earlier = (await allEvents(shop.client)).slice(-2);
  await accept(shop, [{ type: 'transfer-order', orderId: 'gift', toId: 'ada', ...gone('note') }]);

  expect(await erase(shop, 'ada')).toMatchObject({ orders: 1, events: 3 });
  const [held, confirmed, transferred] = (await allEvents(shop.client)).slice(-4);
  expect([held, confirmed]).toEqual(earlier);
  expect(JSON.stringify([transferred, await shop.client.order('gift')])).not.toContain('metadata');
  await expectSound(shop);
});

test('a job that waits or has failed loses the text, gets its result, and is replayed for the original', async () => {
  const { shop, dump } = await searchableShop();
  await accept(shop, LIFE.slice(0, 4));
  await shop.workers.pop().close();
  const [failed, ...waiting] = [
    { type: 'deposit', id: 'failed', userId: 'ada', amount: 1, ...gone('failed') },
    { ...user(7), id: 'seven', name: 'GONE-seven' },
    order('ada', line('gpu'), { id: 'hold', holdMs: HOUR, ...gone('hold') }),
    { type: 'confirm-order', id: 'confirm', orderId: 'hold', ...gone('confirm') },
  ];
  const job = await shop.queue.add(failed.type, failed);
  const failing = new Worker(shop.queue.name, () => Promise.reject(new Error('Damaged')), { connection: shop.target });
  await until(() => job.isFailed());
  await failing.close();
  for (const command of waiting) await shop.queue.add(command.type, command);
  await shop.queue.add('deposit', { id: 'long', userId: 'ada', amount: 1, metadata: { a: 'GONE-long'.repeat(200) } });
  const packed = shop.client.sendBatch(LIFE.slice(-40));
  await until(async () => (await shop.queue.getJobCountByTypes('wait')) === 5);

  await erase(shop, 'ada', '7');
  await job.retry();
  shop.addWorker();
  expect((await packed).filter(({ status }) => status !== 'accepted')).toEqual([]);
  await idle(shop);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect((await shop.client.order(LIFE.at(-2).id)).metadata).toEqual({ rush: 'KEPT-rush' });
  expect(await shop.client.result('long')).toBeNull();
  for (const result of await shop.client.sendBatch([failed, ...waiting, ...LIFE.slice(-40)])) {
    expect(result).toMatchObject({ status: 'accepted', replayed: true });
  }
  expect(await shop.client.send({ ...failed, ...gone('other') })).toMatchObject({ reason: 'id_conflict' });
});

const buyCheapest = (id, itemId, more) => ({
  type: 'purchase-cheapest',
  id,
  buyerId: 'bob',
  itemId,
  maxPrice: 5,
  ...more,
});
const offer = (userId, side, more?) => ({
  type: 'place-offer',
  userId,
  side,
  assetId: 'gem',
  quantity: 1,
  price: 1,
  ...more,
});

test('one run is enough for jobs that only their outcome will tie to the user, with no worker to decide them', async () => {
  const { shop, dump } = await searchableShop();
  await accept(shop, [
    ...LIFE.slice(0, 5),
    user('cy'),
    { type: 'deposit', userId: 'ada', assetId: 'gem', amount: 1 },
    offer('ada', 'sell'),
    ...listed('ada', 'axe', 5),
    ...listed('cy', 'hat', 5),
    { type: 'grant-item', userId: 'ada', itemId: 'bow' },
    { type: 'grant-item', userId: 'ada', itemId: 'elm', kind: 'staff' },
    order('ada', line('gpu', 2), { id: 'pair' }),
  ]);
  await shop.workers.pop().close();
  const jobs = [
    buyCheapest('axe', 'axe', gone('axe')),
    { type: 'transaction', id: 'gem', commands: [offer('bob', 'buy', gone('gem'))] },
    { type: 'list-item', id: 'list', sellerId: 'ada', itemId: 'bow', price: 5 },
    buyCheapest('bow', 'bow', gone('bow')),
    { type: 'list-item', id: 'list-staff', sellerId: 'ada', itemId: 'elm', price: 0 },
    buyCheapest('staff', undefined, { kind: 'staff', ...gone('staff') }),
    { type: 'transfer-order', id: 'half', orderId: 'pair', toId: 'bob', lines: [line('gpu')] },
    { type: 'refund-order', id: 'back', orderId: 'half', restock: true, ...gone('refund') },
    buyCheapest('hat', 'hat', kept('hat')),
  ];
  for (const command of jobs) await shop.queue.add(command.type, command);

  await erase(shop, 'ada');
  shop.addWorker();
  await idle(shop);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect(marksIn(await allEvents(shop.client), 'KEPT')).toContain('KEPT-hat');
  for (const result of await shop.client.sendBatch(jobs))
    expect(result).toMatchObject({ status: 'accepted', replayed: true });
});

test('where workers run, it waits for the outcome of such jobs, and spares those that reach someone else', async () => {
  const { shop, dump } = await searchableShop();
  await accept(shop, [...LIFE.slice(0, 2), user('cy'), ...listed('ada', 'axe', 5), ...listed('cy', 'axe', 4)]);
  await accept(shop, [
    { type: 'grant-item', userId: 'ada', itemId: 'elm', kind: 'staff' },
    { type: 'list-item', sellerId: 'ada', itemId: 'elm', price: 0 },
  ]);
  await idle(shop);
  await until(() => shop.redis.exists(shop.keys.workers));
  const commands = [
    buyCheapest('first', 'axe', kept('first')),
    buyCheapest('second', 'axe', { buyerId: 'dee', ...gone('second') }),
    buyCheapest('third', undefined, { kind: 'staff', ...gone('third') }),
  ];
  await accept(shop, [user('dee', 5)]);
  await shop.queue.add('batch', { commands }, { delay: 1_000 });

  await erase(shop, 'ada');
  await idle(shop);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect(marksIn(await allEvents(shop.client), 'KEPT')).toContain('KEPT-first');
});

test('it waits for a worker that holds the job, and erases what that decides', async () => {
  const { shop, dump } = await searchableShop();
  await accept(shop, LIFE.slice(0, 4));
  const { engine } = shop.workers[0];
  const run = engine.run.bind(engine);
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  engine.run = (...args) => gate.then(() => run(...args));
  const job = await shop.queue.add('place-order', LIFE[5]);
  await until(() => job.isActive());

  const erasing = erase(shop, 'ada');
  await until(async () => !(await shop.queue.getJob(job.id)).data.metadata);
  await Promise.race([erasing, sleep(300)]);
  open();
  await erasing;
  await idle(shop);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
});

test.each(['script', 'watch'])(
  'on a busy %s shop, two at once both hold, and a follower misses nothing',
  async (strategy) => {
    const shop = await own(openShop({ strategies: [strategy] }));
    await live(shop);
    const followed = [];
    const readOn = async () => followed.push(...(await allEvents(shop.client, followed.at(-1)?.cursor)));
    await whileBusy(shop, mixedTraffic(5), async () => {
      let done = false;
      const erasing = Promise.all([erase(shop, 'ada'), erase(shop, 'bob')]).finally(() => (done = true));
      while (!done) await readOn();
      await erasing;
    });
    await shop.workers[0].close();
    await readOn();
    const events = await allEvents(shop.client);
    expect(followed.map(({ cursor }) => cursor)).toEqual(events.map(({ cursor }) => cursor));
    expect([marksIn(events, 'GONE'), marksIn(events, 'KEPT')]).toEqual([[], ['KEPT-sale']]);
    await expectSound(shop);
  },
);

test.each([false, true])('whatever the commands, it takes just what the rule says (pruned: %s)', async (isPruned) => {
  const shop = await own(openBareShop());
  const traffic = mixedTraffic(3);
  let count = 0;
  const tagged = (command) => ({ ...command, metadata: { [`key${count % 3}`]: `text ${count++}` } });
  const send = (size) =>
    shop.run(
      traffic(size)
        .map(tagged)
        .filter((it) => !isInvalid(parseCommand(it))),
    );
  await send(1_500);
  const before = await justNow(shop);
  await send(700);
  // Chance seldom has someone who is erased hold an order that another paid for.
  const gift = [
    { type: 'create-sale', saleId: 'heirloom', stock: 1 },
    { type: 'place-order', orderId: 'heirloom', userId: 'aunt', lines: [{ saleId: 'heirloom', quantity: 1 }] },
    { type: 'transfer-order', orderId: 'heirloom', toId: 'heir' },
    { type: 'fulfil-order', orderId: 'heirloom' },
  ];
  await shop.given(gift.map(tagged));
  const events = await allEvents(shop.client);
  const userIds = [...new Set(events.flatMap(usersOf))].filter(
    (it, i) => it === 'heir' || (i % 5 === 1 && it !== 'aunt'),
  );
  const erasure = new Erasure(new Set(userIds));
  for (const ofCommand of runsOf(events, (one, other) => one.commandId === other.commandId)) erasure.see(ofCommand);
  expect(erasure.ordersOfOthers().size).toBeGreaterThan(0);

  if (isPruned) await pruneShop(shop.target, shop.name, { before, unfulfilled: true });
  await eraseUsers(shop.target, shop.name, { userIds, rewriteAof: false });
  const after = (await allEvents(shop.client)).slice(0, -userIds.length);
  const expected = events.slice(-after.length).map((event) => ({
    ...erasure.eraseFacts(event, event.type, event.commandId, parseInt(event.cursor)),
    metadata: erasure.commands.has(event.commandId) ? undefined : event.metadata,
  }));
  after.forEach((event, i) => expect(event).toEqual(expected[i]));
  for (const [orderId, last] of new Map(
    events.flatMap(({ order, remainder }) => [order, remainder].flatMap((it) => (it ? [[it.orderId, it]] : []))),
  )) {
    const now = await shop.client.order(orderId);
    if (now) expect(now.metadata).toEqual(erasure.kept(last));
  }
  await expectSound(shop);
});

test('beside a prune, it leaves nothing behind', async () => {
  const { shop, dump } = await searchableShop();
  await live(shop);
  await idle(shop);
  await Promise.all([
    pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true }),
    erase(shop, 'ada'),
  ]);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  await expectSound(shop);
});

test('runs that are each cut off after one change end as one run does', async () => {
  const { shop, dump } = await searchableShop();
  for (const command of LIFE.slice(0, -38)) await shop.client.send(command);
  await idle(shop);
  await shop.workers.pop().close();
  const events = await allEvents(shop.client);
  const { run } = Engine.prototype;
  afterwards(() => (Engine.prototype.run = run));
  Engine.prototype.run = async function (steps) {
    const outcomes = [];
    for (const step of steps) {
      const [outcome] = await run.call(this, [step]);
      if (outcome === true || outcome?.length > 0) throw new Error('Cut off');
      outcomes.push(outcome);
    }
    return outcomes;
  };

  let runs = 0;
  for (; (await shop.client.events({ userId: 'ada', newestFirst: true })).items[0].type !== 'user.erased'; runs++) {
    await expect(erase(shop, 'ada')).rejects.toThrow('Cut off');
  }
  expect(runs).toBeGreaterThan(20);
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
  expect(marksIn(await allEvents(shop.client), 'KEPT')).toEqual(marksIn(events, 'KEPT'));
  await expectSound(shop);
});

test('a run that is cut off leaves a sound shop, and the next one finishes, also past maxmemory', async () => {
  const { shop, dump } = await searchableShop();
  await live(shop);
  for (const stopAt of ['Reading', 'Erasing events']) {
    const onProgress = (stage) => {
      if (stage === stopAt) throw new Error('Cut off');
    };
    await expect(eraseUsers(shop.target, shop.name, { userIds: ['ada'], onProgress })).rejects.toThrow(
      'safe to run again',
    );
    await expectSound(shop);
  }
  await shop.redis.config('SET', 'maxmemory', 1);
  await erase(shop, 'ada');
  expect(marksIn(await dump(), 'GONE')).toEqual([]);
});

test('nobody is announced as erased until the replica has the changes', async () => {
  const { env, nodes } = await own(startSingle());
  const replica = await own(addReplica(nodes[0]));
  const shop = await own(openShop({ url: env.REDIS_URL }));
  await accept(shop, LIFE.slice(0, 1));
  const onProgress = (stage) => stage === 'Erasing events' && replica.freeze();
  await expect(eraseUsers(shop.target, shop.name, { userIds: ['ada'], onProgress })).rejects.toThrow(
    /safe to run again.*replica/,
  );
  replica.thaw();
  expect(await allEvents(shop.client)).toMatchObject([{ type: 'user.created', name: '' }]);
});

test('the command takes users from a file, refuses a doubtful one whole, and rewrites the append-only file', async () => {
  const { shop, aof } = await searchableShop();
  await live(shop);
  const folder = await mkdtemp(join(tmpdir(), 'erase-'));
  afterwards(() => rm(folder, { recursive: true }));
  const file = join(folder, 'users.csv');

  await writeFile(file, 'userId\nada\n1.2E+15\n');
  const [refused, nobody] = await Promise.all([stockade(shop, 'erase', '--file', file), stockade(shop, 'erase')]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('users.csv:3: userId looks changed') });
  expect(nobody).toMatchObject({ code: 2, stderr: expect.stringContaining('--user or --file') });
  expect((await shop.client.user('ada')).name).toBe('GONE-renamed');

  await writeFile(file, '\ufeffAsked on;Customer ID\r\n2030-01-31;ada\r\n');
  const report = await reportOf(shop, 'erase', '--user', 'cy', '--user', 'dee', '--file', file);
  expect(report).toMatchObject({ users: 3, unknownUsers: ['cy', 'dee'], names: 1, mirror: 'none', aof: 'rewritten' });
  expect([marksIn(await aof(), 'GONE'), marksIn(await aof(), 'KEPT').length]).toEqual([[], 7]);
});

test("the command rewrites each replica's file too, and exits with 1 while a server keeps the text", async () => {
  const { env, nodes } = await own(startSingle());
  const replica = await own(addReplica(nodes[0]));
  const shop = await own(openShop({ url: env.REDIS_URL }));
  await accept(shop, LIFE.slice(0, 1));
  const folder = join(replica.dir, 'appendonlydir');
  const aof = async () =>
    (await Promise.all((await readdir(folder)).map((name) => readFile(join(folder, name), 'latin1')))).join();

  await replica.call('ACL', 'SETUSER', 'default', '-bgrewriteaof');
  const denied = await stockade(shop, 'erase', '--user', 'ada');
  expect(await aof()).toContain('GONE-name');
  expect(denied).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`the replica at ${replica.address}: NOPERM`),
  });
  expect(await reportOf(shop, 'erase', '--user', 'ada', '--no-rewrite-aof')).toMatchObject({ aof: 'kept' });

  await replica.call('ACL', 'SETUSER', 'default', '+bgrewriteaof');
  expect(await reportOf(shop, 'erase', '--user', 'ada')).toMatchObject({ aof: 'rewritten', serversLeft: [] });
  expect(await aof()).not.toContain('GONE');
});

test('once it has ended, no webhook sends the text from its memory', async () => {
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  const [shop, receiver] = await Promise.all([own(openShop()), startReceiver(() => gate)]);
  await addWebhook(shop, 'crm', receiver.url);
  await accept(shop, [user('ada'), LIFE[2]]);
  follow(shop);
  await until(() => receiver.requests.length > 0);
  await erase(shop, 'ada');
  open(200);
  await caughtUp(shop);
  expect(marksIn(receiver.events(), 'GONE')).toEqual([]);
});

withPostgres(test)('the mirror ends as Redis does, also if it was not running at the time', async () => {
  const postgres = await own(startPostgres());
  const shop = await own(openShop());
  const mirror = follow(shop, postgres.url);
  await live(shop);
  await caughtUp(shop);
  await mirror.close();
  await erase(shop, 'ada');

  follow(shop, postgres.url);
  await caughtUp(shop);
  expect(await mirroredEvents(postgres, shop)).toEqual(await allEvents(shop.client));
  for (const [orderId, view] of await mirroredOrders(postgres, shop))
    expect(view.metadata).toEqual((await shop.client.order(orderId)).metadata);
  expect(await erase(shop, 'bob')).toMatchObject({ mirror: 'erased' });
  expect(marksIn(await mirroredEvents(postgres, shop), 'KEPT')).toEqual(['KEPT-sale']);
});

test('reaches what amending, updating and fulfilling gave an order, and leaves its payment', async () => {
  const shop = await own(openShop());
  const payment = { ref: 'ch_1', amount: 15 };
  await accept(shop, [
    sale('gig', { stock: 9, price: 5, payment: 'external' }),
    order('ada', line('gig'), { id: 'o', holdMs: HOUR }),
    { type: 'amend-order', orderId: 'o', lines: [line('gig', 3)], ...gone('amend') },
    { type: 'confirm-order', id: 'pay', orderId: 'o', payment, ...gone('pay') },
    { type: 'update-order', orderId: 'o', ...gone('update') },
    { type: 'fulfil-order', orderId: 'o', ...gone('fulfil') },
    { type: 'fulfil-order', orderId: 'o', undo: true, ...gone('undo') },
    { type: 'refund-order', orderId: 'o', restock: true, lines: [line('gig')] },
  ]);
  const shown = async () => [await shop.client.order('o'), await allEvents(shop.client)];
  expect(marksIn(await shown(), 'GONE')).toHaveLength(5);
  const { version } = await shop.client.order('o');
  await idle(shop);
  await erase(shop, 'ada');

  const [after, events] = await shown();
  expect(marksIn([after, events], 'GONE')).toEqual([]);
  expect(after).toMatchObject({ payment, version });
  expect(events.at(-2)).toMatchObject({ order: { payment }, payment: { ref: 'ch_1', amount: 5 } });
  expect((await shop.client.orders({ paymentRef: 'ch_1' })).items).toEqual([after]);
  expect(await shop.send('refund-order', { orderId: 'o', restock: true })).toMatchObject({ payment: { amount: 10 } });
  await expectSound(shop);
});
