import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { auditShop } from '../../src/operations/audit/index.js';
import { keysOf } from '../support/keys.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { gatherCrowd } from './crowd.js';
import {
  becomesReady,
  clientOf,
  complains,
  idleShop,
  order,
  own,
  queueOf,
  redisOf,
  serve,
  sharedShop,
  spawn,
  STRATEGIES,
} from './rig.js';

test('a rolling change of strategy under load: each SIGTERM finishes the work in hand, and exits with 0', async () => {
  const env = sharedShop();
  const queue = queueOf(env);
  let old = await spawn({ ...env, STOCKADE_STRATEGY: STRATEGIES.at(-1) });
  const crowd = await gatherCrowd(env);
  for (const strategy of STRATEGIES) {
    const next = await spawn({ ...env, STOCKADE_STRATEGY: strategy });
    await crowd.progress();
    expect(await old.stop()).toBe(0);
    await crowd.progress();
    old = next;
  }
  await crowd.verify();
  expect(crowd.errors).toEqual([]);
  expect((await queue.getCompleted()).filter((job) => job.stalledCounter > 0)).toEqual([]);
});

test('SIGTERM leaves no job half done, and exits with 0 even when Redis is away', async () => {
  const { env, nodes } = await own(startSingle());
  await idleShop(env);
  const queue = queueOf(env);
  const [busy, stranded] = await Promise.all([spawn(env), spawn({ ...env, STOCKADE_SHOPS: 'other' })]);
  await queue.pause();
  await queue.addBulk(Array.from({ length: 3_000 }, (_, i) => ({ name: 'place-order', data: order(`o${i}`) })));
  await queue.resume();
  await until(async () => (await queue.getWaitingCount()) < 3_000);
  expect(await busy.stop()).toBe(0);
  const { active, failed, waiting } = await queue.getJobCounts();
  expect({ active, failed }).toEqual({ active: 0, failed: 0 });
  expect(await clientOf(env).sale('gpu')).toMatchObject({ sold: 3_000 - waiting });

  await queue.close();
  await nodes[0].kill();
  expect(await stranded.stop()).toBe(0);
});

test("a worker that is standing by is ready, and decides a killed worker's jobs within 10 s", async () => {
  const env = sharedShop({ STOCKADE_STRATEGY: 'lock' });
  const client = await idleShop(env);
  const [queue, redis, keys] = [queueOf(env), redisOf(env), keysOf(client.shop)];
  const doomed = await spawn(env);

  // While the lock is taken, a worker holds on to its job, and loses again and again.
  await redis.set(keys.lock, 'someone');
  await client.enqueue(order('held-by-the-doomed'));
  await until(() => queue.getActiveCount());
  doomed.process.kill('SIGSTOP');
  await redis.set(keys.lead, 'the doomed worker');
  const survivor = await serve(env);
  await client.enqueue(order('held-by-the-survivor'));
  await until(() => survivor.workers[0].started.standby.standingBy);
  await redis.del(keys.lock);
  await becomesReady(survivor);

  await doomed.stop('SIGKILL');
  await redis.pexpire(keys.lead, 1_000);
  expect(await until(() => client.result('held-by-the-doomed'), 10_000)).toMatchObject({ status: 'accepted' });
});

test('/readyz says when a worker is alive but not fetching', async () => {
  const env = sharedShop();
  const queue = queueOf(env);
  const service = await spawn(env);
  const readiness = (status) =>
    until(async () => {
      const response = await service.request('/readyz');
      const body = await response.text();
      return response.status === status && body;
    });
  await readiness(200);
  await queue.pause();
  expect(await readiness(503)).toMatch(/paused.*not fetching/);
  expect((await service.request('/healthz')).status).toBe(200);
  await queue.resume();
  await readiness(200);
});

test('a worker that leaves jobs waiting is not ready, whatever the cause', async () => {
  const env = sharedShop();
  const queue = queueOf(env);
  await queue.setGlobalRateLimit(1, 600_000);
  const service = await serve(env);
  await queue.addBulk(['a', 'b'].map((id) => ({ name: 'place-order', data: order(id) })));
  await complains(service, /jobs are waiting, but the worker is not fetching/);
});

test('a backup taken under load restores to a sound shop, with its results and its queue', async () => {
  const [live, spare] = await Promise.all([own(startSingle()), own(startSingle({ settings: { appendonly: 'no' } }))]);
  const [[source], [copy]] = [live.nodes, spare.nodes];
  await serve(live.env);
  const crowd = await gatherCrowd(live.env);
  const earlier = await crowd.client.result('o0');
  await queueOf(live.env).add('place-order', order('queued', { id: 'queued' }), { delay: 600_000, jobId: 'later' });

  await source.call('BGSAVE');
  await until(async () => (await source.info()).rdb_bgsave_in_progress === '0');
  await copy.kill();
  await rm(join(copy.dir, 'appendonlydir'), { recursive: true, force: true });
  await cp(join(source.dir, 'dump.rdb'), join(copy.dir, 'dump.rdb'));
  await crowd.verify();

  await copy.start();
  await copy.call('CONFIG', 'SET', 'appendonly', 'yes');
  await copy.call('CONFIG', 'REWRITE');
  await until(async () => /aof_rewrite_in_progress:0\s+aof_rewrite_scheduled:0/.test(await copy.call('INFO')));
  await copy.restart();

  expect((await auditShop(spare.target, 'main')).problems).toEqual([]);
  await serve(spare.env);
  const client = clientOf(spare.env);
  expect(await client.send(order('o0'))).toEqual({ ...earlier, replayed: true });
  await (await queueOf(spare.env).getJob('later')).promote();
  expect(await until(() => client.result('queued'))).toMatchObject({ status: 'accepted' });
});
