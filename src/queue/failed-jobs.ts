import type { Job, Queue } from 'bullmq';
import { MALFORMED } from '../contract/jobs.js';
import { isoTime } from '../contract/values.js';
import type { Connection } from '../redis/connection.js';
import { pairsIn, scanPages } from '../store/walk.js';
import { bullmq } from './bullmq.js';
import { shieldParent } from './flows.js';
import { queueKey } from './keys.js';
import { withQueue } from './queue.js';
import { forEachJob, idsInJob } from './stored-job.js';

export interface FailedJob {
  jobId: string;
  /** A command's type, or `batch`. */
  name: string;
  commandIds: string[];
  failedAt: string;
  cause: string;
  /** Any other failed job is owed a result. */
  malformed: boolean;
}

/** Reads jobs from their ids and scores in the set of failed jobs. It leaves out their data, which may hold codes. */
export async function readFailedJobs(redis: Connection, shop: string, times: Map<string, string>) {
  const jobs: FailedJob[] = [];
  await forEachJob(redis, shop, [...times.keys()], ({ jobId, name, data, failedReason: cause }) => {
    if (cause === undefined) return;
    const failedAt = isoTime(Number(times.get(jobId)));
    const commandIds = idsInJob(name, data, ['id']);
    jobs.push({ jobId, name, commandIds, failedAt, cause, malformed: cause.startsWith(MALFORMED) });
  });
  return jobs;
}

/** Oldest first. */
export async function listFailedJobs(redis: Connection, shop: string): Promise<FailedJob[]> {
  const jobs = new Map<string, FailedJob>();
  const pages = scanPages((cursor, count) => redis.zscan(queueKey(redis, shop, 'failed'), cursor, 'COUNT', count));
  for await (const [, flat] of pages) {
    for (const job of await readFailedJobs(redis, shop, new Map(pairsIn(flat)))) jobs.set(job.jobId, job);
  }
  return [...jobs.values()].sort((a, b) => a.failedAt.localeCompare(b.failedAt));
}

/** Acts on each job in the order given, and returns those that were still failed. */
function whileFailed(
  redis: Connection,
  shop: string,
  jobs: FailedJob[],
  act: (job: Job, queue: Queue) => Promise<boolean>,
): Promise<FailedJob[]> {
  return withQueue(redis, shop, async (queue) => {
    const done: FailedJob[] = [];
    for (const failed of jobs) {
      // Not read from Redis, since BullMQ cannot open a job whose data is not JSON.
      const job = new bullmq.Job(queue, failed.name, {}, {}, failed.jobId);
      try {
        if ((await job.isFailed()) && (await act(job, queue))) done.push(failed);
      } catch (error) {
        // Someone else may have retried or removed it first.
        if (await job.isFailed()) throw error;
      }
    }
    return done;
  });
}

/** Puts failed jobs back in the queue. */
export function retryJobs(redis: Connection, shop: string, jobs: FailedJob[]): Promise<FailedJob[]> {
  const afresh = { resetAttemptsMade: true, resetAttemptsStarted: true };
  return whileFailed(redis, shop, jobs, (job) => job.retry('failed', afresh).then(() => true));
}

/**
 * Removes a failed job for good, unless a worker has taken it meanwhile. Its parent goes on waiting, and its
 * children stay, since each may be owed a result of its own.
 */
export async function removeFailedJob(redis: Connection, queue: Queue, jobId: string): Promise<boolean> {
  await shieldParent(redis, queue, jobId);
  return (await queue.remove(jobId, { removeChildren: false })) === 1;
}

export function discardJobs(redis: Connection, shop: string, jobs: FailedJob[]): Promise<FailedJob[]> {
  return whileFailed(redis, shop, jobs, (job, queue) => removeFailedJob(redis, queue, job.id!));
}
