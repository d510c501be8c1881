import type { Queue } from 'bullmq';
import { handlerQueueName, type HandlerSettings } from '../contract/handlers.js';
import { keysOf } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { holdKeys } from '../store/delivery-hold.js';
import { removeFollower, type SavingStep } from '../store/followers.js';
import { withQueue } from './queue.js';

const EXCHANGE_JOBS = luaBeside(import.meta.url, 'exchange-jobs');

export type NewJob = [id: string, name: string, data: string, options: string];

/** The ids of finished jobs whose ends the follower has noted, and which may therefore go. */
export interface Noted {
  completed: string[];
  failed: string[];
}

export type Exchanged =
  | 'held'
  | [completed: string[], failed: [id: string, cause: string][], waiting: number, active: number, all: number];

export const handlerQueueKey = ({ queuePrefix }: Connection, shop: string, name: string, key = '') =>
  `${queuePrefix}:${handlerQueueName(shop, name)}:${key}`;

/** As BullMQ stores them. They are the job's own, so that they hold for any worker. */
export const jobOptionsOf = ({ attempts, backoffMs }: HandlerSettings, traceparent?: string) =>
  JSON.stringify({
    attempts,
    backoff: backoffMs > 0 ? { type: 'exponential', delay: backoffMs } : undefined,
    removeOnComplete: false,
    removeOnFail: false,
    stackTraceLimit: 1,
    tm: traceparent && JSON.stringify({ traceparent }),
  });

/** Removes the jobs that were noted, adds new ones, and tells what has become of the others. */
export const exchangeJobs =
  (shop: string, name: string, noted: Noted, jobs: NewJob[]) =>
  (redis: Connection): SavingStep => ({
    lua: EXCHANGE_JOBS,
    keys: [holdKeys(keysOf(shop))[0], keysOf(shop).loss],
    args: [handlerQueueKey(redis, shop, name), String(Date.now()), JSON.stringify(noted)].concat(...jobs),
  });

/** Lends a handler's queue on a connection that stays open. */
export const withHandlerQueue = <T>(redis: Connection, shop: string, name: string, use: (queue: Queue) => Promise<T>) =>
  withQueue(redis, shop, use, handlerQueueName(shop, name));

/** Says whether there was such a handler. Its queue goes either way, which finishes a removal that was cut short. */
export async function removeHandler(redis: Connection, shop: string, name: string): Promise<boolean> {
  const existed = await removeFollower(redis, keysOf(shop), `handler:${name}`);
  await withHandlerQueue(redis, shop, name, (queue) => queue.obliterate({ force: true }));
  return existed;
}
