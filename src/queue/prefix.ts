import { DEFAULT_QUEUE_PREFIX, keysOf } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { countWorkers } from '../store/workers.js';
import { countIn, UNFINISHED } from './backlog.js';

const counted = (count: number, what: string) => (count > 0 ? [`${count} ${what}${count === 1 ? '' : 's'}`] : []);

/** A shop has one queue. Says why it cannot move to this connection's prefix, if that would leave anything behind. */
export async function prefixProblem(redis: Connection, shop: string): Promise<string | undefined> {
  const keys = keysOf(shop);
  const [format, stored] = await redis.mget(keys.format, keys.queuePrefix);
  const queuePrefix = stored ?? DEFAULT_QUEUE_PREFIX;
  if (!format || queuePrefix === redis.queuePrefix) return undefined;

  const [jobs, workers] = await Promise.all([countIn(redis, shop, UNFINISHED, queuePrefix), countWorkers(redis, keys)]);
  const unfinished = jobs.reduce((sum, some) => sum + some);
  const left = [...counted(unfinished, 'unfinished job'), ...counted(workers, 'running worker')];
  if (left.length === 0) return undefined;
  return (
    `STOCKADE_QUEUE_PREFIX is "${redis.queuePrefix}", but the shop's queue is under "${queuePrefix}", with ` +
    `${left.join(' and ')}: let it drain, retry or discard its failed jobs, and stop its workers first`
  );
}
