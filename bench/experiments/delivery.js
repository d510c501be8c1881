import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { keysOf } from '../../dist/contract/names.js';
import { listFollowers } from '../../dist/store/followers.js';
import { startPostgres } from '../../test/support/postgres.js';
import { runTasks } from '../load.js';
import { MAIN } from '../stage.js';
import { workloads } from '../workloads.js';

/** Each event is a new order of a new buyer. */
async function makeBacklog({ send, setUp }, events) {
  await setUp(workloads.hot.setUp());
  await runTasks(workloads.hot.task, send, 0, events, 4_000);
}

/** From when a worker has the mirror until PostgreSQL has committed every event, making the tables included. */
export async function mirrorBacklog(stage, contender, { events }) {
  const postgres = await startPostgres();
  await makeBacklog(contender, events);
  await stage.start(MAIN, ['serve'], { settings: { PORT: '0', STOCKADE_POSTGRES_URL: postgres.url } });
  const startedAt = performance.now();
  while ((await listFollowers(stage.redis, keysOf('main')))[0]?.lag !== 0) await sleep(20);
  const rate = (events * 1000) / (performance.now() - startedAt);
  assert.deepEqual(await postgres.query('select count(*)::int from stockade.order_lines'), [{ count: events }]);
  await postgres.stop();
  return { rate };
}

/** From the first request to the last, at a receiver in this process that parses each. */
export async function webhookBacklog(stage, contender, { events, batch }) {
  await makeBacklog(contender, events);
  const cursors = new Set();
  let startedAt;
  const receiver = createServer(async (request, response) => {
    startedAt ??= performance.now();
    for (const { cursor } of [JSON.parse(await text(request)).data].flat()) cursors.add(cursor);
    response.writeHead(204).end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${receiver.address().port}`;
  const options = ['--url', url, '--events', 'order.*', '--after', '0', ...(batch ? ['--batch', batch] : [])];
  await promisify(execFile)(process.execPath, [MAIN, 'webhooks', 'add', 'bench', ...options], { env: stage.env });
  while (cursors.size < events) await sleep(10);
  receiver.close();
  return { rate: (events * 1000) / (performance.now() - startedAt) };
}
