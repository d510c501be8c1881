import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { percentile, sendAll, timeMs, watchSlowCalls } from '../load.js';
import { buyer, createSale, order, SALE, times } from '../commands.js';

/** Holds on a sold-out sale all fall due at one moment, while new buyers order the units that they free. */
export async function massExpiry({ redis }, { client, send, setUp }, { holds }) {
  await setUp([createSale({ stock: holds })]);
  const dueAt = Date.now() + 1_000 + holds / 25;
  await sendAll(send, holds, (i) => order(buyer(i), { holdMs: dueAt - Date.now() }));
  const slowestCallMs = await watchSlowCalls(redis);
  // A hold runs from its decision, which comes a little after its sending.
  await sleep(dueAt + 250 - Date.now());

  const latencies = [];
  let next = holds;
  let expiring = true;
  const buyers = times(100, async () => {
    while (expiring && next < 2 * holds) {
      latencies.push(await timeMs(async () => assert.equal((await send(order(buyer(next++)))).status, 'accepted')));
    }
  });
  while ((await client.sale(SALE)).held > 0) await sleep(50);
  const seconds = (Date.now() - dueAt) / 1000;
  expiring = false;
  await Promise.all(buyers);

  return {
    seconds,
    orders: latencies.length,
    p99Ms: percentile(latencies, 0.99),
    slowestCallMs: await slowestCallMs(),
  };
}
