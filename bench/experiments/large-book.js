import assert from 'node:assert/strict';
import { median, runTasks, timeMs, watchSlowCalls } from '../load.js';
import { ask, bid, economy } from '../commands.js';

const ROUNDS = 3;

/** Trades on a book of each of two sizes. The asks that a round takes are replaced, untimed. */
export async function largeBook({ redis }, { client, send, setUp }, { small, large, tasks }) {
  await setUp(economy());
  const slowestCallMs = await watchSlowCalls(redis);
  let [asks, bids] = [0, 0];

  async function run(make, from, to) {
    const { accepted, seconds } = await runTasks((send, i) => send(make(i)), send, from, to, 4_000);
    assert.equal(accepted, to - from);
    return accepted / seconds;
  }
  /** The first round warms up. */
  async function rateOn(size) {
    const rates = [];
    for (let round = 0; round <= ROUNDS; round++) {
      await run(ask, asks, (asks = bids + size));
      rates.push(await run(bid, bids, (bids += tasks)));
    }
    return median(rates.slice(1));
  }
  const [smallRate, largeRate] = [await rateOn(small), await rateOn(large)];

  const reads = [];
  while (reads.length < 20) reads.push(await timeMs(() => client.book({ assetId: 'wood' })));
  return { smallRate, largeRate, bookMs: median(reads), slowestCallMs: await slowestCallMs() };
}
