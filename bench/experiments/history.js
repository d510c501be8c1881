import assert from 'node:assert/strict';
import { eraseUsers } from '../../dist/operations/erase/erase.js';
import { median, runTasks, timeMs, watchSlowCalls } from '../load.js';
import { createSale, order, times } from '../commands.js';

const REGULARS = 100;
const EVENTS_EACH = 200;

/** Fills a shop with orders, among which some regulars have the same number at any size, and reads their histories. */
export async function history(stage, { client, send, setUp }, { orders }) {
  await setUp([createSale({ stock: orders, perUserLimit: undefined })]);
  const every = orders / (REGULARS * EVENTS_EACH);
  const regularOf = (i) => `regular-${(i / every) % REGULARS}`;
  const task = (_, i) =>
    i % every === 0
      ? send(order(regularOf(i), { metadata: { email: `${regularOf(i)}@example.com` } }))
      : send(order(`other-${i}`));
  assert.equal((await runTasks(task, send, 0, orders, 4_000)).accepted, orders);

  const figures = {};
  for (const [name, query] of Object.entries({ oldestFirstMs: {}, newestFirstMs: { newestFirst: true } })) {
    const samples = [];
    for (let i = 0; i < 3 * REGULARS; i++) {
      const read = () => client.events({ userId: `regular-${i % REGULARS}`, ...query });
      samples.push(await timeMs(async () => assert.equal((await read()).items.length, 100)));
    }
    figures[name] = median(samples);
  }

  const slowestCallMs = await watchSlowCalls(stage.redis);
  const userIds = times(REGULARS, (i) => `regular-${i}`);
  figures.eraseMs = await timeMs(async () => {
    assert.equal((await eraseUsers({ url: stage.url }, client.shop, { userIds })).orders, REGULARS * EVENTS_EACH);
  });
  return { ...figures, slowestCallMs: await slowestCallMs() };
}
