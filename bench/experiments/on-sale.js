import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, percentile, runTasks, timeMs, watchSlowCalls } from '../load.js';
import { buyer, createSale, order, SALE, times } from '../commands.js';

const HOUR = 3_600_000;
const OTHER = 'other';

const command = (type, fields) => ({ type, id: randomUUID(), saleId: SALE, ...fields });

async function place(send, count, fieldsOf) {
  const { accepted } = await runTasks((_, i) => send(order(buyer(i), fieldsOf(i))), send, 0, count, 4_000);
  assert.equal(accepted, count);
}

/** Times a command until its sale is done with it, while 100 buyers order from another sale. */
async function timeBesideOthers({ redis }, { client, send, setUp }, start, isDone) {
  await setUp([createSale({ saleId: OTHER, stock: 1e9 })]);
  const slowestCallMs = await watchSlowCalls(redis);
  const latencies = [];
  let [running, next] = [true, 0];
  const buyers = times(100, async () => {
    while (running) {
      const other = order(`other-${next++}`, { lines: [{ saleId: OTHER, quantity: 1 }] });
      latencies.push(await timeMs(async () => assert.equal((await send(other)).status, 'accepted')));
    }
  });
  const ms = await timeMs(async () => {
    assert.equal((await send(start)).status, 'accepted');
    while (!isDone(await client.sale(SALE))) await sleep(50);
  });
  running = false;
  await Promise.all(buyers);
  return { seconds: ms / 1000, p99Ms: percentile(latencies, 0.99), slowestCallMs: await slowestCallMs() };
}

/** From `draw-raffle` until one entry in a hundred holds its unit. */
export async function raffle(stage, contender, { entries }) {
  const stock = entries / 100;
  await contender.setUp([createSale({ stock, raffle: true })]);
  await place(contender.send, entries, () => ({ wait: true, holdMs: HOUR }));
  return timeBesideOthers(stage, contender, command('draw-raffle', { seed: 'seed' }), ({ held }) => held === stock);
}

/** From `cancel-sale` until its orders, of which one in ten is held, are all ended. */
export async function cancelSale(stage, contender, { orders }) {
  await contender.setUp([createSale({ stock: orders })]);
  await place(contender.send, orders, (i) => (i % 10 === 0 ? { holdMs: HOUR } : {}));
  return timeBesideOthers(stage, contender, command('cancel-sale'), ({ held, sold }) => held + sold === 0);
}

/** The time of a call that frees one unit, when the next order that fits stands behind many that do not. */
export async function serveNext(_stage, { client, send, setUp }, { ahead, calls = 1_000 }) {
  await setUp([createSale({ stock: 0, perUserLimit: undefined })]);
  const waiting = (quantity) => ({ lines: [{ saleId: SALE, quantity }], wait: true, holdMs: HOUR });
  await place(send, ahead, (i) => waiting(2 + (i % 7)));
  await place(send, calls, () => waiting(1));
  const latencies = [];
  while (latencies.length < calls) latencies.push(await timeMs(() => send(command('adjust-stock', { delta: 1 }))));
  assert.equal((await client.sale(SALE)).held, calls);
  return { p50Ms: median(latencies) };
}
