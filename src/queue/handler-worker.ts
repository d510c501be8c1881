import type { Job, WorkerOptions } from 'bullmq';
import type { ShopEvent } from '../contract/events.js';
import type { Room } from './active-jobs.js';
import { BulkWorker, RETRY_MS } from './bulk-worker.js';

/** A new job ends the wait at once, and each time-out costs a fetch. So it is long, but below the socket's time-out. */
const IDLE_BLOCK_SECONDS = 10;

/**
 * The worker of a handler's queue. A job makes room as soon as its function has ended, so the fetch of the next does not
 * wait for its completion.
 */
export class HandlerWorker extends BulkWorker<ShopEvent> {
  /** The jobs whose function has yet to end. */
  readonly underWay = new Set<Job>();

  constructor(name: string, process: (job: Job<ShopEvent>) => Promise<void>, options: WorkerOptions) {
    super(name, process, {
      ...options,
      drainDelay: IDLE_BLOCK_SECONDS,
      runRetryDelay: RETRY_MS,
    });
    // BullMQ's check writes keys even to an empty queue, and would bring back that of a shop which was removed.
    const { backend } = this;
    const check = backend.moveStalledJobsToWait.bind(backend);
    backend.moveStalledJobsToWait = async () =>
      (await this.ownConnection.exists(this.toKey('active'))) ? check() : [];
  }

  protected get room(): Room | undefined {
    const most = this.concurrency - this.underWay.size;
    return most > 0 ? { fewest: most, most, bytes: 0 } : undefined;
  }

  protected async work(job: Job<ShopEvent, unknown>): Promise<void> {
    this.underWay.add(job);
    await this.finish(job);
  }

  /** While more jobs wait, fetching them comes first. Redis then completes these while the functions run. */
  protected override mayLinger(): boolean {
    return !this['drained'];
  }

  protected override handleCompleted(result: unknown, job: Job<ShopEvent, unknown>, token: string) {
    this.makeRoom(job);
    return super.handleCompleted(result, job, token);
  }

  protected override handleFailed(error: Error, job: Job<ShopEvent, unknown>, token: string) {
    this.makeRoom(job);
    return super.handleFailed(error, job, token, () => false);
  }

  private makeRoom(job: Job): void {
    if (this.underWay.delete(job)) this.wake?.();
  }
}
