import { medianMs, medianOf, runAccepted, watchSlowCalls } from '../load.js';
import { ask, bid, economy } from '../commands.js';

const ROUNDS = 3;

/** Trades on a book of each of two sizes. The asks that a round takes are replaced, untimed. One round warms up. */
export async function largeBook({ redis }, { client, send, setUp }, { small, large, tasks }) {
  await setUp(economy());
  const slowestCallMs = await watchSlowCalls(redis);
  let [asks, bids] = [0, 0];

  const run = (make, from, to) => runAccepted((send, i) => send(make(i)), send, from, to);
  async function trade(size) {
    await run(ask, asks, (asks = bids + size));
    return run(bid, bids, (bids += tasks));
  }
  await trade(small);
  return {
    smallRate: await medianOf(ROUNDS, () => trade(small)),
    largeRate: await medianOf(ROUNDS, () => trade(large)),
    bookMs: await medianMs(21, () => client.book({ assetId: 'wood' })),
    slowestCallMs: await slowestCallMs(),
  };
}
