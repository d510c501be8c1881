import assert from 'node:assert/strict';
import { median, runTasks, timeMs } from '../load.js';
import { buyer, grant, list, priceOf, SALE, trader } from '../commands.js';
import { workloads } from '../workloads.js';

const ROUNDS = 3;
const KINDS_OF_ITEM = 1_000;

/** Fills a shop with orders and listings, then times orders, trades and reads on top of them. */
export async function onState(_stage, { client, send, setUp }, { orders, listings, tasks }) {
  const { hot, market } = workloads;
  await setUp([...hot.setUp(), ...market.setUp((ROUNDS * tasks) / 4)]);
  await runTasks(hot.task, send, 0, orders, 4_000);
  async function listOne(_, i) {
    const [sellerId, itemId] = [trader(Math.floor(i / KINDS_OF_ITEM) * 7), `stock-${i % KINDS_OF_ITEM}`];
    await send(grant(sellerId, itemId));
    return send(list(sellerId, itemId, priceOf(i)));
  }
  assert.equal((await runTasks(listOne, send, 0, listings, 4_000)).accepted, listings);

  async function rateOf({ task, commands }, from, count) {
    const { accepted, seconds } = await runTasks(task, send, from, from + count, 4_000);
    assert.equal(accepted, count);
    return (count * commands) / seconds;
  }
  const orderRates = [];
  const tradeRates = [];
  for (let round = 0; round < ROUNDS; round++) {
    orderRates.push(await rateOf(hot, orders + round * tasks, tasks));
    tradeRates.push(await rateOf(market, (round * tasks) / 4, tasks / 4));
  }
  return { orderRate: median(orderRates), tradeRate: median(tradeRates), ...(await timeReads(client)) };
}

async function timeReads(client) {
  const [{ orderId }] = (await client.orders({ userId: buyer(0) })).items;
  const { cursor } = await client.market({ limit: 1_000 });
  let followed;
  const reads = {
    result: () => client.result(orderId),
    sale: () => client.sale(SALE),
    user: (i) => client.user(trader(9_999 - i)),
    orders: (i) => client.orders({ userId: buyer(i) }),
    market: () => client.market({ cursor }),
    marketOfItem: (i) => client.market({ itemId: `stock-${i}` }),
    events: async () => (followed = await client.events({ cursor: followed?.cursor })),
  };
  const figures = {};
  for (const [name, read] of Object.entries(reads)) {
    const samples = [];
    for (let i = 0; i < 300; i++) samples.push(await timeMs(() => read(i)));
    figures[`${name}Ms`] = median(samples);
  }
  return figures;
}
