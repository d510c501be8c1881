import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, Processor, WorkerOptions } from 'bullmq';
import { senderOf } from '../contract/jobs.js';
import { Connection, type ConnectionOptions } from '../redis/connection.js';
import { coalesced } from '../redis/promises.js';
import type { Room } from './active-jobs.js';
import { BulkMoves, type Fetched } from './bulk-moves.js';
import { bullmq } from './bullmq.js';

export const RETRY_MS = 250;

/** A worker that stands by may still be woken by BullMQ's marker. Fetching one job sets it again, for the leader. */
const ONE_JOB = { fewest: 1, most: 1, bytes: 0 };

/** Private methods of BullMQ's worker, which a main loop cannot do without. */
interface Internals {
  waitForRateLimit(): Promise<void>;
  updateDelays(limitedForMs: number, nextDueAtMs: number): void;
}

/**
 * A BullMQ worker with its own main loop. BullMQ's fetches one job per round trip, and starts none of them until
 * the queue is empty or it has no room. This one fetches all that it has room for in one call, and starts them at once.
 */
export abstract class BulkWorker<Data> extends bullmq.Worker<Data, unknown> {
  readonly ownConnection: Connection;
  private readonly internals = this as unknown as Internals;
  private readonly moves: BulkMoves;
  private fetches = 0;
  private lastFetched = 0;
  /** The jobs whose end has yet to be recorded. */
  private held = 0;
  protected wake: (() => void) | undefined;

  constructor(name: string, processor: Processor<Data, unknown>, options: WorkerOptions) {
    const connection = new Connection(options.connection as ConnectionOptions);
    super(name, processor, { ...options, connection, autorun: false });
    this.ownConnection = connection;
    this.moves = new BulkMoves(connection, this.backend, this.toKey);
    this.on('resumed', () => this.wake?.());
    this.on('closing', () => this.wake?.());
    this.on('closed', () => connection.disconnect());
  }

  protected abstract get room(): Room | undefined;

  /** Takes up some room, and has `finish` run the job. `text` is the job's data as it was stored. */
  protected abstract work(job: Job<Data, unknown>, text: string): Promise<void>;

  /** Whether nobody waits for the job to be completed. Our own client already has its reply. */
  protected mayLinger({ id }: Job): boolean {
    return Boolean(senderOf(id!));
  }

  override async run(): Promise<void> {
    this.running = true;
    try {
      void this.startStalledCheckTimer();
      this.lockManager.start();
      await (this.mainLoopRunning = this.fetchUntilClosed());
    } finally {
      this.running = false;
    }
  }

  /** Cuts the connections, so that the jobs that are given up cannot be marked as failed. They stall instead. */
  abandon(): void {
    void Promise.allSettled([this.getBackend().close(true), this.disconnect()]);
  }

  /** What `getNextJob` calls once it has waited. It starts the jobs itself, and so hands back none. */
  protected override async moveToActive(): Promise<never> {
    await this.fillRoom();
    return undefined as never;
  }

  /** One at a time, or each would fill the same room. */
  private readonly fillRoom = coalesced(async () => {
    const token = `${this.id}:${this.fetches++}`;
    const room = (!this.paused && !this.closing && this.room) || ONE_JOB;
    const replies = await this.moves.take(token, this.opts.lockDuration!, room);
    await Promise.all(replies.map(async (open) => this.start(open(), token)));
  });

  protected override async handleCompleted(result: unknown, job: Job<Data, unknown>, token: string) {
    // A flow's child also writes to its parent's queue, and a failure there must be its own.
    if (job.parent || job.parentKey || this.backend.closing)
      return super.handleCompleted(result, job, token, () => false);
    await this.moves.complete(job, result, token, this.mayLinger(job));
    this.emit('completed', job, result, 'active');
    return undefined as never;
  }

  private async fetchUntilClosed(): Promise<void> {
    while (!this.closing) {
      if (this.paused || !this.room) await this.change();
      // After several jobs more have probably come, and waiting to be told so would take a round trip.
      else await this.fetch(this.lastFetched <= 1);
    }
    while (this.held > 0) await this.change();
  }

  private change(): Promise<void> {
    return new Promise((resolve) => (this.wake = resolve));
  }

  protected async fetch(block: boolean): Promise<void> {
    this.lastFetched = 0;
    try {
      await this.internals.waitForRateLimit();
      await this.getNextJob(this.id, { block });
    } catch (error) {
      if (this.closing) return;
      this.emit('error', error as Error);
      await sleep(RETRY_MS);
    }
  }

  protected open({ next: [json, jobId] }: Fetched, token: string): Promise<Job<Data, unknown> | undefined> {
    return this.nextJobFromJobData(json ?? undefined, jobId, token);
  }

  /** BullMQ also has to see the reply that brought no job, which tells it to block and for how long. */
  private async start(fetched: Fetched, token: string): Promise<void> {
    const [json, , limitedForMs, nextDueAtMs] = fetched.next;
    this.internals.updateDelays(limitedForMs, nextDueAtMs);
    const job = await this.open(fetched, token);
    if (!json || !job) return;
    this.lastFetched++;
    this.held++;
    void this.work(job, json.data).then(() => {
      this.held--;
      this.wake?.();
    });
  }

  /** Runs a job, and records its end. */
  protected finish(job: Job<Data, unknown>): Promise<unknown> {
    return this.processJob(job, job.token!, () => false).catch((error: Error) => this.emit('error', error));
  }
}
