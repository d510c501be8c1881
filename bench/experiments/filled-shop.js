import assert from 'node:assert/strict';
import { eraseUsers } from '../../dist/operations/erase/erase.js';
import { createUser, grant, PLENTY, times, trader, WITH_WHEEL, withId } from '../commands.js';
import { consoleViews } from '../filled-shop/console-views.js';
import { eachCommandAlone, eachCommandInBursts } from '../filled-shop/each-command.js';
import { eachRead } from '../filled-shop/each-read.js';
import { fill, KIND, members, ORDERS_EACH } from '../filled-shop/fill.js';
import { assertAccepted, inParts, medianMs, medianOf, runAccepted, timeMs, watchSlowCalls } from '../load.js';
import { workloads } from '../workloads.js';

const ROUNDS = 3;
const { hot, market, mix } = workloads;

/** Fills a shop once, and times on it all that should not depend on its size. */
export async function filledShop(stage, contender, { tasks = 80_000, burst = 1_000, erase, ...size }) {
  const { send, setUp } = contender;
  await fill(contender, size);
  const slowestCallMs = await watchSlowCalls(stage.redis);
  let route = { redisUrl: stage.url, url: contender.service.url, apiKey: stage.apiKey };

  const rateOf = ({ task, commands }, first, count) =>
    medianOf(
      ROUNDS,
      async (round) => commands * (await runAccepted(task, send, first + round * count, first + (round + 1) * count)),
    );
  const few = tasks / 4;

  return inParts({
    hot: async () => ({ rate: await rateOf(hot, size.orders, tasks) }),
    cheapest: () => cheapestOfKind(contender, 2 * burst),
    async market() {
      await setUp(times(ROUNDS * few, (i) => grant(trader(i), `item-${i}`)));
      return { rate: await rateOf(market, 0, few) };
    },
    async mix() {
      await setUp(mix.setUp(ROUNDS * few + 60 * burst));
      return { rate: await rateOf(mix, 0, few) };
    },
    console: () => consoleViews(route, contender, size),
    reads: () => eachRead(route),
    commands: () => eachCommandAlone(contender, route),
    bursts: () => eachCommandInBursts(contender, burst),
    async nearReads() {
      await contender.service.stop();
      const { href: redisUrl } = await stage.urlAcross(2);
      route = { ...route, redisUrl, url: (await stage.serve({ ...WITH_WHEEL, REDIS_URL: redisUrl })).url };
      await runAccepted(mix.task, send, 0, few);
      return eachRead(route);
    },
    nearCommands: () => eachCommandAlone(contender, route),
    ...(erase && { eraseMs: () => timeMs(() => eraseMembers(stage)) }),
    slowestCallMs,
  });
}

/** Each buyer is new. One round warms up, and all of them together take a few thousand listings. */
async function cheapestOfKind({ send, setUp }, count) {
  const CALLS = 21;
  const inRounds = (ROUNDS + 1) * count;
  await setUp(times(inRounds + CALLS, (i) => createUser(`knight-${i}`)));
  const buy = (_, i) =>
    send(withId({ type: 'purchase-cheapest', buyerId: `knight-${i}`, kind: KIND, maxPrice: PLENTY }));
  const rateOf = (round) => runAccepted(buy, send, round * count, (round + 1) * count);
  await rateOf(ROUNDS);
  return {
    rate: await medianOf(ROUNDS, rateOf),
    aloneMs: await medianMs(CALLS, async (i) => assertAccepted(await buy(send, inRounds + i))),
  };
}

async function eraseMembers({ direct }) {
  assert.equal((await eraseUsers({ url: direct }, 'main', { userIds: members })).orders, members.length * ORDERS_EACH);
}
