import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { Logger } from 'pino';
import { Archiver, type Swept } from '../../archive/archiver.js';
import { MALFORMED } from '../../contract/jobs.js';
import { FORMAT, keysOf, REMOVED, REVISION } from '../../contract/names.js';
import { Engine } from '../../engine/engine.js';
import type { LossWatch } from '../../engine/loss-watch.js';
import type { Activity } from '../../queue/activity.js';
import { DryRuns, isDryRun } from '../../queue/dry-runs.js';
import { JobTrimmer, trimQueueEvents } from '../../queue/finished-jobs.js';
import { type Intake, WORKER_OPTIONS } from '../../queue/intake.js';
import { JobRunner } from '../../queue/job-runner.js';
import { movedTo } from '../../queue/prefix.js';
import { Warnings } from '../../queue/warnings.js';
import type { Connection } from '../../redis/connection.js';
import { Link } from '../../redis/link.js';
import { awaitedLater } from '../../redis/promises.js';
import type { Session } from '../../redis/session.js';
import { ORDER_BY_PLUGIN } from '../../rules/hooks.js';
import { Installation, UnservableError } from '../../rules/plugins/installation.js';
import { SettingsError } from '../../settings/environment.js';
import type { Draft } from '../../store/draft.js';
import { conversionProblem, formatProblem, raiseFormat } from '../../store/format.js';
import type { CacheBudget } from '../../store/generations.js';
import { announceWorker, withdrawWorker } from '../../store/workers.js';
import type { SaleNotice } from '../../tables/sales.js';
import { databaseIn } from '../archive/check.js';
import type { Alarms } from '../core/alarms.js';
import { type Chore, Chores } from '../core/chores.js';
import type { Ending } from '../core/duty.js';
import { checkShop, isForgotten, lackedPlugin, prepareShop, type ShopSettings } from '../core/prepare-shop.js';
import type { Unready } from '../health/readiness.js';
import { Conversion } from './conversion.js';
import { DUE_TICK_MS, dueTasks } from './due-tasks.js';
import { RejectionSweeper } from './rejections.js';
import { Standby, STANDBY_TICK_MS } from './standby.js';
import { HEALTH_TICK_MS, notWorking, queueProblem, WorkerHealth } from './worker-health.js';
import type { Workload } from './workload.js';

const PRESENCE_MS = 1_000;
const RECHECK_MS = 2_000;
const RETENTION_TICK_MS = 500;
const ARCHIVE_TICK_MS = 250;
/** Jobs that are not finished by then go to another worker, as a dead worker's do. */
const DRAIN_MS = { inAll: 8_000, oncePastLastJob: 2_000 };

/** What outlasts a worker when its shop sleeps, or is shared with the workers of other shops. */
export interface WorkerContext {
  /** The id under which it announces itself. */
  id: string;
  prepare: (session: Session) => Promise<void>;
  installation: Installation;
  alarms: Alarms;
  workload: Workload;
  swept: Partial<Swept>;
  onRetire(why: string): void;
}

/** Everything that one process does for a shop that is awake, around the BullMQ worker that it is given. */
export class ShopWorker {
  readonly engine: Engine;
  /** Resolves once it has first tried to get going. */
  ready: Promise<unknown> | undefined;
  private readonly installation: Installation;
  private readonly engineLink: Link;
  private readonly link: Link;
  private readonly runner: JobRunner;
  private readonly dryRuns: DryRuns;
  private readonly chores: Chores;
  private readonly log: Logger;
  private readonly warnings: Warnings;
  private readonly conversion: Conversion;
  /** No job is taken until the shop is known to be in today's format. */
  private isConverted = false;
  private installing: Promise<unknown> | undefined;
  private retired: string | undefined;
  private started: { worker: Intake; standby: Standby; health: WorkerHealth } | undefined;

  constructor(
    readonly shop: string,
    private readonly settings: ShopSettings,
    activity: Activity,
    log: Logger,
    lossWatch?: LossWatch,
    private readonly context: Partial<WorkerContext> = {},
    budget?: CacheBudget,
  ) {
    this.log = log.child({ shop });
    this.warnings = new Warnings(this.log);
    const { prepare = (session: Session) => prepareShop(session, shop, settings), alarms } = context;
    this.conversion = new Conversion(settings.redis, shop, { prepare, lossWatch }, this.log);
    this.engineLink = new Link(settings.redis, shop, async (session) => {
      await prepare(session);
      await Promise.all([raiseFormat(session.redis, keysOf(shop)), lossWatch?.check(session)]);
    });
    const installation = (this.installation = context.installation ?? new Installation(settings.plugins));
    const admit = (draft: Draft) => installation.admit(draft);
    const options = { lossWatch, budget, admit, postpones: true };
    this.engine = new Engine(this.engineLink, settings.strategy, options);
    this.engine.once('commit', () => (installation.isNew = false));
    this.engine.on('warning', (error) => this.warnings.warn('A plug-in needs attention', error));
    this.engine.on('commit', (steps) => activity.emit('commit', shop, steps));
    this.engine.on('notice', (it) =>
      it === ORDER_BY_PLUGIN ? activity.emit('orderByPlugin', shop) : activity.emit('sale', shop, it as SaleNotice),
    );
    this.engine.on('conflict', () => activity.emit('conflict', shop));
    this.engine.on('outage', (error) => {
      if (error instanceof UnservableError) void this.retire(error.message);
      else this.warnings.warn('Commands are waiting for Redis', error);
    });
    this.link = new Link(settings.redis, shop);
    this.runner = new JobRunner(this.engine, this.link, activity, this.warnings);
    this.dryRuns = new DryRuns(this.engine, options, this.link);
    this.chores = new Chores(this.link, (chore, error) => this.warnings.warn(`Could not ${chore}`, error), alarms);
  }

  /** Takes over a worker that was made with `WORKER_OPTIONS` and calls `process`. */
  start(worker: Intake): void {
    const { chores } = this;
    const standby = new Standby(this.link, this.engine, worker, this.context.workload);
    const health = new WorkerHealth(this.shop, this.engine, worker, standby);
    this.started = { worker, standby, health };
    worker.on('error', (error) => this.warnings.warn('The queue reported an error', error));
    worker.on('stalled', (jobId) => this.log.warn({ jobId }, 'A job stalled, and is queued again'));
    worker.on('failed', (job, error) => {
      const err = error.message.startsWith(MALFORMED) ? undefined : error;
      this.log.warn({ jobId: job?.id, err }, `A job failed: ${error.message}`);
    });
    void worker.pause(true);
    worker.run().catch((error: unknown) => this.warnings.warn('The queue stopped', error));

    // A job is probably waiting, so the engine connects while that is fetched.
    this.ready = awaitedLater(this.engineLink.session());

    chores.repeat('announce the worker', PRESENCE_MS, (redis) => announceWorker(redis, this.engine.keys, this.id));
    chores.repeat('share the shop with other workers', STANDBY_TICK_MS, async (redis) => {
      if (this.isConverted) await standby.tick(redis);
    });
    chores.repeat('watch the queue', HEALTH_TICK_MS, (redis) => health.tick(redis));
    chores.repeat('check Redis', RECHECK_MS, (redis) => this.recheck(redis));
    this.scheduleUpkeep(worker, standby);
  }

  process(job: Job<unknown>): Promise<unknown> {
    return (isDryRun(job) ? this.dryRuns : this.runner).run(job);
  }

  /** Why this worker is not working, if it is not. Standing by for another worker counts as working. */
  async problem(redis: Connection): Promise<Unready | undefined> {
    if (this.retired) return notWorking(`the worker has stopped: ${this.retired}`);
    const { started } = this;
    return (
      (await queueProblem(redis, this.shop)) ??
      (started ? started.health.problem() : notWorking('the worker has not started'))
    );
  }

  /** Runs its chores once more, and says whether the shop may sleep. A standby stays awake, in case the leader dies. */
  async settle(): Promise<boolean> {
    const { worker, standby } = this.started!;
    const isFree = () => this.isConverted && !standby.standingBy && this.engine.isIdle && worker.active.count === 0;
    return this.retired !== undefined || (isFree() && (await this.chores.settle()) && isFree());
  }

  /** Does at once what the next ticks would: installs the plug-ins, and runs what is due. */
  async catchUp(): Promise<void> {
    await this.install();
    await this.finish(dueTasks(this.engine));
  }

  /** Ages out rejections at once, for a shop whose clock has been moved. */
  sweep(): Promise<void> {
    const rejections = new RejectionSweeper(this.shop, this.engine, this.settings.keepRejectionsMs);
    return this.finish((redis) => rejections.step(redis));
  }

  /** Finishes the jobs in hand if Redis lets it, then disconnects. */
  async close(why: Ending = 'shutdown'): Promise<void> {
    this.chores.stop();
    this.conversion.stop();
    this.started?.standby.resign();
    // No commit can succeed any more.
    if (why === 'removal') this.engine.close();
    if (this.started && (await this.drain(this.started.worker)) && why === 'shutdown') await this.withdraw();
    this.engine.close();
    this.link.close();
  }

  private get id(): string {
    return this.context.id ?? this.started!.worker.id;
  }

  private async finish(chore: Chore): Promise<void> {
    const { redis } = await this.link.session();
    while (await chore(redis));
  }

  /** Every commit stores this worker's plug-ins in the shop. This makes one, since the shop may have no other work. */
  private async install(): Promise<void> {
    if (!this.settings.plugins?.length) return;
    await (this.installing ??= this.engine
      .run([{ decide: () => undefined }])
      .finally(() => (this.installing = undefined)));
  }

  /** The work that no command asks for. A worker that is standing by leaves it to the leader. */
  private scheduleUpkeep(worker: Intake, standby: Standby): void {
    const { shop } = this;
    const repeat = (name: string, everyMs: number, chore: Chore) =>
      this.chores.repeat(name, everyMs, async (redis, alarm) => !standby.standingBy && chore(redis, alarm));
    const rejections = new RejectionSweeper(shop, this.engine, this.settings.keepRejectionsMs);
    const completed = new JobTrimmer(shop, 'completed');
    const malformed = new JobTrimmer(shop, 'failed', MALFORMED);

    repeat('do what is due', DUE_TICK_MS, dueTasks(this.engine));
    repeat('queue stalled jobs again', WORKER_OPTIONS.stalledInterval, () => worker.requeueStalled());
    repeat('age out rejections', RETENTION_TICK_MS, (redis, alarm) => rejections.step(redis, alarm));
    repeat('trim completed jobs', RETENTION_TICK_MS, (redis) => completed.trim(redis));
    repeat('trim malformed jobs', RETENTION_TICK_MS, (redis) => malformed.trim(redis));
    repeat("trim the queue's events", RETENTION_TICK_MS, (redis) => trimQueueEvents(redis, shop));

    const [database, { archiveAfterMs }] = [databaseIn(this.settings), this.settings];
    if (!database || archiveAfterMs === undefined) return;
    const archiver = new Archiver(this.engine, database, archiveAfterMs, this.context.swept);
    repeat('move to the archive', ARCHIVE_TICK_MS, async (_, alarm) => {
      const hasMore = this.isConverted && (await archiver.step(await this.link.session()));
      alarm?.set(Math.max(archiver.restMs, ARCHIVE_TICK_MS));
      return hasMore;
    });
  }

  /** Says whether the jobs in hand were finished. */
  private async drain(worker: Intake): Promise<boolean> {
    let closed = false;
    const closing = worker.close().then(() => (closed = true));
    const reachable = () => this.link.session().then(Boolean, () => false);
    const deadline = performance.now() + DRAIN_MS.inAll;
    let busyAt = performance.now();
    while (!closed && performance.now() < Math.min(deadline, busyAt + DRAIN_MS.oncePastLastJob)) {
      if (!(await Promise.race([closing.then(() => true), sleep(50).then(reachable)]))) break;
      if (worker.active.count > 0) busyAt = performance.now();
    }

    if (!closed) worker.abandon();
    return closed;
  }

  /** If this fails, the entry runs out by itself. */
  private async withdraw(): Promise<void> {
    await this.link
      .session()
      .then(({ redis }) => withdrawWorker(redis, this.engine.keys, this.id))
      .catch(() => undefined);
  }

  /**
   * The shop now needs a later version, other plug-ins or another queue. Gives back the jobs in hand, and takes no
   * more.
   */
  private async retire(why: string): Promise<void> {
    if (this.retired) return;
    this.retired = why;
    this.context.onRetire?.(why);
    this.log.error(`The worker has stopped: ${why}`);
    this.chores.stop();
    this.conversion.stop();
    this.started!.standby.resign();
    await this.started!.worker.pause(true);
    this.engine.close();
  }

  private async takeJobs(): Promise<void> {
    if (this.isConverted || this.conversion.isStopped) return;
    this.isConverted = true;
    // Only once: a commit at each waking would wake the other workers, whose commits would wake this one.
    if (this.installation.isNew) void awaitedLater(this.install());
    await this.started!.worker.resume();
  }

  /** Settings can change under a connection. Commits stop until a new one passes the checks. */
  private async recheck(redis: Connection): Promise<void> {
    const { keys } = this.engine;
    const names = [keys.format, keys.revision, keys.converting, keys.queuePrefix];
    const [format, revision, converting, queuePrefix] = await redis.mget(names);
    // The service is about to let go of the shop.
    if (format === REMOVED) return;
    const superseded = formatProblem(format, revision) ?? (await lackedPlugin(redis, this.shop, this.settings));
    if (superseded) return this.retire(`the shop ${superseded}`);
    // Services that start together can each find the queue free to move. The one that lost must not go on to lead.
    if (queuePrefix && queuePrefix !== redis.queuePrefix) return this.retire(movedTo(queuePrefix));
    if (conversionProblem(format, converting)) {
      this.isConverted = false;
      await this.started!.worker.pause(true);
      return this.conversion.start(() => this.takeJobs());
    }
    await this.takeJobs();
    if (await isForgotten(redis, this.shop, this.settings)) void awaitedLater(this.install());
    // The next connection marks a Redis that was emptied or restored.
    if (Number(format) < FORMAT || Number(revision) < REVISION) this.engineLink.drop();
    await checkShop(await this.link.session(), this.shop, this.settings).catch((error: unknown) => {
      if (error instanceof SettingsError) this.engineLink.drop();
      throw error;
    });
    // A Redis that came late, or came back empty, must learn of the shop before any client will send to it.
    await this.engineLink.session();
  }
}
