import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { keysOf } from '../../dist/contract/names.js';
import { readArchiveState } from '../../dist/store/archive/state.js';
import { oldestInRedisMs } from '../../dist/store/archive/status.js';
import { seeded } from '../../test/support/random.js';
import { checkOut, checkoutShop } from '../checkout.js';
import { buyer } from '../commands.js';
import { assertAccepted, runTasks, summaryOf, timeMs } from '../load.js';
import { arrive } from './latency.js';

const keys = keysOf('main');
const { between } = seeded('archive');

async function rowsMoved({ redis }) {
  const { orders = 0, results = 0 } = (await readArchiveState(redis, keys)).moved;
  return orders + results;
}

/** Waits until Redis has no more than so many orders and results. */
async function untilArchived({ redis }, most = 0) {
  const count = (table) => redis.hlen(`${keys.prefix}table:${table}`);
  while ((await count('orders')) + (await count('results')) > most) await sleep(100);
}

/** The checkout as fast as it goes, and then at a fixed `rate` of commands, while all of it falls due for the archive. */
export async function archiving(stage, { setUp, senders }, { seconds, rate, steadySeconds }) {
  await setUp(checkoutShop());
  await untilArchived(stage);
  await runTasks(checkOut, senders, 0, Infinity, undefined, seconds / 2);
  const before = await rowsMoved(stage);
  const full = await runTasks(checkOut, senders, 0, Infinity, undefined, seconds);
  assert.equal(full.accepted, full.done);
  const figures = {
    rate: (2 * full.done) / full.seconds,
    movedRate: ((await rowsMoved(stage)) - before) / full.seconds,
  };
  if (!rate) return figures;

  const waiting = await stage.redis.hlen(`${keys.prefix}table:orders`);
  const aloneRate = (2_000 * waiting) / (await timeMs(() => untilArchived(stage)));
  const inRedis = [];
  const looking = setInterval(async () => inRedis.push(await stage.redis.hlen(`${keys.prefix}table:orders`)), 250);
  const { task, errors } = await arrive(senders, 0, rate / 2, steadySeconds, checkOut);
  clearInterval(looking);
  // How many seconds' worth of orders Redis had at most, in each quarter of the run.
  const quarters = [4, 3, 2, 1].map((left) => Math.max(...inRedis.splice(0, inRedis.length / left)) / (rate / 2));
  return { ...figures, aloneRate, steady: { rate, quarters, ...task, errors } };
}

const SALES = 300;

/** An order of one unit, with a UUID and metadata, on the checkout's shop. */
function plainOrder(send) {
  const userId = buyer(between(0, 99_999));
  const lines = [{ saleId: `sale-${between(0, SALES - 1)}`, quantity: 1 }];
  return send({
    type: 'place-order',
    id: randomUUID(),
    userId,
    lines,
    metadata: { email: `${userId}@mail.example.com` },
  });
}

/** One call at a time on orders that nothing has read since they left. */
async function timeArchived(client, orderIds) {
  const times = { read: [], refund: [] };
  for (const [i, orderId] of orderIds.entries()) {
    const read = async () => assert.equal((await client.order(orderId)).state, 'confirmed');
    const refund = async () => assertAccepted(await client.refundOrder({ id: randomUUID(), orderId, restock: true }));
    times[i % 2 ? 'read' : 'refund'].push(await timeMs(i % 2 ? read : refund));
  }
  return { read: summaryOf(times.read), refund: summaryOf(times.refund) };
}

/** Fills the archive to each of some `sizes`, and there weighs Redis and times reads and refunds. */
export async function years(stage, { setUp, senders, client, restart }, { sizes, isCheckout }) {
  await setUp(checkoutShop());
  const sampled = [];
  const found = [];
  for (let placed = 0; found.length < sizes.length;) {
    const orders = sizes[found.length];
    const task = async (send, i) => {
      const result = await (isCheckout ? checkOut : plainOrder)(send);
      if (i % Math.ceil(orders / 1_200) === 0) sampled.push(result.orderId);
      return result;
    };
    // In rounds, so that Redis need not hold them all.
    while (placed < orders) {
      const { done, accepted } = await runTasks(task, senders, placed, Math.min(placed + 500_000, orders));
      assert.equal(accepted, done);
      placed += done;
      await untilArchived(stage, placed < orders ? 200_000 : 0);
    }
    while ((await oldestInRedisMs(stage.redis, keys)) !== undefined) await sleep(100);
    // Until the pages of the lists have followed.
    for (let moves; moves !== (moves = (await readArchiveState(stage.redis, keys)).number);) await sleep(2_000);
    const { bytes } = await stage.usage();
    const [{ size }] = await stage.postgres.query(
      "select pg_total_relation_size('stockade_archive.cells')::float8 as size",
    );
    await restart();
    found.push({
      orders,
      bytes: bytes / orders,
      postgresBytes: size / orders,
      ...(await timeArchived(client, sampled.splice(0))),
    });
  }
  return { sizes: found };
}
