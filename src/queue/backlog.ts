import { MALFORMED } from '../contract/jobs.js';
import { keysOf } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { type Read, readAtOnce } from '../store/read.js';
import { countWorkers } from '../store/workers.js';
import { queueKey } from './keys.js';
import { forEachJob } from './stored-job.js';

const COUNT_OWED = luaBeside(import.meta.url, 'count-owed');
const MEASURE_BACKLOG = luaBeside(import.meta.url, 'measure-backlog');
const OLDEST_JOB = luaBeside(import.meta.url, 'oldest-job');
const FAILED_PER_LOOK = 1_000;

/** A `failed` job is owed a result, and a `malformed` one is not. */
export const JOB_STATES = ['waiting', 'active', 'delayed', 'failed', 'malformed'] as const;

export interface QueueState {
  jobs: Record<(typeof JOB_STATES)[number], number>;
  workers: number;
}

/**
 * Of a queue's states, these are lists and the rest are sorted sets. BullMQ 5 has a paused queue's jobs in `paused`.
 */
const LISTS = ['wait', 'paused', 'active'];
/** Jobs that are active or next in line. */
export const DUE = [...LISTS, 'prioritized'];
/** Every job that may yet be run. */
export const UNFINISHED = [...DUE, 'delayed', 'waiting-children', 'failed'];

/** How many jobs are in each state, at one moment. */
export function countIn(redis: Connection, shop: string, states: string[], queuePrefix = redis.queuePrefix) {
  const count = (state: string): Read => [
    LISTS.includes(state) ? 'LLEN' : 'ZCARD',
    queueKey({ queuePrefix }, shop, state),
  ];
  return readAtOnce<number[]>(redis, ...states.map(count));
}

export async function countUnfinished(redis: Connection, shop: string) {
  const [wait, paused, active, prioritized, delayed] = await countIn(redis, shop, [...DUE, 'delayed']);
  return { waiting: wait! + paused! + prioritized!, active: active!, delayed: delayed! };
}

export async function hasJobs(redis: Connection, shop: string, states = DUE): Promise<boolean> {
  return (await redis.exists(states.map((state) => queueKey(redis, shop, state)))) > 0;
}

/** When the first delayed job is due, by its producer's clock. BullMQ keeps a counter in a score's last 12 bits. */
export async function nextDelayedAtMs(redis: Connection, shop: string): Promise<number> {
  const [, score = Infinity] = await redis.zrange(queueKey(redis, shop, 'delayed'), '0', '0', 'WITHSCORES');
  return Math.floor(Number(score) / 2 ** 12);
}

/** The jobs that a queue has in some states, at one moment. */
export async function jobIdsIn(redis: Connection, states: string[], keyOf: (state: string) => string) {
  const list = (state: string): Read => [LISTS.includes(state) ? 'LRANGE' : 'ZRANGE', keyOf(state), '0', '-1'];
  return (await readAtOnce<string[][]>(redis, ...states.map(list))).flat();
}

/** Visits the stored name and data of each job that may yet be run. */
export async function forEachUnfinishedJob(
  redis: Connection,
  shop: string,
  visit: (name: string, data: string) => void,
) {
  const jobIds = await jobIdsIn(redis, UNFINISHED, (state) => queueKey(redis, shop, state));
  await forEachJob(redis, shop, jobIds, ({ name, data }) => visit(name, data));
}

/**
 * Estimates the size of the waiting and active jobs. Each command of a client's job counts for at least `commandBytes`.
 */
export async function measureBacklog(redis: Connection, shop: string, commandBytes: number) {
  const keys = DUE.map((state) => queueKey(redis, shop, state));
  const reply = await redis.eval(MEASURE_BACKLOG, keys.length, ...keys, queueKey(redis, shop, ''), commandBytes);
  const [waiting, active, bytes] = reply as [number, number, number];
  return { waiting, active, bytes };
}

/** The age of the oldest job that is active or next in line, from when its producer's clock had it due. */
export function oldestJobAgeMs(redis: Connection, shop: string): Promise<number> {
  const keys = DUE.map((name) => queueKey(redis, shop, name));
  return redis.eval(OLDEST_JOB, keys.length, ...keys, queueKey(redis, shop, '')) as Promise<number>;
}

/** Looks at a shop's queue, at a cost that does not grow with it. */
export class QueueWatch {
  /** If there are too many failed jobs for one look, they are counted over several. */
  private pass = { from: 0, owed: 0, owedLastPass: 0 };

  constructor(private readonly link: { shop: string; session(): Promise<{ redis: Connection }> }) {}

  async look(): Promise<QueueState> {
    const { shop } = this.link;
    const { redis } = await this.link.session();
    const [unfinished, failed, workers] = await Promise.all([
      countUnfinished(redis, shop),
      this.countFailed(redis),
      countWorkers(redis, keysOf(shop)),
    ]);
    return { jobs: { ...unfinished, ...failed }, workers };
  }

  private async countFailed(redis: Connection): Promise<{ failed: number; malformed: number }> {
    const key = (name: string) => queueKey(redis, this.link.shop, name);
    const { from, owed: before, owedLastPass } = this.pass;
    const next = from + FAILED_PER_LOOK;
    const reply = await redis.eval(COUNT_OWED, 1, key('failed'), key(''), MALFORMED, from, next - 1);
    const [all, found] = reply as [number, number];
    const owed = before + found;
    this.pass = next < all ? { from: next, owed, owedLastPass } : { from: 0, owed: 0, owedLastPass: owed };
    const failed = Math.min(all, Math.max(owed, this.pass.owedLastPass));
    return { failed, malformed: all - failed };
  }
}
