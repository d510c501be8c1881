import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, type JobJson, type JobsOptions, type Processor, Worker, type WorkerOptions } from 'bullmq';
import { readJobData } from '../contract/jobs.js';
import { Connection, type ConnectionOptions } from '../redis/connection.js';
import { ActiveJobs, weightOf } from './active-jobs.js';
import { Lookahead } from './lookahead.js';

const WIDEST_WAVE = 256;
/** The first wave after a rest is as wide as the last burst was long, up to this. */
const WIDEST_GUESS = 16;
/** A fetch that should block comes back at once while a rate limit holds, or while other workers take the jobs. */
const FRUITLESS = { times: 3, pauseMs: 5 };
const RETRY_MS = 250;
/** A job ends the block at once. Each block that runs out costs a fetch, and this is less than the socket's time-out. */
const IDLE_BLOCK_SECONDS = 10;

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
  // BullMQ's own timer would call `requeueStalled` on an idle shop too.
  skipStalledCheck: true,
  maxStalledCount: 50,
  drainDelay: 1,
  runRetryDelay: RETRY_MS,
} satisfies Partial<WorkerOptions>;

/**
 * A BullMQ worker with its own main loop. BullMQ's fetches one job per round trip, and starts none of them until
 * the queue is empty or it has no room. This one fetches in waves, which widen while they come back full, and
 * starts each job as it arrives.
 */
export class Intake extends Worker<unknown, unknown> {
  readonly active: ActiveJobs;
  isShopIdle = () => false;
  private readonly lookahead: Lookahead;
  private readonly weights = new WeakMap<Job, number>();
  private serial = 0;
  private wake: (() => void) | undefined;

  constructor(name: string, processor: Processor<unknown, unknown>, options: WorkerOptions) {
    const connection = new Connection(options.connection as ConnectionOptions);
    super(name, processor, { ...options, connection });
    this.lookahead = new Lookahead(connection, this.toKey, () => this.wake?.());
    this.active = new ActiveJobs(this.lookahead);
    this.on('resumed', () => this.wake?.());
    this.on('closing', () => this.wake?.());
    this.on('closed', () => connection.disconnect());
  }

  override async run(): Promise<void> {
    this.running = true;
    try {
      this.lockManager.start();
      await (this.mainLoopRunning = this.fetchUntilClosed());
    } finally {
      this.running = false;
    }
  }

  async requeueStalled(): Promise<void> {
    if (this.closing) return;
    for (const jobId of await this.backend.moveStalledJobsToWait()) this.emit('stalled', jobId, 'active');
  }

  /** For jobs that did not end the block, as when another worker took their marker and died. */
  fetchNow(): void {
    if (this.active.room > 0) void this.wave(1, false);
  }

  /** Cuts the connections, so that the jobs that are given up cannot be marked as failed. They stall instead. */
  abandon(): void {
    void Promise.allSettled([this.getBackend().close(true), this.disconnect()]);
  }

  /** BullMQ would throw on data that is not JSON, after taking the job and before anyone could fail it. */
  protected override createJob(json: JobJson, jobId: string): Job<unknown, unknown> {
    const job = super.createJob({ ...json, data: '0' }, jobId);
    job.data = readJobData(json.data);
    this.weights.set(job, weightOf(job.data, json.data.length));
    return job;
  }

  protected override getBlockTimeout(blockUntil: number): number {
    return !blockUntil && this.isShopIdle() ? IDLE_BLOCK_SECONDS : super.getBlockTimeout(blockUntil);
  }

  private async fetchUntilClosed(): Promise<void> {
    let width = 1;
    let burst = 0;
    let lastBurst = 1;
    let emptyWaves = 0;
    while (!this.closing) {
      const room = this.paused ? 0 : this.active.room;
      if (room <= 0) {
        await this.change();
        continue;
      }
      if (emptyWaves >= FRUITLESS.times) await sleep(FRUITLESS.pauseMs);

      const resting = emptyWaves > 0;
      const asked = resting ? 1 : Math.min(width, room, WIDEST_WAVE);
      const fetched = await this.wave(asked, resting);
      if (fetched === 0 && !resting) [lastBurst, burst] = [burst, 0];
      burst += fetched;
      emptyWaves = fetched > 0 ? 0 : emptyWaves + 1;
      if (resting) width = Math.max(Math.min(lastBurst, WIDEST_GUESS), 1);
      else width = fetched === asked ? 4 * asked : Math.ceil(1.25 * fetched) + 1;
    }
    while (this.active.count > 0) await this.change();
  }

  private change(): Promise<void> {
    return new Promise((resolve) => (this.wake = resolve));
  }

  /** Sends this many fetches in one packet, and says how many brought a job. */
  private async wave(width: number, block: boolean): Promise<number> {
    let fetched = 0;
    let failure: Error | undefined;
    const fetch = async () => {
      this.active.expected++;
      const job = await this.getNextJob(`${this.id}:${this.serial++}`, { block }).catch((error: Error) => {
        failure = error;
      });
      this.active.expected--;
      if (!job) return;
      fetched++;
      void this.work(job);
    };
    this.lookahead.spend(width);
    await Promise.all(Array.from({ length: width }, fetch));
    if (failure && !this.closing) {
      this.emit('error', failure);
      await sleep(RETRY_MS);
    }
    return fetched;
  }

  /** Runs a job, and then any that its completion fetched. */
  private async work(first: Job<unknown, unknown>): Promise<void> {
    // On a busy shop another is probably waiting, and fetching it this way saves a call.
    const fetchNext = () => {
      const worthwhile = this.active.count > 1 && this.active.room >= 0;
      if (worthwhile) this.lookahead.spend(1);
      return worthwhile;
    };
    for (let job: typeof first | void = first; job;) {
      const weight = this.weights.get(job)!;
      this.active.add(weight);
      Object.assign(job.opts, JOB_OPTIONS);
      job = await this.processJob(job, job.token!, fetchNext).catch((error: Error) => void this.emit('error', error));
      this.active.remove(weight);
      this.wake?.();
    }
  }
}
