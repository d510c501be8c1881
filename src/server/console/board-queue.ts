import { once } from 'node:events';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { Job } from 'bullmq';
import { Redis } from 'ioredis';
import { shownQueue } from '../../queue/shown-queue.js';
import { queueOptions, type RedisTarget } from '../../redis/target.js';
import { headline, resultsWithoutNames, withoutCodes, withoutNames } from './job-view.js';

const ANSWER_WITHIN_MS = 5_000;

/** The board has no formatter for a job's errors. */
function cleanErrors(job: Job): void {
  job.failedReason &&= withoutNames(job.failedReason);
  job.stacktrace &&= job.stacktrace.filter((trace) => withoutNames(trace) === trace);
  job.returnvalue = resultsWithoutNames(job.returnvalue);
}

/** A shop's queue as Bull Board may see it: read-only, and without unissued codes. */
export class BoardQueue extends BullMQAdapter {
  private readonly redis: Redis;

  constructor(
    target: RedisTarget,
    readonly shop: string,
  ) {
    // Someone is waiting for the page, so a read fails during an outage instead of waiting it out.
    const redis = new Redis({
      ...queueOptions(target, shop),
      maxRetriesPerRequest: 0,
      commandTimeout: ANSWER_WITHIN_MS,
    });
    super(shownQueue(redis, shop, target.queuePrefix, cleanErrors), { readOnlyMode: true, displayName: shop });
    this.redis = redis;
    this.setFormatter('data', (data) => withoutCodes(data));
    this.setFormatter('name', (job) => headline(job as Parameters<typeof headline>[0]));
  }

  /** A scheduler's template is job data, which the formatters do not cover. */
  override async getJobSchedulers() {
    const schedulers = await super.getJobSchedulers();
    return schedulers.map((scheduler) => ({
      ...scheduler,
      template: scheduler.template && { ...scheduler.template, data: withoutCodes(scheduler.template.data) },
    }));
  }

  /** Gives a connection that is being made one attempt. */
  async isAway(): Promise<boolean> {
    if (this.redis.status === 'ready') return false;
    return once(this.redis, 'ready', { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) }).then(
      () => false,
      () => true,
    );
  }

  close(): void {
    this.redis.disconnect();
  }
}
