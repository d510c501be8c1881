import { DEFAULT_QUEUE_PREFIX, keysOf } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import type { Session } from '../redis/session.js';
import { countWorkers } from '../store/workers.js';
import { countIn, UNFINISHED } from './backlog.js';

const CLAIM_PREFIX = luaBeside(import.meta.url, 'claim-prefix');

const counted = (count: number, what: string) => (count > 0 ? [`${count} ${what}${count === 1 ? '' : 's'}`] : []);

export const movedTo = (prefix: string) =>
  `another service has moved the queue to "${prefix}": give all the same STOCKADE_QUEUE_PREFIX`;

/** Says so if the shop's queue is no longer under this connection's prefix. */
export async function prefixProblem(redis: Connection, shop: string): Promise<string | undefined> {
  const stored = await redis.get(keysOf(shop).queuePrefix);
  return stored && stored !== redis.queuePrefix ? movedTo(stored) : undefined;
}

/**
 * A shop has one queue. This puts it under the session's prefix, or says why not. Only a service that is `starting`
 * and `mayMove` it replaces another prefix, and only if that leaves nothing behind.
 */
export async function claimPrefix(
  { redis, replication }: Session,
  shop: string,
  { starting, mayMove }: { starting: boolean; mayMove: boolean },
): Promise<string | undefined> {
  const keys = keysOf(shop);
  const own = redis.queuePrefix;
  const replace = (old: string) =>
    redis.eval(CLAIM_PREFIX, 2, keys.format, keys.queuePrefix, own, old, DEFAULT_QUEUE_PREFIX) as Promise<string>;
  const current = await replace(own);
  if (current === own) return undefined;
  if (!starting) return movedTo(current);

  const differs = `STOCKADE_QUEUE_PREFIX is "${own}", but the shop's queue is under "${current}"`;
  if (!mayMove) return `${differs}: set it to that. To move the queue, first start a worker with the new prefix set`;
  const [jobs, workers] = await Promise.all([countIn(redis, shop, UNFINISHED, current), countWorkers(redis, keys)]);
  const unfinished = jobs.reduce((sum, some) => sum + some);
  const left = [
    ...counted(unfinished, 'unfinished job'),
    ...counted(workers, 'running worker'),
    ...counted(replication.apiServices, 'running API service'),
  ];
  if (left.length > 0) {
    return `${differs}, with ${left.join(' and ')}: let it drain, retry or discard its failed jobs, and stop its services first`;
  }
  const winner = await replace(current);
  return winner === own ? undefined : movedTo(winner);
}
