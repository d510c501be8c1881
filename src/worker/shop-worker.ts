import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, Worker, WorkerOptions } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { messageOf } from '../contract/errors.js';
import { isObject } from '../contract/parse.js';
import { Engine } from '../engine/engine.js';
import { Link } from '../redis/link.js';
import { SettingsError } from '../settings/environment.js';
import type { Activity } from './activity.js';
import { Chores } from './chores.js';
import { JobRunner } from './job-runner.js';
import { checkShop, prepareShop, type ShopSettings } from './prepare-shop.js';
import { Standby, STANDBY_TICK_MS } from './standby.js';
import { scheduleUpkeep } from './upkeep.js';
import { Vitals, VITALS_TICK_MS } from './vitals.js';

/** Many small jobs are needed to fill a group, and a few large ones are enough. */
const JOBS_IN_HAND = { small: 1_024, large: 8 };
const WEIGHT_IN_HAND = 8_000;
const REPEAT_WARNING_AFTER_MS = 10_000;
const RECHECK_MS = 2_000;
/** Jobs that are not finished by then go to another worker, as a dead worker's do. */
const DRAIN_MS = { inAll: 8_000, oncePastLastJob: 2_000 };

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
  removeOnComplete: { count: 5_000 },
} satisfies Partial<WorkerOptions>;

/** Roughly how much memory a job takes, counted in ordinary commands. */
function weightOf({ data }: Job<unknown>): number {
  const weigh = (value: unknown) => (isObject(value) && Array.isArray(value.codes) ? value.codes.length : 1);
  const commands = isObject(data) && (data.commands ?? data.packed);
  const batch = Array.isArray(commands) ? (commands as unknown[]) : [data];
  return batch.reduce<number>((sum, command) => sum + weigh(command), 1);
}

/** Everything that one process does for one shop, around the BullMQ worker that it is given. */
export class ShopWorker {
  readonly engine: Engine;
  private readonly engineLink: Link;
  private readonly link: Link;
  private readonly runner: JobRunner;
  private readonly chores: Chores;
  private readonly weights = new WeakMap<Job, number>();
  private weightInHand = 0;
  private readonly warnedAt = new Map<string, number>();
  private started: { worker: Worker; standby: Standby; vitals: Vitals } | undefined;

  constructor(
    readonly shop: string,
    private readonly settings: ShopSettings,
    activity: Activity,
    private readonly log: Logger,
  ) {
    this.engineLink = new Link(settings.redis, shop, (session) => prepareShop(session, shop, settings));
    this.engine = new Engine(this.engineLink, settings.strategy);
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
    const vitals = new Vitals(this.engine, worker, standby);
    this.started = { worker, standby, vitals };
    worker.on('active', (job) => {
      // A failed job is the only trace of a command that is still owed a result, whatever its producer asked for.
      job.opts.removeOnFail = false;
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
    this.chores.repeat('watch the queue', VITALS_TICK_MS, (redis) => vitals.tick(redis));
    this.chores.repeat('vouch for Redis', RECHECK_MS, () => this.recheck());
    scheduleUpkeep({ chores: this.chores, engine: this.engine, standby, shop: this.shop, settings: this.settings });
  }

  async process(job: Job): Promise<unknown> {
    try {
      return await this.runner.run(job);
    } finally {
      this.carry(-(this.weights.get(job) ?? 0));
    }
  }

  /** Why this worker is not working, if it is not. Standing by for another worker counts as working. */
  async problem(redis: Redis): Promise<string | undefined> {
    return this.started ? this.started.vitals.problem(redis) : 'the worker has not started';
  }

  /** Finishes the jobs in hand if Redis lets it, then disconnects. */
  async close(): Promise<void> {
    this.chores.stop();
    if (this.started) await this.drain(this.started.worker, this.started.standby);
    this.engine.close();
    this.link.close();
  }

  private async drain(worker: Worker, standby: Standby): Promise<void> {
    let closed = false;
    const closing = worker.close().then(() => (closed = true));
    const reachable = () => this.link.session().then(Boolean, () => false);
    const deadline = performance.now() + DRAIN_MS.inAll;
    let busyAt = performance.now();
    while (!closed && performance.now() < Math.min(deadline, busyAt + DRAIN_MS.oncePastLastJob)) {
      if (!(await Promise.race([closing.then(() => true), sleep(50).then(reachable)]))) break;
      if (this.weightInHand > 0) busyAt = performance.now();
    }

    if (closed) {
      // A lead that cannot be given up runs out by itself.
      await standby.resign(this.link).catch(() => undefined);
    } else {
      // With the queue's connections closed first, the jobs that the engine gives up cannot be marked as failed.
      void Promise.allSettled([worker.getBackend().close(true), worker.disconnect()]);
    }
  }

  /** Settings can change under a connection. Commits stop until a new one passes the checks. */
  private async recheck(): Promise<void> {
    await checkShop(await this.link.session(), this.shop, this.settings).catch((error: unknown) => {
      if (error instanceof SettingsError) this.engineLink.drop();
      throw error;
    });
    // A Redis that came late, or came back empty, must learn of the shop before any client will send to it.
    await this.engineLink.session();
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
