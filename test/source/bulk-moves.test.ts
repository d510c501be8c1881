// Our scripts fetch and complete most jobs themselves, so they must leave in Redis what BullMQ's would.
import { FlowProducer, Queue, Worker } from 'bullmq';
import { BulkMoves } from '../../src/queue/bulk-moves.js';
import { afterwards, own } from '../faults/rig.js';
import { openShop } from '../support/shop.js';

const OPTIONS = {
  first: {},
  kept: {},
  gone: { removeOnComplete: true },
  retried: { attempts: 3 },
  unique: { deduplication: { id: 'only' } },
  aged: { removeOnComplete: { age: 3_600 } },
  suspect: {},
  unlocked: {},
  urgent: { priority: 1 },
  last: { priority: 2 },
};
const JOBS = Object.keys(OPTIONS).length + 1;

/** All that Redis holds of a queue, without its name and times. */
async function contentsOf(redis, { name }) {
  const readers = {
    string: (key) => redis.get(key),
    hash: (key) => redis.hgetall(key),
    list: (key) => redis.lrange(key, 0, -1),
    set: async (key) => (await redis.smembers(key)).sort(),
    zset: async (key) => (await redis.zrange(key, 0, -1)).sort(),
    stream: async (key) => (await redis.xrange(key, '-', '+')).map(([, fields]) => fields.join(' ')).sort(),
  };
  const contents = {};
  for (const key of await redis.keys(`bull:${name}:*`)) contents[key] = await readers[await redis.type(key)](key);
  const text = JSON.stringify(contents).replaceAll(name, 'queue');
  return JSON.parse(text.replace(/\d{13}/g, 'time'));
}

test('a fetch and a completion in bulk leave each kind of job as BullMQ does', async () => {
  const shop = await own(openShop({ strategies: [] }));
  const { redis } = await shop.link.session();
  const connection = { url: shop.target.url };
  const flows = await own(new FlowProducer({ connection }));

  async function filled(suffix) {
    const name = `${shop.queue.name}-${suffix}`;
    const [queue, worker] = [new Queue(name, { connection }), new Worker(name, null, { connection })];
    afterwards(() => Promise.all([queue.close(), worker.close()]));
    const job = (jobId, opts) => ({ name: 'job', queueName: name, data: { jobId }, opts: { jobId, ...opts } });
    await queue.addBulk(Object.entries(OPTIONS).map(([jobId, opts]) => job(jobId, opts)));
    await flows.add({ ...job('parent'), children: [job('child')] });
    await redis.hset(queue.toKey('retried'), 'atm', 1, 'ats', 1);
    await queue.addJobLog('gone', 'A line');
    return worker;
  }
  const [theirs, ours] = [await filled('theirs'), await filled('ours')];
  const expectSame = async () => expect(await contentsOf(redis, ours)).toEqual(await contentsOf(redis, theirs));

  const jobs = [];
  while (jobs.length < JOBS) jobs.push(await theirs.getNextJob('token'));
  const moves = new BulkMoves(redis, ours.backend, ours.toKey);
  const fetched = await moves.take('token', 30_000, { fewest: JOBS, most: JOBS, bytes: 0 });
  expect(fetched.map((open) => open().next.slice(0, 2))).toMatchObject(
    jobs.map(({ id, attemptsStarted }) => [{ attemptsStarted, processedOn: expect.any(Number) }, id]),
  );
  expect(await redis.pttl(ours.toKey('kept:lock'))).toBeGreaterThan(0);
  await expectSame();

  for (const { toKey } of [theirs, ours]) {
    await Promise.all([redis.sadd(toKey('stalled'), 'suspect'), redis.set(toKey('unlocked:lock'), 'another')]);
  }
  const ended = async (ends) => (await Promise.allSettled(ends)).map(({ reason }) => reason?.message);
  expect(await ended(jobs.map((job) => moves.complete(job, { id: job.id }, 'token', false)))).toEqual(
    await ended(jobs.map((job) => job.moveToCompleted({ id: job.id }, 'token', false))),
  );
  await expectSame();
});
