import type { Page } from '../../contract/reads.js';
import { type FailedJob, readFailedJobs } from '../../queue/failed-jobs.js';
import { queueKey } from '../../queue/keys.js';
import type { Connection } from '../../redis/connection.js';
import { numberIn, readCursor, writeCursor } from '../../store/paging.js';
import { pairsIn } from '../../store/walk.js';
import { withoutNames } from './job-view.js';

/** A command's id is looked for in so many of the newest failed jobs, which must each be opened. */
const SEARCHED = 1_000;

const shown = (job: FailedJob) => ({ ...job, cause: withoutNames(job.cause) });

const newest = async (redis: Connection, shop: string, from: number, count: number) =>
  pairsIn(await redis.zrevrange(queueKey(redis, shop, 'failed'), from, from + count - 1, 'WITHSCORES'));

/** A page of a shop's failed jobs, newest first, or those that have an id or hold a command with it. */
export async function failedJobs(
  redis: Connection,
  shop: string,
  { cursor, limit, id }: { cursor?: string; limit: number; id?: string },
): Promise<Page<FailedJob>> {
  if (id !== undefined) {
    const named = await failure(redis, shop, id);
    const others = await readFailedJobs(redis, shop, new Map(await newest(redis, shop, 0, SEARCHED)));
    const holding = others.filter(({ jobId, commandIds }) => jobId !== id && commandIds.includes(id));
    return { items: [...(named ? [named] : []), ...holding].slice(0, limit).map(shown), cursor: null };
  }
  const from = numberIn(readCursor('jobs', cursor) ?? '0');
  const found = await newest(redis, shop, from, limit + 1);
  const jobs = await readFailedJobs(redis, shop, new Map(found.slice(0, limit)));
  return { items: jobs.map(shown), cursor: found.length > limit ? writeCursor('jobs', String(from + limit)) : null };
}

/** A job, if it is failed. */
export async function failure(redis: Connection, shop: string, jobId: string): Promise<FailedJob | undefined> {
  const time = await redis.zscore(queueKey(redis, shop, 'failed'), jobId);
  return time === null ? undefined : (await readFailedJobs(redis, shop, new Map([[jobId, time]])))[0];
}
