import type { Job, JobsOptions, Processor, WorkerOptions } from 'bullmq';
import { readJobData } from '../contract/jobs.js';
import { ActiveJobs, bytesOf, type Room } from './active-jobs.js';
import type { Fetched } from './bulk-moves.js';
import { BulkWorker, RETRY_MS } from './bulk-worker.js';
import { blocksParent, heldByChildren, shieldParent } from './flows.js';

/** These replace what a job's producer asked for, in this process only. BullMQ has no such settings for a worker. */
const JOB_OPTIONS = {
  // BullMQ fails a job whose completion Redis turns away. With attempts left, it runs again and replays.
  attempts: 50,
  // A failed job is the only trace of a command that is still owed a result.
  removeOnFail: false,
} satisfies JobsOptions;

export const WORKER_OPTIONS = {
  autorun: false,
  // Together these hand a dead worker's jobs on within about six seconds. Running one twice is harmless.
  lockDuration: 4_000,
  lockRenewTime: 1_000,
  stalledInterval: 1_000,
  // BullMQ's own timer would call `requeueStalled` in a worker that stands by too.
  skipStalledCheck: true,
  maxStalledCount: 50,
  drainDelay: 1,
  runRetryDelay: RETRY_MS,
} satisfies Partial<WorkerOptions>;

/** The worker of a shop's queue, which holds as many jobs as fit a budget in bytes. */
export class Intake extends BulkWorker<unknown> {
  readonly active = new ActiveJobs();

  constructor(name: string, processor: Processor<unknown, unknown>, options: WorkerOptions) {
    super(name, processor, options);
    // Producers clean failed jobs away too, with BullMQ's own calls.
    this.on('failed', (job) => {
      if (job && blocksParent(job))
        shieldParent(this.ownConnection, this, job.id!).catch((error: Error) => this.emit('error', error));
    });
  }

  async requeueStalled(): Promise<void> {
    if (this.closing) return;
    for (const jobId of await this.backend.moveStalledJobsToWait()) this.emit('stalled', jobId, 'active');
  }

  /** For jobs that never woke this worker, as when another worker took their marker and died. */
  fetchNow(): void {
    if (this.active.room) void this.fetch(false);
  }

  protected get room(): Room | undefined {
    return this.active.room;
  }

  protected override async open({ next: [json, jobId], held }: Fetched, token: string) {
    // BullMQ would throw on data that is not JSON, after taking the job and before anyone could fail it.
    const job = await this.nextJobFromJobData(json ? { ...json, data: '0' } : undefined, jobId, token);
    if (!json || !job) return undefined;
    job.data = readJobData(json.data);
    Object.assign(job.opts, JOB_OPTIONS);
    if (held) heldByChildren.add(job);
    return job;
  }

  protected async work(job: Job<unknown, unknown>, text: string): Promise<void> {
    const bytes = bytesOf(job.data, text);
    this.active.add(bytes);
    await this.finish(job);
    this.active.remove(bytes);
  }
}
