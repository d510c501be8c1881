import { Worker } from 'bullmq';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { damageRow, editRow, storedRow } from '../support/damage.js';
import { openShop, until } from '../support/shop.js';
import {
  accept,
  audit,
  furnish,
  HOUR_MS,
  justNow,
  lines,
  mixedTraffic,
  stockade,
  times,
  whileBusy,
} from './fixtures.js';

let shop;
afterEach(() => shop.close());

const settled = () => until(async () => (await shop.queue.getJobCountByTypes('wait', 'active')) === 0);

async function prune(options) {
  await settled();
  return pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true, ...options });
}

const ordersOf = async (userId) => (await shop.client.orders({ userId })).items.map(({ orderId }) => orderId);
const expectSound = async () => expect((await audit(shop)).problems).toEqual([]);

describe('pruning', () => {
  beforeEach(async () => {
    shop = await openShop();
    await furnish(shop);
  });

  test('frees everything finished, and leaves holds, counters and wallets as they were', async () => {
    await shop.send('withdraw', { id: 'refused', userId: 'cy', amount: 1 });
    const look = () => Promise.all([shop.client.sales({}), shop.client.user('ada'), shop.client.order('held')]);
    const before = await look();

    const planned = await prune({ dryRun: true });
    expect(planned).toMatchObject({ orders: 15, results: 26, events: 41, keptForJobs: 0, damaged: 0 });
    expect(await shop.client.order('paid')).not.toBeNull();
    expect((await shop.client.events({ cursor: '0' })).items).toHaveLength(41);

    expect(await prune({ before: new Date(planned.before) })).toEqual({ ...planned, dryRun: false });
    expect(await shop.redis.hkeys(shop.keys.orders)).toEqual(['held']);
    const { results, journal, journalInOrder, prunedOrders, usersEvents, usersOrders } = shop.keys;
    expect(await shop.redis.exists(results, journal, journalInOrder, prunedOrders, usersEvents, usersOrders)).toBe(0);
    expect([await ordersOf('ada'), await ordersOf('dee')]).toEqual([['held'], []]);
    expect(await look()).toEqual(before);
    await expectSound();
    expect(await prune()).toMatchObject({ orders: 0, results: 0, events: 0 });
  });

  test('keeps limits and issued codes in force, and the audit able to find damage', async () => {
    await prune();
    const order = (userId, ...saleIds) => shop.send('place-order', { userId, lines: lines(...saleIds) });
    expect(await order('ada', 'gpu')).toMatchObject({ reason: 'limit_reached', used: 2 });
    expect(await order('bob', 'coupon', 'coupon', 'coupon')).toMatchObject({ reason: 'limit_reached', used: 1 });
    expect(await order('bob', 'coupon')).toMatchObject({ codes: ['SECRET-2'] });
    expect((await shop.send('add-codes', { saleId: 'coupon', codes: ['SECRET-0'] })).reason).toBe('duplicate_code');
    await accept(shop, [{ type: 'cancel-order', orderId: 'held' }]);
    await expectSound();
    await editRow(shop.redis, shop.keys, 'users', 'ada', ({ funds }) => ({ funds: funds + 100 }));
    expect((await audit(shop)).ok).toBe(false);
  });

  test('goes by the last change, and expires only the cursors that it passes', async () => {
    const { items, cursor } = await shop.client.events({});
    const before = await justNow(shop);
    await accept(shop, [{ type: 'refund-order', id: 'late', orderId: 'paid', restock: true }]);

    expect(await prune({ before })).toMatchObject({ orders: 14 });
    expect(await ordersOf('ada')).toEqual(['held', 'paid']);
    expect((await shop.client.events({ cursor })).items).toMatchObject([{ commandId: 'late' }]);
    await expect(shop.client.events({ cursor: items.at(-2).cursor })).rejects.toMatchObject({ code: 'cursor_expired' });
    await expectSound();
  });

  test("goes on with a user's list of orders", async () => {
    await prune();
    await accept(shop, [
      { type: 'place-order', id: 'new', userId: 'dee', lines: lines('gig'), holdMs: HOUR_MS },
      ...times(9, (i) => ({ type: 'place-order', id: `new-${i}`, userId: 'dee', lines: lines(`free-${i}`) })),
    ]);
    expect(await ordersOf('ada')).toEqual(['held']);
    expect(await ordersOf('dee')).toEqual([...times(9, (i) => `new-${8 - i}`), 'new']);
    await expectSound();
    await prune();
    expect(await ordersOf('dee')).toEqual(['new']);
    await expectSound();
  });

  test('that was killed before it deleted the events which it had marked is finished by the next', async () => {
    const { cursor } = await shop.client.events({});
    await shop.redis.set(shop.keys.prunedTo, cursor);
    await expectSound();
    expect(await prune({ before: new Date(0) })).toMatchObject({ orders: 0, events: 0 });
    expect(await shop.redis.exists(shop.keys.journal, shop.keys.journalInOrder)).toBe(0);
    await expectSound();
  });

  test("takes an order that has changed hands out of its former owner's list", async () => {
    await accept(shop, [{ type: 'transfer-order', orderId: 'dee-0', toId: 'cy' }]);
    const listed = async () => (await storedRow(shop.redis, shop.keys, 'users', 'dee')).orders;
    expect(await listed()).toContain('dee-0');
    await prune({ before: new Date(0) });
    expect(await listed()).not.toContain('dee-0');
    expect([(await ordersOf('dee')).length, await ordersOf('cy')]).toEqual([9, ['dee-0']]);
    await expectSound();
  });

  test('leaves a damaged order, and prunes the rest', async () => {
    await damageRow(shop.redis, shop.keys, 'sales', 'gig', null);
    expect(await prune()).toMatchObject({ orders: 14, damaged: 1 });
    expect(await ordersOf('ada')).toEqual(['held', 'paid']);
  });

  test('counts as damaged only the records that stay, when a bucket of pruned ids cannot be read', async () => {
    await prune();
    const [bucket] = await shop.redis.hkeys(shop.keys.prunedIds);
    await accept(
      shop,
      times(200, () => ({ type: 'deposit', userId: 'cy', amount: 1 })),
    );
    await damageRow(shop.redis, shop.keys, 'pruned-ids', bucket, 'junk');

    const { results, damaged } = await prune();
    const left = await shop.redis.hkeys(shop.keys.results);
    expect(left.length).toBeGreaterThan(0);
    expect({ results, damaged }).toEqual({ results: 200 - left.length, damaged: left.length });
  });

  test('is a command, which refuses a time that is unclear or in the future', async () => {
    const run = (before, ...args) => stockade(shop, 'prune', '--unfulfilled', '--before', before, ...args);
    const [future, unclear, old] = await Promise.all([run('2999-01-01T00:00:00Z'), run('2020-01-01'), run('90d')]);
    expect(future).toMatchObject({ code: 2, stderr: expect.stringContaining('in the future') });
    expect(unclear).toMatchObject({ code: 2, stderr: expect.stringContaining('--before must be') });
    expect(old).toMatchObject({ code: 0, stdout: expect.stringContaining('Pruned 0 orders') });
    const { code, stdout } = await run((await justNow(shop)).toISOString(), '--json');
    expect([code, JSON.parse(stdout).orders]).toEqual([0, 15]);
  });
});

describe.each(['script', 'watch', 'lock'])('beside a %s worker', (strategy) => {
  beforeEach(async () => (shop = await openShop({ strategies: [strategy] })));

  test('no waiting, prioritized, delayed, active or failed job takes effect twice', async () => {
    const { queue, redis, keys } = shop;
    const deposit = (id) => ({ id, userId: 'ada', amount: 1 });
    const ids = ['active', 'failed', 'waiting', 'prioritized', 'delayed', 42, 'in-batch'];
    await furnish(shop);
    await accept(
      shop,
      [...ids, 'done'].map((id) => ({ type: 'deposit', ...deposit(id) })),
    );
    await settled();
    await shop.workers.pop().close();

    const taker = new Worker(queue.name, null, { connection: { url: shop.target.url } });
    await queue.addBulk(['active', 'failed'].map((id) => ({ name: 'deposit', data: deposit(id) })));
    const [active, failed] = [await taker.getNextJob('a'), await taker.getNextJob('b')];
    await failed.moveToFailed(new Error('Its worker kept dying'), 'b');
    await queue.add('deposit', deposit('waiting'));
    await queue.add('deposit', deposit('prioritized'), { priority: 3 });
    const delayed = await queue.add('deposit', deposit('delayed'), { delay: HOUR_MS });
    await queue.add('batch', { commands: [42, 'in-batch'].map((id) => ({ type: 'deposit', ...deposit(id) })) });
    await queue.add('refund-order', { id: 'refund', orderId: 'paid', restock: true });

    expect(await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true })).toMatchObject({
      keptForJobs: 8,
    });
    expect(await redis.hexists(keys.results, 'done')).toBe(0);
    await Promise.all([active.moveToWait('a'), failed.retry(), delayed.promote()]);
    await taker.close();
    shop.addWorker(strategy);
    await until(async () => (await queue.getJobCountByTypes('wait', 'active', 'prioritized', 'failed')) === 0);
    // 800 as furnished, eight deposits and the refund.
    expect((await shop.client.user('ada')).funds).toBe(908);
    await expectSound();
  });

  test('prunes and audits overlap with traffic, and nothing is amiss', async () => {
    const traffic = mixedTraffic(11);
    await shop.client.sendBatch(traffic(1_000));
    let pruned = 0;
    await whileBusy(shop, traffic, async () => {
      for (let round = 0; round < 2; round++) {
        const pruning = pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
        const [report] = await Promise.all([pruning, expectSound()]);
        expect(report.damaged).toBe(0);
        pruned += report.orders;
      }
    });
    expect(pruned).toBeGreaterThan(0);
    await expectSound();
  });
});

test('a job that keeps moving between lists is not missed', async () => {
  shop = await openShop();
  const deposits = times(300, (i) => ({ id: `d${i}`, userId: 'ada', amount: 1 }));
  await accept(shop, [
    { type: 'create-user', userId: 'ada' },
    ...deposits.map((data) => ({ type: 'deposit', ...data })),
  ]);
  await settled();
  await shop.workers.pop().close();
  const jobs = await shop.queue.addBulk(deposits.map((data) => ({ name: 'deposit', data })));

  let report;
  const pruning = pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true }).then(
    (done) => (report = done),
  );
  for (let turn = 1; !report; turn++) {
    await Promise.race([pruning, Promise.all(jobs.map((job, i) => job.changePriority({ priority: (turn + i) % 2 })))]);
  }
  expect(report).toMatchObject({ keptForJobs: 300, results: 1 });
});

test('a Redis that is past maxmemory can be audited and pruned', async () => {
  const server = await startThrowawayRedis();
  try {
    shop = await openShop({ url: server.url });
    await furnish(shop);
    await settled();
    await shop.workers.pop().close();
    await shop.redis.config('SET', 'maxmemory', 1);
    await expectSound();
    expect(await prune()).toMatchObject({ orders: 15, events: 41 });
    await expectSound();
  } finally {
    await server.stop();
  }
});

test('a confirmed order that has units left to fulfil stays, unless the prune is told to take it', async () => {
  shop = await openShop();
  const placed = (id) => ({ type: 'place-order', id, userId: 'ada', lines: [{ saleId: 'gig', quantity: 2 }] });
  await accept(shop, [
    { type: 'create-sale', saleId: 'gig', stock: 10 },
    ...['unused', 'half', 'used', 'refunded'].map(placed),
    { type: 'fulfil-order', orderId: 'half', lines: [{ saleId: 'gig', quantity: 1 }] },
    { type: 'fulfil-order', orderId: 'used' },
    { type: 'refund-order', orderId: 'refunded', restock: true },
  ]);
  expect(await prune({ unfulfilled: false, dryRun: true })).toMatchObject({ orders: 2, unfulfilled: 2 });
  expect((await stockade(shop, 'prune', '--before', '0d')).stdout).toMatch(/Pruned 2 orders.*Kept 2 confirmed orders/s);
  await accept(shop, [{ type: 'fulfil-order', orderId: 'unused' }]);
  expect((await audit(shop)).problems).toEqual([]);
  expect(await prune({ unfulfilled: true })).toMatchObject({ orders: 2, unfulfilled: 0 });
});
