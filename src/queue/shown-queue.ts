import type { Job, JobJson, MinimalQueue, Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { readJobData, Unreadable } from '../contract/jobs.js';
import { queueName } from '../contract/names.js';
import { bullmq } from './bullmq.js';

/** A shop's queue for display. It opens a job whatever its data is, and has `clean` edit each before it is seen. */
export function shownQueue(
  connection: Redis,
  shop: string,
  prefix: string | undefined,
  clean: (job: Job) => void,
  name = queueName(shop),
) {
  class ShownJob extends bullmq.Job {
    static override fromJSON<T, R, N extends string>(queue: MinimalQueue, json: JobJson, jobId?: string): Job<T, R, N> {
      const job = super.fromJSON<T, R, N>(queue, { ...json, data: '{}' }, jobId);
      const data = readJobData(json.data || '{}');
      job.data = (data instanceof Unreadable ? null : data) as T;
      clean(job as Job);
      return job;
    }
  }

  class ShownQueue extends bullmq.Queue {
    protected override get Job(): typeof Job {
      return ShownJob as typeof Job;
    }
  }

  const queue: Queue = new ShownQueue(name, {
    connection,
    prefix,
    skipMetasUpdate: true,
    skipVersionCheck: true,
  });
  return queue.on('error', () => undefined);
}
