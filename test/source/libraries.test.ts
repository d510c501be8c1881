// What the source assumes of BullMQ and ioredis beyond their documented interfaces. Run this to raise either pin.
import { readFileSync } from 'node:fs';
import { Worker } from 'bullmq';
import { Command } from 'ioredis';
import { countUnfinished, measureBacklog } from '../../src/queue/backlog.js';
import { listFailedJobs } from '../../src/queue/failed-jobs.js';
import { Intake, WORKER_OPTIONS } from '../../src/queue/intake.js';
import { queueKey } from '../../src/queue/keys.js';
import { addAsText, isPaused } from '../../src/queue/queue.js';
import { shownQueue } from '../../src/queue/shown-queue.js';
import { queueOptions } from '../../src/redis/target.js';
import { callInBulk } from '../../src/store/bulk.js';
import { openShop, until } from '../support/shop.js';

const manifest = (folder) => JSON.parse(readFileSync(new URL(`../../${folder}/package.json`, import.meta.url)));

let shop, redis, queue, worker;
beforeEach(async () => {
  shop = await openShop({ strategies: [] });
  ({ queue } = shop);
  ({ redis } = await shop.link.session());
});
afterEach(async () => {
  await worker?.close();
  await shop.close();
});

const key = (name) => queueKey(redis, shop.name, name);

function work(Class, processor) {
  worker = new Class(queue.name, processor, { ...WORKER_OPTIONS, connection: queueOptions(shop.target, shop.name) });
  void worker.run();
}

test.each(['bullmq', 'ioredis'])('%s is pinned to the version that is tested', (name) => {
  expect(manifest('.').dependencies[name]).toBe(manifest(`node_modules/${name}`).version);
});

describe('BullMQ', () => {
  test('keeps unfinished jobs in the lists and sets that we count', async () => {
    await queue.add('active', {});
    worker = new Worker(queue.name, null, { connection: queueOptions(shop.target, shop.name) });
    await worker.getNextJob('token');
    await queue.addBulk([{}, { priority: 1 }, { delay: 600_000 }].map((opts) => ({ name: 'job', data: {}, opts })));
    expect(await countUnfinished(redis, shop.name)).toEqual({ waiting: 2, active: 1, delayed: 1 });
    expect(await measureBacklog(redis, shop.name, 100)).toEqual({ waiting: 2, active: 1, bytes: 2 * '{}'.length });

    await queue.pause();
    expect(await isPaused(redis, shop.name)).toBe(true);
    expect(await countUnfinished(redis, shop.name)).toMatchObject({ waiting: 2 });
  });

  test('keeps finished jobs in the fields, sets and stream that we read', async () => {
    work(Worker, async ({ name }) => (name === 'good' ? { fine: true } : Promise.reject(new Error('the cause'))));
    const [good, bad] = await queue.addBulk(['good', 'bad'].map((name) => ({ name, data: { id: name } })));
    await until(() => bad.isFailed());

    const stored = await redis.hgetall(key(good.id));
    expect(stored).toMatchObject({ name: 'good', data: '{"id":"good"}', returnvalue: '{"fine":true}' });
    expect(stored).toHaveProperty('processedOn');
    expect(await redis.zscore(key('completed'), good.id)).toBe(stored.finishedOn);
    expect(await listFailedJobs(redis, shop.name)).toMatchObject([{ commandIds: ['bad'], cause: 'the cause' }]);
    expect(await redis.type(key('events'))).toBe('stream');
  });

  test('obeys the options that a worker puts on a job, and does not store them', async () => {
    let runs = 0;
    work(Intake, () => Promise.reject(new Error(`run ${++runs}`)));
    const job = await queue.add('job', {}, { attempts: 1, removeOnFail: true });
    await until(() => job.isFailed());
    expect(await queue.getJob(job.id)).toMatchObject({ failedReason: 'run 50', opts: { attempts: 1 } });
  });

  test('stores a job that is added as text as it stores any other', async () => {
    await queue.add('job', { a: 1 }, { jobId: 'usual', removeOnComplete: true });
    await addAsText(queue, 'job', '{"a":1}', { jobId: 'text', removeOnComplete: true });
    const [usual, text] = await Promise.all(['usual', 'text'].map((jobId) => queue.getJob(jobId)));
    const own = { id: 'text', opts: { ...usual.opts, jobId: 'text' }, timestamp: expect.any(Number) };
    expect(text.asJSON()).toEqual({ ...usual.asJSON(), ...own });
    expect(await redis.lrange(key('wait'), 0, -1)).toEqual(['text', 'usual']);
  });

  test("has scripts that fetch and complete in a loop, and keep each job's order, delay and removal", async () => {
    const options = { late: { delay: 50, priority: 3 }, low: { priority: 2 }, high: { priority: 1 }, kept: {} };
    const jobs = Object.entries({ ...options, gone: { removeOnComplete: true } });
    await queue.addBulk(jobs.map(([jobId, opts]) => ({ name: 'job', data: {}, opts: { jobId, ...opts } })));
    const started = [];
    work(Intake, async ({ id }) => started.push(id));
    await until(async () => (await queue.getCompletedCount()) === 4);
    expect(started).toEqual(['kept', 'gone', 'high', 'low', 'late']);
    expect(await queue.getJob('high')).toMatchObject({ returnvalue: 3, attemptsMade: 1 });
    expect(await queue.getJob('gone')).toBeUndefined();
  });

  test("holds a fetch in bulk to the queue's global concurrency", async () => {
    await queue.setGlobalConcurrency(2);
    await queue.addBulk(Array(6).fill({ name: 'job', data: {} }));
    const active = [];
    work(Intake, async () => active.push(await queue.getActiveCount()));
    await until(async () => (await queue.getCompletedCount()) === 6);
    expect(Math.max(...active)).toBe(2);
  });

  test('lets a worker and a viewer open a job whose data is not JSON', async () => {
    const job = await queue.add('job', {});
    await redis.hset(key(job.id), 'data', '{');
    const viewed = shownQueue(redis, shop.name, undefined, (opened) => (opened.name = 'cleaned'));
    expect(await viewed.getJob(job.id)).toMatchObject({ name: 'cleaned', data: null });
    await viewed.close();
    work(Intake, async ({ data }) => data.problem);
    expect(await until(() => redis.hget(key(job.id), 'returnvalue'))).toBe('"data must be JSON"');
  });
});

describe('ioredis', () => {
  test.each([[['', 'plain', 'a\r\nb', 'x'.repeat(300)]], [['plain', 'é', '雪', '🎟']]])(
    'sends what our serializer writes, which is what its own would: %#',
    async (values) => {
      const args = [shop.keys.prefix + 'list', ...values];
      const [sent] = callInBulk({ sendCommand: (command) => [command] }, 'rpush', args);
      expect(Buffer.from(sent.toWritable({}))).toEqual(Buffer.from(new Command('rpush', args).toWritable({})));
      expect(await callInBulk(redis, 'rpush', args)).toBe(values.length);
      expect(await callInBulk(redis, 'lrange', [args[0], '0', '-1'])).toEqual(values);
    },
  );

  test('writes commands straight to a socket, which we can cork until the end of the tick', async () => {
    const replies = [redis.ping(), redis.ping()];
    expect(redis.stream.writableCorked).toBe(1);
    expect(redis.stream.writableLength).toBeGreaterThanOrEqual(2 * '*1\r\n$4\r\nping\r\n'.length);
    expect(await Promise.all(replies)).toEqual(['PONG', 'PONG']);
  });
});
