import { type Queue, QueueKeys } from 'bullmq';
import type { Redis } from 'ioredis';
import { queueName } from '../contract/names.js';
import { queueOn } from '../redis/queue.js';

/** The name of one of a queue's keys, or of a job's. */
export const queueKey = (shop: string, name: string) => new QueueKeys().toKey(queueName(shop), name);

/** Lends a shop's queue on a connection that stays open. */
export async function withQueue<T>(redis: Redis, shop: string, use: (queue: Queue) => Promise<T>): Promise<T> {
  const queue = queueOn(redis, shop);
  try {
    return await use(queue);
  } finally {
    await queue.close();
  }
}

/** A job may carry a megabyte, so only a few are read at once. */
const JOBS_AT_ONCE = 16;

export async function forEachJob(jobIds: string[], visit: (jobId: string) => Promise<void>): Promise<void> {
  for (let from = 0; from < jobIds.length; from += JOBS_AT_ONCE) {
    await Promise.all(jobIds.slice(from, from + JOBS_AT_ONCE).map(visit));
  }
}
