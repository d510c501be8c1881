import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { keysOf } from '../../dist/contract/names.js';
import { listFollowers } from '../../dist/store/followers.js';
import { prunedIds } from '../../dist/store/id-sets.js';
import { startPostgres } from '../../test/support/postgres.js';
import { inParts, runAccepted, timeMs } from '../load.js';
import { workloads } from '../workloads.js';

const keys = keysOf('main');

/** From when a worker has the mirror until PostgreSQL has committed every event, making the tables included. */
async function mirror({ redis, serve }, events) {
  const postgres = await startPostgres();
  const service = await serve({ STOCKADE_POSTGRES_URL: postgres.url });
  try {
    const ms = await timeMs(async () => {
      while ((await listFollowers(redis, keys))[0]?.lag !== 0) await sleep(20);
    });
    assert.deepEqual(await postgres.query('select count(*)::int from stockade.order_lines'), [{ count: events }]);
    return { rate: (events * 1000) / ms };
  } finally {
    await service.stop();
    await postgres.stop();
  }
}

/** From the first request until so many events have come, at a receiver in this process that parses each. */
async function webhook({ run }, name, events, ...options) {
  const cursors = new Set();
  let startedAt;
  const receiver = createServer(async (request, response) => {
    startedAt ??= performance.now();
    // A request is cut off when its webhook is removed.
    const body = await text(request).catch(() => undefined);
    if (body) for (const { cursor } of [JSON.parse(body).data].flat()) cursors.add(cursor);
    response.writeHead(204).end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${receiver.address().port}`;
  await run(['webhooks', 'add', name, '--url', url, '--events', 'order.*', '--after', '0', ...options]);
  while (cursors.size < events) await sleep(10);
  const rate = (cursors.size * 1000) / (performance.now() - startedAt);
  await run(['webhooks', 'remove', name]);
  receiver.close();
  return { rate };
}

/** All that goes through a whole shop, on one where each order is a new buyer's. Commands include their start-up. */
export async function backlog(stage, { send, setUp }, { orders }) {
  await setUp(workloads.hot.setUp());
  const empty = await stage.usage();
  const bytesEach = async () => ((await stage.usage()).bytes - empty.bytes) / orders;
  await runAccepted(workloads.hot.task, send, 0, orders);
  const walk = async (...args) => ({ rate: (orders * 1000) / (await timeMs(() => stage.run(args))) });
  return inParts({
    orderBytes: bytesEach,
    audit: () => walk('audit'),
    exportOrders: () => walk('export', 'orders'),
    exportEvents: () => walk('export', 'events'),
    webhookBatches: () => webhook(stage, 'batches', orders, '--batch', 100),
    webhook: () => webhook(stage, 'singles', orders / 10),
    mirror: () => mirror(stage, orders),
    prune: () => walk('prune', '--unfulfilled', '--before', new Date().toISOString()),
    prunedIdBytes: async () => (await stage.redis.memory('USAGE', prunedIds.buckets.key(keys), 'SAMPLES', 0)) / orders,
    leftBytes: bytesEach,
  });
}
