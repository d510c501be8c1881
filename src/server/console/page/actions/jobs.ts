import type { FailedJob } from '../../answers.js';
import { post } from '../api.js';
import type { Action } from './action.js';

function jobAction(
  { jobId, failedAt }: FailedJob,
  label: string,
  more: Pick<Action, 'about' | 'done' | 'final'>,
): Action {
  return {
    label,
    title: `${label} the job ${jobId}`,
    ...more,
    fields: [],
    allowed: ({ scopes }) => scopes.includes('manage'),
    async send(shop) {
      const { done } = await post<{ done: boolean }>(`shops/${shop}/failed-jobs/${label.toLowerCase()}`, {
        jobId,
        failedAt,
      });
      return done ? more.done : 'The job had already been retried or discarded.';
    },
  };
}

export const retryJob = (job: FailedJob) =>
  jobAction(job, 'Retry', {
    about: 'Mend the cause first. Any of its commands that were decided are not run again.',
    done: 'The job was queued again.',
  });

export const discardJob = (job: FailedJob) =>
  jobAction(job, 'Discard', {
    about: job.malformed ? 'It holds no valid command.' : 'Its commands are owed a result, and will never get one.',
    done: 'The job was discarded.',
    final: true,
  });
