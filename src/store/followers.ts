import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import type { Keys } from '../contract/names.js';
import { redisNowMs } from '../redis/clock.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { evalInBulk } from './bulk.js';
import { isCursor, numberOf, START } from './cursors.js';
import { readHold } from './delivery-hold.js';
import { lastEventOf, parseHead } from './head.js';
import { type ParkingChange, type ParkingFailure, parkingKeys } from './parking.js';
import { readAtOnce } from './read.js';
import { journalHolds, timeAfter } from './read-journal.js';
import { presentWorkers } from './workers.js';

const CHANGE_FOLLOWER = luaBeside(import.meta.url, 'change-follower');
const CLAIM_FOLLOWER = luaBeside(import.meta.url, 'claim-follower');
const SAVE_FOLLOWER = luaBeside(import.meta.url, 'save-follower');
const REMOVE_FOLLOWER = luaBeside(import.meta.url, 'remove-follower');

/*
 * The followers that Stockade runs. `followers` has the cursor up to which each is done, and no prune passes that.
 * `follower:<id>` has the rest, and the lease of the process that runs it.
 */

export type FollowerKind = 'webhook' | 'handler' | 'mirror';
export type FollowerId = `${FollowerKind}:${string}`;

export const MIRROR: FollowerId = 'mirror:postgres';

/** The mirror's progress while it has been asked to drop the events that Redis no longer has. */
export const REWIND = 'rewind';

/** A webhook reads an event again that it has had for longer than this, since its user may have been erased. */
export const STALE_AFTER_MS = 5_000;

export const kindOf = (id: FollowerId) => id.split(':')[0] as FollowerKind;
export const nameOf = (id: FollowerId) => id.split(':')[1]!;

export const followersKey = (keys: Keys) => `${keys.prefix}followers`;
const keysOfFollower = (keys: Keys, id: FollowerId) =>
  [followersKey(keys), `${keys.prefix}follower:${id}`, ...parkingKeys(keys, id)] as const;

export interface FollowerProblem {
  message: string;
  /** When the follower last began to fail. */
  since: string;
  /** Whether it needs an operator. */
  stopped: boolean;
}

interface Fields {
  /** Where the events go, fit to be shown. */
  target: string;
  /** JSON, which may hold secrets. */
  settings: string;
  /** Changes when an operator moves the follower, which voids what a process was about to save. */
  epoch: string;
  /** What its kind needs beside the cursor in order to go on. */
  progress: string;
  /** JSON, or empty. */
  problem: string;
}

export type StoredFollower = Fields & { cursor: string };

const problemIn = (stored: string | null) => (stored ? (JSON.parse(stored) as FollowerProblem) : undefined);

/** The fields with which a follower starts afresh. */
export const afresh = (progress = '') => ({ epoch: randomUUID(), progress, problem: '' });

export async function followerCursors(redis: Redis, keys: Keys) {
  return Object.entries(await redis.hgetall(followersKey(keys))).sort() as [FollowerId, string][];
}

/** Changes when an operator adds, removes, moves or restarts a follower, and not when one makes progress. */
export async function followerEpochs(redis: Redis, keys: Keys): Promise<string[]> {
  const ids = (await redis.hkeys(followersKey(keys))).sort() as FollowerId[];
  return Promise.all(ids.map(async (id) => `${id} ${await redis.hget(keysOfFollower(keys, id)[1], 'epoch')}`));
}

/** The cursor before the oldest event that is kept. */
export async function earliestCursor(redis: Redis, keys: Keys): Promise<string> {
  return (await redis.get(keys.prunedTo)) ?? START;
}

export async function readFollower(redis: Redis, keys: Keys, id: FollowerId): Promise<StoredFollower | undefined> {
  const [all, own] = keysOfFollower(keys, id);
  const [cursor, [target, settings, epoch, progress, problem]] = await readAtOnce<
    [string | null, [string, string, string, string, string]]
  >(redis, ['HGET', all, id], ['HMGET', own, 'target', 'settings', 'epoch', 'progress', 'problem']);
  return cursor === null ? undefined : { cursor, target, settings, epoch, progress, problem };
}

/** False if the follower's settings are not `expected`, which is undefined for one that must be new. */
export async function changeFollower(
  redis: Redis,
  keys: Keys,
  id: FollowerId,
  expected: string | undefined,
  { cursor = '', ...fields }: Partial<StoredFollower>,
): Promise<boolean> {
  // The mirror can make up for pruned events from the orders themselves.
  const mayBePruned = id === MIRROR ? 'yes' : '';
  const args = [id, expected ?? '', cursor, mayBePruned, ...Object.entries(fields).flat()];
  const verdict = await redis.eval(CHANGE_FOLLOWER, 5, ...keysOfFollower(keys, id), keys.prunedTo, ...args);
  if (verdict === 'expired') throw new StockadeError('cursor_expired', `The events after cursor ${cursor} were pruned`);
  return verdict === 'done';
}

/** Has whoever runs a follower drop what it holds, and go on from what it has saved. */
export async function restartFollower(redis: Redis, keys: Keys, id: FollowerId): Promise<void> {
  for (let stored; (stored = await readFollower(redis, keys, id));) {
    if (await changeFollower(redis, keys, id, stored.settings, { epoch: randomUUID() })) return;
  }
}

export async function removeFollower(redis: Redis, keys: Keys, id: FollowerId): Promise<boolean> {
  return (await redis.eval(REMOVE_FOLLOWER, 4, ...keysOfFollower(keys, id), id)) === 1;
}

/** Takes or renews the lease if it can. A lease of 0 ms gives it up. */
export async function claimFollower(redis: Redis, keys: Keys, id: FollowerId, token: string, leaseMs: number) {
  const reply = await redis.eval(CLAIM_FOLLOWER, 1, keysOfFollower(keys, id)[1], token, leaseMs);
  if (!reply) return undefined;
  const [held, epoch, settings, problem] = reply as [number, string, string, string];
  return { held: held === 1, epoch, settings, problem: problemIn(problem) };
}

/** Lua that runs after save-follower.lua in one script, with further keys and arguments. It must return something. */
export interface SavingStep {
  lua: string;
  keys: string[];
  args: string[];
}

export interface Saving {
  fields: Partial<StoredFollower>;
  parking?: ParkingChange[];
  step?: ((redis: Connection) => SavingStep) | undefined;
}

/**
 * Resolves with the reply of any further step, or with null if the caller no longer runs the follower in that epoch.
 */
export function saveFollower<Reply>(
  redis: Connection,
  keys: Keys,
  id: FollowerId,
  claim: { token: string; epoch: string },
  { fields: { cursor, ...fields }, parking = [], step }: Saving,
): Promise<Reply | null> {
  const saved = JSON.stringify({ id, ...claim, cursor, fields: Object.entries(fields).flat(), parking });
  const more = step?.(redis) ?? { lua: 'return 1', keys: [], args: [] };
  const names = [...keysOfFollower(keys, id), ...more.keys];
  return evalInBulk(redis, SAVE_FOLLOWER + more.lua, names, [saved].concat(more.args));
}

/** Where a follower starts that is to begin `after` a cursor, `0` or `now`. `option` names that in an error. */
export async function cursorAfter(redis: Redis, keys: Keys, after: string, option = '--after'): Promise<string> {
  if (after === 'now') return parseHead(await redis.get(keys.head)).cursor;
  if (after === START) return earliestCursor(redis, keys);
  if (!isCursor(after)) throw new StockadeError('invalid', `${option} must be the cursor of an event, 0 or now`);
  if (await journalHolds(redis, keys, after)) return after;
  throw new StockadeError('cursor_diverged', `The journal does not have the event of cursor ${after}`);
}

/** For each follower, the number of the last event that a prune may take. It is before any that is parked. */
export async function prunableTo(redis: Redis, keys: Keys): Promise<[FollowerId, number][]> {
  const marks = (await followerCursors(redis, keys)).map(async ([id, cursor]): Promise<[FollowerId, number]> => {
    const [, first = Infinity] = await redis.zrange(parkingKeys(keys, id)[0], '0', '0', 'WITHSCORES');
    return [id, Math.min(numberOf(cursor), Number(first) - 1)];
  });
  return Promise.all(marks);
}

export interface FollowerStatus {
  kind: FollowerKind;
  name: string;
  /** A webhook's scheme and host, a handler's queue, or the mirror's host and database. */
  target: string;
  /** `unattended` if no process runs it, `stopped` if it waits for an operator, and `held` if the whole shop does. */
  state: 'running' | 'failing' | 'stopped' | 'unattended' | 'held';
  /** Whether a process holds its lease or would take it when the shop wakes, even if it is stopped. */
  attended: boolean;
  /** Every event up to here is done or parked. */
  cursor: string;
  /** How many events come after the cursor, and how old the first of them is. */
  lag: number;
  lagMs: number;
  lastError?: { message: string; since: string };
  /** How many events are parked, and the error of the newest that was given up on. */
  parked: number;
  lastParked?: ParkingFailure;
}

/** How each of a shop's followers is doing. It reads no secret. */
export async function listFollowers(redis: Redis, keys: Keys): Promise<FollowerStatus[]> {
  const statuses = (await followerCursors(redis, keys)).map(async ([id, cursor]): Promise<FollowerStatus[]> => {
    const [, own, parkedKey, failuresKey] = keysOfFollower(keys, id);
    const [nowMs, hold, workers, nextAtMs, [head, [target, stored, heldUntil], parked, [failure]]] = await Promise.all([
      redisNowMs(redis),
      readHold(redis, keys),
      presentWorkers(redis, keys),
      timeAfter(redis, keys, cursor),
      readAtOnce<[string | null, (string | null)[], number, string[]]>(
        redis,
        ['GET', keys.head],
        ['HMGET', own, 'target', 'problem', 'heldUntil'],
        ['ZCARD', parkedKey],
        ['ZRANGE', failuresKey, '-1', '-1'],
      ),
    ]);
    if (!target) return [];
    const problem = problemIn(stored ?? null);
    const attended =
      Number(heldUntil) > nowMs || (!hold && workers.some((worker) => worker.includes(` ${kindOf(id)}`)));
    const state = problem?.stopped ? 'stopped' : !attended ? 'unattended' : problem ? 'failing' : 'running';
    return [
      {
        kind: kindOf(id),
        name: nameOf(id),
        target,
        state: hold ? 'held' : state,
        attended,
        cursor,
        lag: Math.max(lastEventOf(head) - numberOf(cursor), 0),
        lagMs: Math.max(nowMs - (nextAtMs ?? nowMs), 0),
        ...(problem && { lastError: { message: problem.message, since: problem.since } }),
        parked,
        ...(failure && { lastParked: JSON.parse(failure) as ParkingFailure }),
      },
    ];
  });
  return (await Promise.all(statuses)).flat();
}
