import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { queueName } from '../../src/contract/names.js';
import { freePort, startRedisServer } from '../../src/local/redis-server.js';
import { spawnService } from '../support/service.js';
import { freshShopName, sharedRedisUrl, until } from '../support/shop.js';
import { bearer, callerOf, expectProblem, head, openSocket } from './requests.js';

const started = [];
afterEach(() => Promise.all(started.splice(0).map((part) => part.stop('SIGKILL'))));

async function start(shop, settings) {
  const service = await spawnService({ REDIS_URL: sharedRedisUrl, STOCKADE_SHOPS: shop, ...settings });
  started.push(service);
  return { ...service, ...callerOf(service, shop) };
}

test('an API without workers answers 504 and 503, and its page shows the workers that then come', async () => {
  const shop = freshShopName();
  const api = await start(shop, { STOCKADE_ROLE: 'api', STOCKADE_TIMEOUT_MS: '4000', STOCKADE_MAX_BACKLOG: '1' });
  const figures = async () => (await api.call(`/admin/api/shops/${shop}/figures`)).body;

  const unanswered = await api.send('create-user', { id: 'slow', userId: 'ada' });
  expectProblem(unanswered, 504, 'outcome_unknown');
  expect(unanswered.body.id).toBe('slow');
  const refused = await api.send('create-user', { id: 'refused', userId: 'bob' });
  expectProblem(refused, 503, 'overloaded', /not queued/);
  expect(refused.headers.get('retry-after')).toBe('1');
  expect((await api.call('/metrics')).text).toContain(`stockade_backlog_jobs{shop="${shop}",state="waiting"} 1`);
  expect((await api.call('/metrics')).text).toContain('stockade_http_errors_total{code="overloaded"} 1');
  await until(async () => (await figures()).backlog.includes(1));
  expect((await api.call('/metrics')).text).toContain(`stockade_workers{shop="${shop}"} 0`);

  const worker = await start(shop, { STOCKADE_ROLE: 'worker' });
  await until(async () => (await api.call('results/slow')).status === 200);
  expect((await api.call('results/refused')).status).toBe(404);
  await until(async () => (await figures()).commands.includes(1));
  await until(async () => (await api.call('/metrics')).text.includes(`stockade_workers{shop="${shop}"} 1`));

  for (const path of ['/healthz', '/readyz', '/metrics']) expect((await worker.call(path)).status).toBe(200);
  for (const path of ['sales', '/admin', '/admin/queues', '/docs', '/openapi.json']) {
    expectProblem(await worker.call(path), 404, 'not_found', /worker role/);
  }
  expectProblem(await worker.send('create-user', { userId: 'eve' }), 404, 'not_found');
});

test('while Redis is away every route answers, no address or secret gets out, and then it recovers', async () => {
  const port = await freePort();
  const service = await start('main', { REDIS_URL: `redis://:hunter2-hunter2@127.0.0.1:${port}` });
  const { call } = service;

  expect((await call('/healthz', { key: null })).status).toBe(200);
  const anonymous = await call('/readyz', { key: null });
  expectProblem(anonymous, 503, 'unavailable', /main: Redis is away/);
  expect(anonymous.text).not.toMatch(new RegExp(`127.0.0.1|${port}`));
  expect((await call('/readyz')).text).toContain(`127.0.0.1:${port}`);
  expectProblem(await service.send('create-user', { userId: 'ada' }), 503, 'unavailable');
  for (const path of ['sales', '/admin/api/shops/main/figures', '/admin/queues/api/queues']) {
    expectProblem(await call(path), 503, 'unavailable');
  }
  expect((await call('/metrics')).text).toContain('stockade_redis_up{shop="main"} 0');

  const dir = await mkdtemp(join(tmpdir(), 'stockade-'));
  started.push(await startRedisServer({ dir, port, requirepass: 'hunter2-hunter2' }, { throwaway: true }));
  for (const path of ['/readyz', '/admin/queues/api/queues'])
    await until(async () => (await call(path)).status === 200);
  expect((await service.send('create-user', { userId: 'ada' })).status).toBe(200);

  expect(service.output()).not.toMatch(new RegExp(`hunter2|${service.apiKey}`));
  expect(
    service
      .output()
      .split('\n')
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line)),
  ).toContainEqual(expect.objectContaining({ level: 'error', shop: 'main', time: expect.stringMatching(/Z$/) }));
  expect(await service.stop()).toBe(0);
});

test('a served shop that Redis has forgotten is unavailable for a moment, and never unknown', async () => {
  const [port, dir] = await Promise.all([freePort(), mkdtemp(join(tmpdir(), 'stockade-'))]);
  started.push(await startRedisServer({ dir, port }, { throwaway: true }));
  const service = await start('main', { REDIS_URL: `redis://127.0.0.1:${port}` });
  const redis = new Redis(port, '127.0.0.1');
  await redis.flushall().finally(() => redis.disconnect());

  await until(async () => {
    const answers = await Promise.all([service.call('sales'), service.send('create-user', { id: 'u', userId: 'ada' })]);
    for (const answer of answers) if (answer.status !== 200) expectProblem(answer, 503, 'unavailable');
    return answers.every(({ status }) => status === 200);
  });
});

test('a shutdown finishes the command in flight, and waits for no long poll, idle or stalled connection', async () => {
  const shop = freshShopName();
  const api = await start(shop, { STOCKADE_TIMEOUT_MS: '55000' });
  const redis = new Redis(sharedRedisUrl);
  const queue = new Queue(queueName(shop), { connection: redis });
  started.push({ stop: () => queue.close().then(() => redis.disconnect()) });
  await queue.pause();

  const sockets = await Promise.all([
    openSocket(api.url),
    openSocket(api.url, head('GET /healthz')),
    openSocket(api.url, 'GET /heal'),
    openSocket(
      api.url,
      head(`POST /v1/shops/${shop}/commands`, {
        ...bearer(api.apiKey),
        'content-type': 'application/json',
        'content-length': 9,
      }),
    ),
  ]);
  const closed = sockets.map((socket) => once(socket.resume(), 'close'));
  const poll = await openSocket(api.url, head(`GET /v1/shops/${shop}/events?waitMs=60000`, bearer(api.apiKey)));
  const inFlight = api.send('create-user', { userId: 'ada' });
  await until(() => queue.getWaitingCount());

  const exited = api.stop();
  expect((await once(poll, 'data'))[0]).toMatch(/^HTTP\/1.1 200.*\{"items":\[\],"cursor":"0"\}$/s);
  await Promise.all(closed.slice(0, 2));
  await queue.resume();
  expect(await inFlight).toMatchObject({ status: 200, body: { status: 'accepted' } });
  await Promise.all(closed);
  expect(await exited).toBe(0);
  expect(api.output()).not.toContain('Could not drain');
});
