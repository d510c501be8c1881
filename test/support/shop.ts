import { randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { ShopClient } from '../../src/client/shop-client.js';
import { queueName } from '../../src/contract/names.js';
import { Link } from '../../src/redis/link.js';
import { queueOptions } from '../../src/redis/target.js';
import { Activity } from '../../src/queue/activity.js';
import { Intake, WORKER_OPTIONS } from '../../src/queue/intake.js';
import { prepareShop } from '../../src/server/core/prepare-shop.js';
import { ShopWorker } from '../../src/server/worker/shop-worker.js';
import { keysOf } from './keys.js';

export { until } from './waiting.js';

export const sharedRedisUrl = process.env.TEST_REDIS_URL;

const log = pino({ level: 'silent' });

export const freshShopName = () => `t-${randomUUID().slice(0, 13)}`;

/** A fresh shop on a real Redis, with a worker in this process for each strategy given. */
export async function openShop({
  strategies = ['script'],
  url = sharedRedisUrl,
  name = freshShopName(),
  budget = undefined,
  ...more
} = {}) {
  const target = { url };
  const settings = { redis: target, durability: 'strict', maxBacklog: 10_000, keepRejectionsMs: 86_400_000, ...more };
  const link = new Link(target, name, (session) => prepareShop(session, name, settings));
  await link.session();

  const activity = new Activity();
  const workers = [];
  function addWorker(strategy = 'script') {
    const worker = new ShopWorker(name, { ...settings, strategy }, activity, log, undefined, undefined, budget);
    const options = { ...WORKER_OPTIONS, connection: queueOptions(target, name) };
    worker.start(new Intake(queueName(name), (job) => worker.process(job), options));
    workers.push(worker);
    return worker;
  }
  strategies.forEach((strategy) => addWorker(strategy));

  const client = new ShopClient(target, name);
  const redis = new Redis(url);
  const queue = new Queue(queueName(name), { connection: redis });
  return {
    name,
    target,
    keys: keysOf(name),
    client,
    redis,
    /** For plain BullMQ jobs. */
    queue,
    link,
    activity,
    workers,
    addWorker,
    /** Sends a command under a fresh id, unless `fields` has one. */
    send: (type, fields) => client.send({ id: randomUUID(), type, ...fields }),
    async close() {
      await client.close();
      await Promise.all(workers.map((worker) => worker.close()));
      await queue.close();
      link.close();
      redis.disconnect();
    },
  };
}
