import type { Page } from '../../contract/reads.js';
import { type FailedJob, readFailedJobs } from '../../queue/failed-jobs.js';
import { queueKey } from '../../queue/keys.js';
import type { Connection } from '../../redis/connection.js';
import { numberIn, readCursor, writeCursor } from '../../store/paging.js';
import { pairsIn } from '../../store/walk.js';
import { withoutNames } from './job-view.js';

/** A page of a shop's failed jobs, newest first. */
export async function failedJobs(
  redis: Connection,
  shop: string,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<Page<FailedJob>> {
  const from = numberIn(readCursor('jobs', cursor) ?? '0');
  const found = pairsIn(await redis.zrevrange(queueKey(redis, shop, 'failed'), from, from + limit, 'WITHSCORES'));
  const jobs = await readFailedJobs(redis, shop, new Map(found.slice(0, limit)));
  return {
    items: jobs.map((job) => ({ ...job, cause: withoutNames(job.cause) })),
    cursor: found.length > limit ? writeCursor('jobs', String(from + limit)) : null,
  };
}

/** A job, if it is failed. */
export async function failure(redis: Connection, shop: string, jobId: string): Promise<FailedJob | undefined> {
  const time = await redis.zscore(queueKey(redis, shop, 'failed'), jobId);
  return time === null ? undefined : (await readFailedJobs(redis, shop, new Map([[jobId, time]])))[0];
}
