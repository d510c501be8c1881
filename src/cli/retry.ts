import { type FailedJob, listFailedJobs, retryJobs } from '../retention/failed-jobs.js';
import { findTarget } from '../settings/redis.js';
import { withServedShop } from '../store/served-session.js';
import { MALFORMED } from '../contract/jobs.js';
import { counted } from './format.js';

export interface RetryOptions {
  shop: string;
  list?: boolean;
  json?: boolean;
}

/** Producers choose a job's id and name, and must not be able to steer the terminal with them. */
const printable = (text: string) => text.replace(/\p{Cc}/gu, '\uFFFD');

function describe({ jobId, name, commandIds, failedAt, cause }: FailedJob): string {
  const what = commandIds.length === 1 ? JSON.stringify(commandIds[0]) : `of ${counted(commandIds.length, 'command')}`;
  return printable(`${jobId}  ${failedAt}  ${name} ${what}: ${cause}`);
}

export function retry(jobIds: string[], { shop, list, json }: RetryOptions): Promise<void> {
  return withServedShop(findTarget(process.env), shop, async (redis) => {
    const named = new Set(jobIds);
    const failed = (await listFailedJobs(redis, shop)).filter(({ jobId }) => named.size === 0 || named.has(jobId));
    const owed = failed.filter(({ cause }) => named.size > 0 || !cause.startsWith(MALFORMED));
    const jobs = list ? failed : await retryJobs(redis, shop, owed);
    for (const { jobId } of jobs) named.delete(jobId);
    const notFailed = [...named];
    process.exitCode = notFailed.length > 0 ? 1 : 0;
    if (json) return console.log(JSON.stringify({ shop, [list ? 'failed' : 'retried']: jobs, notFailed }));

    for (const job of jobs) console.log(describe(job));
    for (const jobId of notFailed) console.error(`There is no failed job ${JSON.stringify(jobId)}.`);
    const malformed = failed.length - owed.length;
    console.log(list ? `${counted(jobs.length, 'failed job')}.` : `Queued ${counted(jobs.length, 'job')} again.`);
    if (!list && malformed > 0)
      console.log(`Left ${counted(malformed, 'malformed job')}, which would only fail again.`);
  });
}
