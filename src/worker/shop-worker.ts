import type { Job, Worker, WorkerOptions } from 'bullmq';
import type { Logger } from 'pino';
import { messageOf } from '../contract/errors.js';
import { isObject } from '../contract/parse.js';
import { Engine } from '../engine/engine.js';
import { Link } from '../redis/link.js';
import type { Activity } from './activity.js';
import { Chores } from './chores.js';
import { JobRunner } from './job-runner.js';
import { prepareShop, type ShopSettings } from './prepare-shop.js';
import { Standby, STANDBY_TICK_MS } from './standby.js';
import { scheduleUpkeep } from './upkeep.js';

/** Many small jobs are needed to fill a group, and a few large ones are enough. */
const JOBS_IN_HAND = { small: 256, large: 8 };
const WEIGHT_IN_HAND = 8_000;
const REPEAT_WARNING_AFTER_MS = 10_000;

export const WORKER_OPTIONS = {
  autorun: false,
  concurrency: JOBS_IN_HAND.small,
  // Together these hand a dead worker's jobs on within about six seconds. Running one twice is harmless.
  lockDuration: 4_000,
  lockRenewTime: 1_000,
  stalledInterval: 1_000,
  maxStalledCount: 50,
  drainDelay: 1,
  runRetryDelay: 250,
  removeOnComplete: { count: 10_000 },
} satisfies Partial<WorkerOptions>;

/** Roughly how much memory a job takes, counted in ordinary commands. */
function weightOf({ data }: Job<unknown>): number {
  const weigh = (value: unknown) => (isObject(value) && Array.isArray(value.codes) ? value.codes.length : 1);
  const batch = isObject(data) && Array.isArray(data.commands) ? (data.commands as unknown[]) : [data];
  return batch.reduce<number>((sum, command) => sum + weigh(command), 0);
}

/** Everything that one process does for one shop, around the BullMQ worker that it is given. */
export class ShopWorker {
  readonly engine: Engine;
  private readonly link: Link;
  private readonly runner: JobRunner;
  private readonly chores: Chores;
  private readonly weights = new WeakMap<Job, number>();
  private weightInHand = 0;
  private readonly warnedAt = new Map<string, number>();
  private started: { worker: Worker; standby: Standby } | undefined;

  constructor(
    readonly shop: string,
    private readonly settings: ShopSettings,
    activity: Activity,
    private readonly log: Logger,
  ) {
    this.engine = new Engine(
      new Link(settings.redis, shop, (session) => prepareShop(session, shop, settings)),
      settings.strategy,
    );
    this.engine.on('commit', (steps) => activity.emit('commit', shop, steps));
    this.engine.on('conflict', () => activity.emit('conflict', shop));
    this.engine.on('outage', (error) => this.warn('Commands are waiting for Redis', error));
    this.link = new Link(settings.redis, shop);
    this.runner = new JobRunner(this.engine, this.link, activity);
    this.chores = new Chores(this.link, (chore, error) => this.warn(`Could not ${chore}`, error));
  }

  /** Takes over a worker that was made with `WORKER_OPTIONS` and calls `process`. */
  start(worker: Worker): void {
    const standby = new Standby(this.engine, worker);
    this.started = { worker, standby };
    worker.on('active', (job) => {
      const weight = weightOf(job);
      this.weights.set(job, weight);
      this.carry(weight);
    });
    worker.on('error', (error) => this.warn('The queue reported an error', error));
    worker.on('failed', (job, error) =>
      this.log.warn({ shop: this.shop, jobId: job?.id }, `A job failed: ${error.message}`),
    );
    worker.run().catch((error: unknown) => this.warn('The queue stopped', error));

    this.chores.repeat('share the shop with other workers', STANDBY_TICK_MS, (redis) => standby.tick(redis));
    scheduleUpkeep({ chores: this.chores, engine: this.engine, standby, shop: this.shop, settings: this.settings });
  }

  async process(job: Job): Promise<unknown> {
    try {
      return await this.runner.run(job);
    } finally {
      this.carry(-(this.weights.get(job) ?? 0));
    }
  }

  /** Finishes the jobs in hand, then disconnects. */
  async close(): Promise<void> {
    this.chores.stop();
    await this.started?.worker.close();
    // A lead that cannot be given up runs out by itself.
    await this.link
      .session()
      .then(({ redis }) => this.started?.standby.resign(redis))
      .catch(() => undefined);
    this.engine.close();
    this.link.close();
  }

  private carry(weight: number): void {
    this.weightInHand += weight;
    this.started!.worker.concurrency = this.weightInHand > WEIGHT_IN_HAND ? JOBS_IN_HAND.large : JOBS_IN_HAND.small;
  }

  /** An outage repeats the same error many times a second, and once in a while is enough. */
  private warn(what: string, error: unknown): void {
    const now = performance.now();
    if (now - (this.warnedAt.get(what) ?? -Infinity) < REPEAT_WARNING_AFTER_MS) return;
    this.warnedAt.set(what, now);
    this.log.warn({ shop: this.shop }, `${what}: ${messageOf(error)}`);
  }
}
