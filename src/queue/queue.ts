import type { JobJson, JobsOptions, Queue } from 'bullmq';
import { queueName } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { bullmq } from './bullmq.js';
import { queueKey } from './keys.js';

const KEEP_QUEUED = luaBeside(import.meta.url, 'keep-queued');

/** A shop's queue on a connection that is already open. Closing the queue leaves the connection open. */
export function queueOn(redis: Connection, shop: string, name = queueName(shop)): Queue {
  const options = { connection: redis, prefix: redis.queuePrefix, skipMetasUpdate: true, skipVersionCheck: true };
  // Each call reports its own error; without a listener BullMQ would print it as well.
  return new bullmq.Queue(name, options).on('error', () => undefined);
}

/** Lends a shop's queue on a connection that stays open. */
export async function withQueue<T>(
  redis: Connection,
  shop: string,
  use: (queue: Queue) => Promise<T>,
  name?: string,
): Promise<T> {
  const queue = queueOn(redis, shop, name);
  try {
    return await use(queue);
  } finally {
    await queue.close();
  }
}

/** Stores what `queue.add` would, for data that is already JSON. */
export function addAsText(queue: Queue, name: string, data: string, opts: JobsOptions & { jobId: string }) {
  const job = { name, data, opts: { attempts: 0, ...opts }, timestamp: Date.now() };
  return queue.getBackend().addJob(job as JobJson, opts.jobId);
}

export async function isPaused(redis: Connection, shop: string): Promise<boolean> {
  return (await redis.hexists(queueKey(redis, shop, 'meta'), 'paused')) === 1;
}

/** Puts a paused queue's jobs where any BullMQ's `resume` keeps them. Given a job, says whether it exists. */
export async function keepQueued(redis: Connection, shop: string, jobId?: string): Promise<boolean> {
  const job = jobId === undefined ? [] : [jobId];
  const keys = ['wait', 'paused', 'meta', 'marker', ...job].map((name) => queueKey(redis, shop, name));
  return (await redis.eval(KEEP_QUEUED, keys.length, ...keys, ...job)) === 1;
}
