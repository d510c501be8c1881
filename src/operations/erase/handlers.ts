import type { Redis } from 'ioredis';
import { eventNumberOf } from '../../contract/handlers.js';
import { type Keys, keysOf } from '../../contract/names.js';
import { jobIdsIn, UNFINISHED } from '../../queue/backlog.js';
import { handlerQueueKey } from '../../queue/handler-queue.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside } from '../../redis/lua.js';
import { numberOf } from '../../store/cursors.js';
import { followerCursors, type FollowerId, kindOf, nameOf, restartFollower } from '../../store/followers.js';
import { lastEventOf } from '../../store/head.js';
import { type ParkingFailure, parkingKeys } from '../../store/parking.js';
import { partsOf } from '../../store/walk.js';
import { inOrder, readShown } from './events.js';

const ERASE_JOB = luaBeside(import.meta.url, 'erase-handler-job');
const REPLACE_MEMBER = luaBeside(import.meta.url, 'replace-member');

const ERASED = '(erased)';

/**
 * Brings the jobs of a shop's handlers in line with a journal that has been erased. The errors of the `touched` events
 * go too, since a handler may have quoted them. Resolves with how many jobs lost some of their data.
 */
export async function eraseFromHandlers(redis: Connection, shop: string, touched: Set<number>): Promise<number> {
  const keys = keysOf(shop);
  let changed = 0;
  for (const [id] of await followerCursors(redis, keys)) {
    if (kindOf(id) !== 'handler') continue;
    // From here on, nothing that its follower has read before can become a job.
    await restartFollower(redis, keys, id);
    const key = (name: string) => handlerQueueKey(redis, shop, nameOf(id), name);
    const jobIds = await jobIdsIn(redis, [...UNFINISHED, 'completed'], key);
    for (const part of partsOf(jobIds)) changed += await eraseJobs(redis, keys, part, key, touched);
    await redis.xtrim(key('events'), 'MAXLEN', 0);
    await eraseErrors(redis, keys, id, touched);
  }
  return changed;
}

async function eraseJobs(redis: Redis, keys: Keys, ids: string[], key: (name: string) => string, touched: Set<number>) {
  const byNumber = new Map(ids.map((jobId) => [eventNumberOf(jobId), jobId]));
  const last = lastEventOf(await redis.get(keys.head));
  const events = await readShown(redis, keys, inOrder([...byNumber.keys()].filter((number) => number <= last)));
  const changes = events.map(async (event) => {
    const number = numberOf(event.cursor);
    const [job, data] = [key(byNumber.get(number)!), JSON.stringify(event)];
    const differs = (await redis.hget(job, 'data')) !== data;
    const isThere =
      (differs || touched.has(number)) && (await redis.eval(ERASE_JOB, 2, job, `${job}:logs`, data, ERASED));
    return differs && isThere === 1;
  });
  return (await Promise.all(changes)).filter(Boolean).length;
}

async function eraseErrors(redis: Redis, keys: Keys, id: FollowerId, touched: Set<number>): Promise<void> {
  const [, failures] = parkingKeys(keys, id);
  if ((await redis.exists(failures)) === 0) return;
  for (const numbers of partsOf(touched)) {
    const replacements = numbers.map(async (number) => {
      const [stored] = await redis.zrangebyscore(failures, number, number);
      const erased = stored && JSON.stringify({ ...(JSON.parse(stored) as ParkingFailure), message: ERASED });
      if (erased) await redis.eval(REPLACE_MEMBER, 1, failures, number, stored, erased);
    });
    await Promise.all(replacements);
  }
}
