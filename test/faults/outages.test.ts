import { connect } from '../../src/client/index.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { gatherCrowd } from './crowd.js';
import {
  becomesReady,
  clientOf,
  complains,
  deposit,
  idleShop,
  order,
  own,
  queueOf,
  serve,
  sharedShop,
  shopPerStrategy,
  stock,
  STRATEGIES,
} from './rig.js';

test('a Redis that is away at the start gives a clear error, and is used when it comes', async () => {
  const { env, nodes } = await own(startSingle());
  await nodes[0].kill();
  const service = await serve(env);
  const client = clientOf(env);
  const away = { code: 'unavailable', message: expect.stringContaining(`Cannot reach Redis at ${nodes[0].address}`) };
  await expect(connect({ url: env.REDIS_URL })).rejects.toMatchObject(away);
  await expect(client.send(order('o'))).rejects.toMatchObject(away);
  await expect(client.sale('gpu')).rejects.toMatchObject(away);
  expect(await service.problems()).toEqual([away.message]);

  await nodes[0].start();
  // Nothing but the worker itself may mark the shop as served here.
  await until(() => nodes[0].call('EXISTS', 'stockade:{main}:format'));
  await stock(client);
  expect(await client.send(order('o'))).toMatchObject({ status: 'accepted' });
  await becomesReady(service);
});

test('under every strategy, work resumes after Redis loses its scripts, cuts everyone off or is killed', async () => {
  const { env, nodes } = await own(startSingle());
  const shops = shopPerStrategy(env);
  await Promise.all(shops.map(serve));
  const crowds = await Promise.all(shops.map(gatherCrowd));
  for (const fault of ['SCRIPT FLUSH', 'CLIENT KILL TYPE normal']) {
    await nodes[0].call(...fault.split(' '));
    await Promise.all(crowds.map((crowd) => crowd.progress()));
  }
  await nodes[0].restart();
  await Promise.all(crowds.map((crowd) => crowd.verify()));
});

const setting = (name, bad, good) => [
  ['CONFIG', 'SET', name, bad],
  ['CONFIG', 'SET', name, good],
];

describe.each(STRATEGIES)('%s', (strategy) => {
  test.each([
    ['full', ...setting('maxmemory', 1, 0)],
    ['refusing writes', ...setting('min-replicas-to-write', 1, 0)],
    ['read-only', ['REPLICAOF', '127.0.0.1', 'itself'], ['REPLICAOF', 'NO', 'ONE']],
  ])('a Redis that is %s delays jobs, and fails none', async (_state, begin, end) => {
    const { env, nodes } = await own(startSingle());
    const [node] = nodes;
    const client = await idleShop(env);
    const queue = queueOf(env);
    const jobs = Array.from({ length: 300 }, (_, i) => ({ name: 'deposit', data: deposit(`d${i}`) }));
    await queue.addBulk(jobs);
    const service = await serve({ ...env, STOCKADE_STRATEGY: strategy });
    // However quick the worker is, the last job is still in hand when the fault begins.
    let begun;
    const beginning = new Promise((resolve) => (begun = resolve));
    const [worker] = service.workers;
    const process = worker.process.bind(worker);
    worker.process = (job) => (job.data.id === 'd299' ? beginning.then(() => process(job)) : process(job));

    await node.using(async (redis) => {
      await redis.ping();
      await until(() => redis.llen(queue.toKey('active')));
      await redis.call(...begin.map((word) => (word === 'itself' ? node.port : word)));
      begun();
      await until(async () => /errorstat_(OOM|NOREPLICAS|READONLY)/.test(await redis.info('errorstats')));
      await redis.call(...end);
    });
    await until(async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0, 15_000);
    expect(await queue.getFailedCount()).toBe(0);
    expect(await client.user('ada')).toMatchObject({ funds: 5 * jobs.length });
    await becomesReady(service);
  });
});

test('a job whose completion Redis turns away runs again, and is not failed', async () => {
  const env = sharedShop();
  const client = await idleShop(env);
  const queue = queueOf(env);
  const service = await serve(env);
  const [worker] = service.workers;
  const process = worker.process.bind(worker);
  // This is what a completion meets when it waits for a connection that Redis then refuses.
  worker.process = async (job) => {
    worker.process = process;
    const result = await process(job);
    job.moveToCompleted = () => Promise.reject(new Error('ERR max number of clients reached'));
    return result;
  };
  const job = await queue.add('deposit', deposit('d'));
  await until(async () => ['completed', 'failed'].includes(await job.getState()));
  expect(await job.getState()).toBe('completed');
  expect(await client.user('ada')).toMatchObject({ funds: 5 });
});

test('readiness answers while Redis is frozen', async () => {
  const { env, nodes } = await own(startSingle());
  const service = await serve(env);
  await becomesReady(service);
  nodes[0].freeze();
  await complains(service, /not answering/);
  nodes[0].thaw();
  await becomesReady(service);
});
