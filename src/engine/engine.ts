import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setImmediate as nextTurnOfLoop, setTimeout as sleep } from 'node:timers/promises';
import { type Keys, keysOf, type StrategyName } from '../contract/names.js';
import type { Link } from '../redis/link.js';
import { isFull } from '../redis/pressure.js';
import { awaitedLater } from '../redis/promises.js';
import type { Session } from '../redis/session.js';
import { PluginError } from '../rules/hooks.js';
import { type Commit, Draft } from '../store/draft.js';
import { CacheBudget } from '../store/generations.js';
import { parseHead } from '../store/head.js';
import type { Notice } from '../store/layout.js';
import { Postponed, type Step, StepFailure } from '../store/step.js';
import { wrongType } from '../store/workspace.js';
import { type Admit, type Decided, decideGroup, type Group, type Undecided } from './decide.js';
import { LEASE_MS, renewLeases, takeLease } from './leases.js';
import type { LossWatch } from './loss-watch.js';
import { type RunOptions, StepQueue } from './step-queue.js';
import { type Guard, strategies, type Strategy } from './strategies.js';

const MAX_GROUP = 1_000;
/** A worker that loses even while it has the turn is too slow for its lease, so it halves its groups. */
const LOSSES_BEFORE_HALVING = 3;
const MAX_OUTAGE_PAUSE_MS = 500;
/** For how long after an OOM error Redis counts as full. */
const FULL_FOR_MS = 10_000;

const afterPendingWrites = () => new Promise((resolve) => process.nextTick(resolve));

const pauseWithJitter = () => sleep(1 + Math.random() * 2);

export interface EngineEvents {
  commit: [steps: number];
  /** Another worker got in first, and the group will be decided again. */
  conflict: [];
  /** A transaction is taking long, and Redis still answers it. */
  slow: [];
  /** Redis is away, full or unsafe, and the group will be tried again. */
  outage: [error: Error];
  /** Something went wrong in a commit, and no caller will hear of it. */
  warning: [error: Error];
  notice: [notice: Notice];
}

export interface EngineOptions {
  lossWatch?: LossWatch | undefined;
  /** Engines that share one share the bound on their caches. */
  budget?: CacheBudget | undefined;
  /** Only the converter's engine commits to a shop that is being converted. */
  converts?: boolean;
  /** Whether a step that has to wait for the archive is `Postponed`. Otherwise all wait, as they do for Redis. */
  postpones?: boolean;
  /** An engine that decides commands must check the shop's plug-ins here. */
  admit?: Admit | undefined;
}

const metDamage = (outcome: unknown) =>
  outcome instanceof StepFailure && !(outcome instanceof Postponed || outcome.error instanceof PluginError);

/** What cannot be encoded never can be, so it must not be taken for an outage. */
function encode(draft: Draft): Commit | Error {
  try {
    return draft.toCommit();
  } catch (error) {
    return error as Error;
  }
}

/** Merges the work that a process holds for one shop into transactions, and runs them one at a time. */
export class Engine extends EventEmitter<EngineEvents> {
  readonly keys: Keys;
  /** The most steps in one transaction. */
  maxGroup = MAX_GROUP;
  private readonly token = randomUUID();
  private readonly queue = new StepQueue();
  /** What this engine knows of the shop. It lasts for as long as every commit of the shop is this engine's. */
  private draft: Draft | undefined;
  private groupSize = MAX_GROUP;
  private losses = 0;
  private retries = 0;
  private foundFullAt = -Infinity;
  /** Wakes `decideMeanwhile`. */
  private onSteps: (() => void) | undefined;
  private running = false;
  private closed = false;

  /** The link becomes the engine's alone: a shared connection would break WATCH and WAIT. */
  constructor(
    private readonly link: Link,
    private readonly strategyName: StrategyName,
    private readonly options: EngineOptions = {},
  ) {
    super();
    this.keys = keysOf(link.shop);
  }

  /**
   * Resolves once every step is durably committed, unless `afterTurn` ends it. An outage or contention only delays it.
   */
  run<T>(steps: Step<T>[], options: RunOptions = {}): Promise<(T | StepFailure)[]> {
    if (steps.length === 0) return Promise.resolve([]);
    const outcomes = this.queue.add(steps, options) as Promise<(T | StepFailure)[]>;
    if (this.running) this.onSteps?.();
    else void this.drain();
    return outcomes;
  }

  get isIdle(): boolean {
    return !this.running;
  }

  /** How many steps it holds that are not committed. */
  get waiting(): number {
    return this.queue.size;
  }

  get isClosed(): boolean {
    return this.closed;
  }

  /** Rejects what is unfinished. Some of it may have been committed. */
  close(): void {
    this.closed = true;
    this.link.close();
    this.dropDraft();
  }

  private async drain(): Promise<void> {
    this.running = true;
    let outages = 0;
    while (!this.queue.isEmpty && !this.closed) {
      // Answers go out, and work that has already arrived joins in, before the next group is formed.
      await nextTurnOfLoop();
      try {
        const session = await this.link.session();
        const renewal = setInterval(() => this.keepLeases(session), LEASE_MS / 4);
        await this.transact(session).finally(() => clearInterval(renewal));
        outages = 0;
      } catch (error) {
        // The commit may have been applied. If so, the next attempt finds its records and replays them.
        this.link.drop();
        this.dropDraft();
        // Otherwise a worker that cannot commit would go on renewing its turn, and hold up one that can.
        this.losses = 0;
        if (this.closed) break;
        if (isFull(error)) this.foundFullAt = performance.now();
        this.retries++;
        this.emit('outage', error as Error);
        await sleep(Math.min(10 * 2 ** outages++, MAX_OUTAGE_PAUSE_MS));
      }
    }
    this.queue.rejectAll(new Error('The engine was closed'));
    this.running = false;
  }

  /**
   * A group can take many round trips. Workers whose leases ran out meanwhile would spoil each other's every commit.
   */
  private keepLeases({ redis }: Session): void {
    // If this fails, so does the transaction, which reports it.
    void awaitedLater(renewLeases(redis, [this.keys.turn, this.keys.lock], this.token).then(() => this.emit('slow')));
  }

  /** Only a script can write past maxmemory, and without commits nothing would leave for the archive. */
  private get strategy(): Strategy {
    return strategies[performance.now() - this.foundFullAt < FULL_FOR_MS ? 'script' : this.strategyName];
  }

  private get fullSize(): number {
    return Math.min(this.groupSize, this.maxGroup);
  }

  private nextGroup(): Group {
    return this.queue.next(this.fullSize, this.options.postpones ?? false);
  }

  private openDraft(): Draft {
    const { budget = new CacheBudget(), converts = false } = this.options;
    return (this.draft ??= new Draft(this.keys, budget, converts));
  }

  private dropDraft(): void {
    this.draft?.drop();
    this.draft = undefined;
  }

  /** Commits one group, and more while they are waiting. */
  private async transact(session: Session): Promise<void> {
    const { redis } = session;
    // Every strategy yields to whoever has the turn, so an engine that has lost cannot go on losing.
    while (this.losses > 0 && !(await takeLease(redis, this.keys.turn, this.token))) await pauseWithJitter();

    const seen = this.options.lossWatch?.commits ?? 0;
    const guard = this.strategy(redis, this.keys, this.token);
    this.queue.decided = 0;
    const decide = () => decideGroup(redis, this.openDraft(), this.nextGroup(), this.options.admit, guard.canCommit);
    let first;
    while ((first = await decide()) === 'stale') this.dropDraft();
    if (first === 'lost') return this.lose(this.groupSize);
    // This drops the connection, and `LossWatch.check` runs on the next one.
    if (first.draft.commitCount < seen) throw new Error('Redis lacks commits that were reported');
    await this.commitInTurn(session, first, guard);
  }

  /**
   * One commit is on its way at a time. While Redis applies it, the next group is decided on top of it, and a full one
   * after that starts to load. So a busy shop pays one round trip a group, and the worker and Redis work side by side.
   */
  private async commitInTurn(session: Session, first: Decided, firstGuard: Guard): Promise<void> {
    let applying: Promise<boolean> | undefined;
    let deciding: Promise<Decided | undefined> | undefined;
    try {
      for (let decided: Decided | undefined = first; decided; decided = await deciding) {
        this.queue.advance(decided.outcomes, decided.cutShort);
        const encoded = encode(decided.draft);
        const isSound = !(encoded instanceof Error);
        deciding = isSound ? this.decideAfter(session, decided, this.fullSize) : undefined;
        if (applying && !(await applying)) return;
        if (isSound) deciding ??= this.decideAfter(session, decided, 1);

        const guard = applying ? this.strategy(session.redis, this.keys, this.token) : firstGuard;
        // Nothing need wait for this: the commit fails if the guard did.
        void awaitedLater(guard.canCommit);
        const commit = isSound ? encoded : decided.draft.toEmptyCommit();
        // The load leaves first, so that Redis works on it while the commit is written out.
        await Promise.all([guard.check?.(commit), afterPendingWrites()]);
        applying = awaitedLater(this.apply(session, guard, commit, decided, isSound ? undefined : encoded));
        if (isSound) deciding ??= this.decideMeanwhile(session, decided, applying);
      }
      await applying;
    } finally {
      // Both must end before anything is tried again, or the retry could overlap the commit.
      await Promise.allSettled([applying, deciding]);
    }
  }

  /** Starts on the next group, if at least so many steps are waiting. */
  private decideAfter({ redis }: Session, { draft }: Decided, least: number) {
    const group = this.losses === 0 && draft === this.draft ? this.nextGroup() : [];
    if (group.length < least) return undefined;
    const unlessStale = (next: Decided | Undecided) => (typeof next === 'string' ? void this.dropDraft() : next);
    return awaitedLater(decideGroup(redis, draft, group, this.options.admit).then(unlessStale));
  }

  /** Starts on steps that come while a commit is on its way. */
  private async decideMeanwhile(session: Session, decided: Decided, applying: Promise<boolean>) {
    const steps = new Promise<void>((resolve) => (this.onSteps = resolve));
    const isOver = await Promise.race([applying.then(() => true), steps.then(() => nextTurnOfLoop(false))]);
    return isOver ? undefined : this.decideAfter(session, decided, 1);
  }

  /**
   * Sends a commit at once, and says whether its steps are done. `damaged` is why the group could not be encoded. The
   * commit is then empty, and only proves that the error did not come from stale reads.
   */
  private async apply(session: Session, guard: Guard, commit: Commit, decided: Decided, damaged?: Error) {
    const sentAt = performance.now();
    const [outcome] = await Promise.all([guard.commit(commit), session.replicated()]);
    if (outcome === 'lost') await this.lose(decided.size);
    else if (outcome !== 'committed') this.isolate(decided.size, wrongType(outcome.wrongTypeKey));
    if (outcome !== 'committed') return false;

    this.losses = 0;
    this.options.lossWatch?.saw(commit.nextHead);
    // An audit that misses this starts again.
    if (commit.isAudited) void awaitedLater(session.redis.spublish(this.keys.commits, JSON.stringify(commit)));
    if (damaged) this.isolate(decided.size, damaged);
    else this.finish(decided, commit, sentAt);
    return !damaged;
  }

  private finish({ draft, outcomes }: Decided, commit: Commit, sentAt: number): void {
    draft.confirm();
    // Whatever was damaged is read again, in case it has been repaired.
    if (outcomes.some(metDamage)) this.dropDraft();
    for (const warning of commit.warnings) this.emit('warning', warning);
    for (const notice of commit.notices) this.emit('notice', notice);
    const { commits: number, cursor } = parseHead(commit.nextHead);
    const facts = { sentAt, number, cursor, steps: outcomes.length, retries: this.retries };
    this.retries = 0;
    this.groupSize = Math.min(this.groupSize * 2, this.maxGroup);
    this.emit('commit', outcomes.length);
    this.queue.settle(outcomes, facts);
  }

  private async lose(size: number): Promise<void> {
    this.dropDraft();
    this.retries++;
    this.emit('conflict');
    if (++this.losses > LOSSES_BEFORE_HALVING) this.groupSize = Math.ceil(size / 2);
    if (this.losses > 1) await pauseWithJitter();
  }

  /** Halves the group until the step that cannot be written stands alone. */
  private isolate(size: number, error: Error): void {
    this.dropDraft();
    if (size === 1) this.queue.settle([new StepFailure(error)]);
    else this.groupSize = Math.ceil(size / 2);
  }
}
