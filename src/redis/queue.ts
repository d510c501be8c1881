import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { queueName } from '../contract/names.js';

/** A shop's queue on a connection that is already open. Closing the queue leaves the connection open. */
export function queueOn(redis: Redis, shop: string): Queue {
  const queue = new Queue(queueName(shop), { connection: redis, skipMetasUpdate: true, skipVersionCheck: true });
  // Each call reports its own error; without a listener BullMQ would print it as well.
  queue.on('error', () => undefined);
  return queue;
}
