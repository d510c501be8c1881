import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { seeded } from '../support/random.js';
import { allEvents, order, line, sale, times } from '../support/commerce.js';
import { until } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';
import { EVEN } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';
import { readOn } from './answers.js';
import {
  converterOf,
  expectAnswersAsReleased,
  expectJobsDecidedOnce,
  expectSound,
  fixture,
  oldShop,
} from './old-shop.js';

const OWN_KEYS =
  /^(table:|index:|users:|inventory:|follower|(market|format|revision|head|pruned-to|api-keys|queue-prefix|converter|admission|replicated)$)/;

async function publicKeysOf({ redis, keys }) {
  const each = async (prefix, read) =>
    Promise.all((await redis.keys(`${prefix}*`)).sort().map(async (key) => [key, await read(key)]));
  return [
    await each(keys.user, (key) => redis.hgetall(key)),
    await each(keys.inventory, async (key) => (await redis.smembers(key)).sort()),
    await redis.zrange(keys.market, 0, -1, 'WITHSCORES'),
  ];
}

async function expectReplaysAsReleased(shop, replays) {
  const results = await shop.run(replays.map(({ command }) => command));
  replays.forEach(({ result }, i) => expect(results[i]).toEqual(result));
}

describe.each([
  ['of format 2', 'format-2.json.gz'],
  ['of format 1 that was half raised to 2', 'raised.json.gz'],
])('a shop %s', (_, file) => {
  const stored = fixture(file);
  const { answers } = stored;

  async function converted() {
    const shop = await oldShop(stored);
    await converterOf(shop).run();
    return shop;
  }

  test('gives the same answers, replays and public keys once converted, and keeps no old key', async () => {
    const shop = await oldShop(stored);
    const { redis, keys, client } = shop;
    await expect(client.user('till')).rejects.toThrow('still stored in format 2');
    const before = await publicKeysOf(shop);
    await converterOf(shop).run();

    expect(await publicKeysOf(shop)).toEqual(before);
    await expectAnswersAsReleased(shop, stored);
    for (const { read, query, rest } of stored.cursors) {
      const reading = readOn(client, read, query);
      // A sale's orders are numbered anew.
      if (read === 'orders' && query.saleId && !query.state)
        await expect(reading).rejects.toMatchObject({ code: 'invalid' });
      else expect([read, query, await reading]).toEqual([read, query, rest]);
    }
    const names = (await redis.keys(`${keys.prefix}*`)).map((key) => key.slice(keys.prefix.length));
    expect(names.filter((name) => !OWN_KEYS.test(name) || name === 'table:conversion')).toEqual([]);
    await expectReplaysAsReleased(shop, stored.replays);
  });

  test('lists the users who have wallets', async () => {
    const { redis, keys, client } = await converted();
    const ids = (await redis.keys(`${keys.user}*`)).map((key) => key.slice(keys.user.length));
    const { items } = await client.users({ limit: 1_000 });
    expect(ids.length).toBeGreaterThan(1);
    expect(items.map(({ userId }) => userId).sort()).toEqual(ids.sort());
  });

  test('loses nothing to a converter that dies after each commit', async () => {
    const shop = await oldShop(stored);
    let deaths = 0;
    for (let isDone = false; !isDone; deaths++) {
      await shop.redis.del(`${shop.keys.prefix}converter`);
      const head = await shop.redis.get(shop.keys.head);
      const converter = converterOf(shop);
      // The first says where it resumes.
      converter.once('progress', () => converter.once('progress', () => converter.close()));
      isDone = await converter.run().then(
        () => true,
        () => false,
      );
      expect(await shop.redis.get(shop.keys.head)).not.toBe(head);
    }
    expect(deaths).toBeGreaterThan(60);
    await expectAnswersAsReleased(shop, stored);
  }, 120_000);

  test('is converted once by two converters that each think they have the lease', async () => {
    const shop = await oldShop(stored);
    const converters = times(2, () => converterOf(shop));
    for (const converter of converters) converter.holdLease = async () => undefined;
    await Promise.all(converters.map((converter) => converter.run()));
    await expectAnswersAsReleased(shop, stored);
  });

  test('has its jobs decided and its tasks finished by a worker, as the release would have', async () => {
    const shop = await oldShop(stored);
    shop.addWorker();
    await until(() => shop.client.user('till').catch(() => null));
    await expectJobsDecidedOnce(shop, stored.queued, answers['user till'].funds);
    await until(async () => !(await shop.redis.exists(shop.keys.tasks)));
    for (const [orderId, state] of Object.entries(stored.afterTasks)) {
      const now = await shop.client.order(orderId);
      // A hold from before the fixture was saved has run out since, and its unit has gone to the next in line.
      if (!/^task:(drawn|restocked):/.test(orderId)) expect(now).toMatchObject({ orderId, state });
      else if (state === 'held') expect(now.state).not.toBe('waiting');
    }
    expect((await shop.client.user('hoarder')).listings).toEqual([]);
    const sameAsErased = {
      id: 'job-erased',
      type: 'deposit',
      userId: 'till',
      amount: 1,
      metadata: { note: 'personal' },
    };
    expect(await shop.client.send(sameAsErased)).toMatchObject({ status: 'accepted', replayed: true });
    await expectSound(shop);
  });

  test('goes on with its limits and codes, and keeps its events and replays through new commands', async () => {
    const shop = await converted();
    const results = await shop.run([
      ...['limited-0', 'limited-39'].map((saleId) => order('regular', line(saleId))),
      order('regular', line('gaps', 2)),
      { type: 'add-codes', saleId: 'gaps', codes: ['code-0'] },
    ]);
    expect(results).toMatchObject([
      { reason: 'limit_reached' },
      { reason: 'limit_reached' },
      { codes: ['code-4', 'code-5'] },
      { reason: 'duplicate_code' },
    ]);

    const placed = stored.replays.filter(
      ({ command, result }) => command.type === 'place-order' && result.reason === 'id_pruned',
    );
    const takenIds = placed.map(({ command }) => command.orderId ?? command.id);
    const again = await shop.run(takenIds.map((orderId) => order('regular', line('gaps'), { orderId })));
    expect(again.map(({ reason }) => reason)).toEqual(takenIds.map(() => 'order_exists'));

    const workload = new Workload(seeded('after a conversion'), EVEN);
    workload.sent.push(...stored.commands);
    const firsts = stored.replays.filter(({ result }) => result.replayed);
    for (const { command, result } of firsts) workload.learn(command, { ...result, replayed: false });
    await shop.run(times(1_000, () => workload.next()));
    const changes = Object.keys(answers)
      .filter((read) => read.startsWith('order '))
      .flatMap((read) => {
        const { orderId, lines } = answers[read];
        const metadata = { later: 'yes' };
        return [
          { type: 'confirm-order', orderId, metadata },
          { type: 'update-order', orderId, metadata: { note: 'Seen' } },
          { type: 'transfer-order', orderId, toId: 'heir', metadata },
          { type: 'fulfil-order', orderId, lines: [line(lines[0].saleId)] },
          { type: 'refund-order', orderId, restock: true, lines: [line(lines[0].saleId)] },
        ];
      });
    await shop.run(changes);

    const events = answers['events {}'];
    expect((await allEvents(shop.client)).slice(0, events.length)).toEqual(events);
    await expectReplaysAsReleased(shop, firsts);
    await expectSound(shop);
  });

  test('has its waiting orders move up, and then be amended, paid, fulfilled and partly refunded', async () => {
    const shop = await converted();
    const { client } = shop;
    await shop.given([{ type: 'draw-raffle', saleId: 'undrawn', seed: 'a seed for the draw' }]);
    const { items: list } = await client.orders({ saleId: 'undrawn', state: 'waiting' });
    expect(list.map(({ position, version }) => [position, version])).toEqual(times(4, (i) => [i + 1, 1]));
    const { orderId } = list.at(-1);
    await shop.given([{ type: 'cancel-order', orderId: list[0].orderId, ifVersion: 1 }]);
    expect(await client.order(orderId)).toMatchObject({ position: 3 });

    const results = await shop.given([
      { type: 'adjust-stock', saleId: 'undrawn', delta: 3 },
      sale('poster', { stock: 9, price: 7, payment: 'external' }),
      { type: 'amend-order', orderId, lines: [line('undrawn'), line('poster', 2)], ifVersion: 2 },
      { type: 'confirm-order', orderId, payment: { ref: 'ch', amount: 14 } },
      { type: 'fulfil-order', orderId },
      { type: 'refund-order', orderId, restock: true, lines: [line('poster')] },
    ]);
    expect(results.at(-1)).toMatchObject({ version: 6, payment: { ref: 'ch', amount: 7 } });
    expect(await client.result(orderId)).toEqual(answers[`result ${orderId}`]);
    await expectSound(shop);
  });

  test('seats a pair side by side in a new row of a hall whose old seats have no neighbours', async () => {
    const shop = await converted();
    const pair = order('couple', { ...line('seated', 2), together: true });
    const results = await shop.run([
      { type: 'confirm-order', orderId: 'served', revive: true },
      { type: 'refund-order', orderId: 'served', restock: true },
      pair,
      { type: 'add-seats', quotaId: 'row', row: 'B', seats: ['B1', 'B2'] },
      pair,
      order('single', line('seated')),
    ]);
    expect(results.slice(2)).toMatchObject([
      { reason: 'not_together', longest: 1 },
      { available: 4 },
      { seats: ['B1', 'B2'] },
      { seats: ['A1'] },
    ]);
    await expectSound(shop);
  });

  test('can be erased and pruned', async () => {
    const shop = await converted();
    const { target, name, redis, queue, client } = shop;
    await queue.obliterate({ force: true });
    await redis.del(`${shop.keys.prefix}followers`);
    const { userId } = Object.values(answers).find((it) => it.createdAt && it.orderId && it.metadata && !it.payerId);
    expect((await eraseUsers(target, name, { userIds: [userId] })).orders).toBeGreaterThan(0);
    const own = (await readOn(client, 'orders', { userId })).filter(
      ({ payerId, fromOrderId }) => !payerId && !fromOrderId,
    );
    expect(own.filter(({ metadata }) => metadata).length).toBeLessThan(
      answers[`orders ${JSON.stringify({ userId })}`].filter(({ metadata }) => metadata).length,
    );
    await expectSound(shop);

    expect(await pruneShop(target, name, { before: await justNow(shop), unfulfilled: true })).toMatchObject({
      damaged: 0,
    });
    expect(await allEvents(client)).toEqual([]);
    expect(await shop.run([order('regular', line('gaps'), { id: 'gap-1' })])).toMatchObject([{ reason: 'id_pruned' }]);
    await expectSound(shop);
  });
});

test('what is damaged is set aside whole and reported, and the rest is converted', async () => {
  const stored = fixture('format-2.json.gz');
  const shop = await oldShop(stored);
  const { redis, client } = shop;
  const key = (name) => shop.keys.prefix + name;
  const bytes = Buffer.from([0xff, 0xfe, 0]);
  await redis.hset(key('records'), 'gap-0', bytes);
  await redis.hset(key('sales'), 'limited-0', '{"kind":"unheard of"}');
  await redis.hset(key('users:hoarder'), 'funds', 'plenty');
  await redis.set(key('supply'), 'not a hash');
  const last = parseInt(await redis.get(key('head')));
  const lines = ['d\vone\v\v{"userId":"till"}', 'd\vtwo\v\v{cut'];
  await redis.xadd(key('journal'), `${last + 2}-0`, 'at', 1, 'tagged', `7:${lines.join('\n')}`);
  await redis.set(key('head'), `${last + 2}.7:1:x`);

  const reported = new Set();
  await converterOf(shop)
    .on('damage', ({ keptIn }) => reported.add(keptIn))
    .run();

  const aside = ['journal', 'records', 'sale-orders', 'sales', 'shoppers', 'supply', 'users:'].map((name) =>
    key(`unconverted:${name}`),
  );
  expect([...reported].sort()).toEqual(aside);
  expect((await redis.keys(key('unconverted:*'))).sort()).toEqual(aside);
  expect(await redis.hgetallBuffer(key('unconverted:records'))).toEqual({ 'gap-0': bytes });
  expect(await redis.xlen(key('unconverted:journal'))).toBe(1);
  expect(await redis.hget(key('unconverted:users:'), 'hoarder')).toContain('plenty');

  expect(await client.order('gap-1')).toEqual(stored.answers['order gap-1']);
  expect(await shop.run([order('regular', line('limited-1'))])).toMatchObject([{ reason: 'limit_reached' }]);
  const { cursor } = stored.answers['events {}'].at(-1);
  expect((await client.events({ cursor, limit: 1 })).items).toMatchObject([{ commandId: 'one' }]);
  await expect(client.events({ cursor })).rejects.toThrow(`Event ${last + 2} is damaged`);
});
