import { discardJobs, type FailedJob, listFailedJobs, retryJobs } from '../queue/failed-jobs.js';
import { findTarget } from '../settings/redis.js';
import { withServedShop } from '../store/format.js';
import type { ShopFlags } from './options.js';
import { counted, printable } from './output.js';

export interface RetryOptions extends ShopFlags {
  list?: boolean;
  discard?: boolean;
}

function describe({ jobId, name, commandIds, failedAt, cause }: FailedJob): string {
  const what = commandIds.length === 1 ? JSON.stringify(commandIds[0]) : `of ${counted(commandIds.length, 'command')}`;
  return printable(`${jobId}  ${failedAt}  ${name} ${what}: ${cause}`);
}

/** Each takes the jobs that are named, or else those that it suits. */
const actions = {
  list: {
    suits: () => true,
    run: (_redis: unknown, _shop: string, jobs: FailedJob[]) => jobs,
    field: 'failed',
    done: (count: number) => `${counted(count, 'failed job')}.`,
    left: () => '',
  },
  retry: {
    suits: (job: FailedJob) => !job.malformed,
    run: retryJobs,
    field: 'retried',
    done: (count: number) => `Queued ${counted(count, 'job')} again.`,
    left: (count: number) =>
      `Left ${counted(count, 'malformed job')}, which would only fail again. --discard removes such jobs.`,
  },
  discard: {
    suits: (job: FailedJob) => job.malformed,
    run: discardJobs,
    field: 'discarded',
    done: (count: number) => `Discarded ${counted(count, 'job')}.`,
    left: (count: number) => `Left ${counted(count, 'job')} still owed a result. To discard one, give its id.`,
  },
};

export function retry(jobIds: string[], { shop, list, discard, json }: RetryOptions): Promise<void> {
  const action = actions[list ? 'list' : discard ? 'discard' : 'retry'];
  return withServedShop(findTarget(process.env), shop, async (redis) => {
    const named = new Set(jobIds);
    const failed = (await listFailedJobs(redis, shop)).filter(({ jobId }) => named.size === 0 || named.has(jobId));
    const chosen = named.size > 0 ? failed : failed.filter(action.suits);
    const jobs = await action.run(redis, shop, chosen);
    for (const { jobId } of jobs) named.delete(jobId);
    const notFailed = [...named];
    process.exitCode = notFailed.length > 0 ? 1 : 0;
    if (json) return console.log(JSON.stringify({ shop, [action.field]: jobs, notFailed }));

    for (const job of jobs) console.log(describe(job));
    for (const jobId of notFailed) console.error(`There is no failed job ${JSON.stringify(jobId)}.`);
    console.log(action.done(jobs.length));
    if (chosen.length < failed.length) console.log(action.left(failed.length - chosen.length));
  });
}
