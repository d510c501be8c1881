import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setImmediate as nextTurnOfLoop, setTimeout as sleep } from 'node:timers/promises';
import { type Keys, keysOf, type StrategyName } from '../contract/names.js';
import type { Link } from '../redis/link.js';
import type { Session } from '../redis/session.js';
import { type Commit, Draft } from '../store/draft.js';
import { parseHead } from '../store/head.js';
import { Hints } from '../store/hints.js';
import { wrongType } from '../store/workspace.js';
import { type Decided, decideGroup } from './decide.js';
import { takeLease } from './leases.js';
import type { LossWatch } from './loss-watch.js';
import { StepFailure, type Step } from './step.js';
import { strategies } from './strategies/index.js';
import type { Guard, Strategy } from './strategies/strategy.js';

const MAX_GROUP = 1_000;
/** A worker that loses even while it has the turn is too slow for its lease, and tries less at a time. */
const LOSSES_BEFORE_HALVING = 3;
const MAX_OUTAGE_PAUSE_MS = 500;

const afterPendingWrites = () => new Promise((resolve) => process.nextTick(resolve));
const pauseWithJitter = () => sleep(1 + Math.random() * 2);

export interface CommitFacts {
  /** By `performance.now()`. */
  sentAt: number;
  /** The shop's count of commits, and the cursor of its last event, after this one. */
  number: number;
  cursor: string;
  steps: number;
  /** The conflicts and outages since the commit before. */
  retries: number;
}

export interface RunOptions {
  alone?: boolean;
  /** Told of each durable commit that decided some of the steps: those from `from`, and before `to`. */
  onCommit?: ((from: number, to: number, facts: CommitFacts) => void) | undefined;
}

/** The steps of one caller, decided in order, perhaps over several commits. */
interface Ticket extends RunOptions {
  steps: Step<unknown>[];
  outcomes: unknown[];
  resolve(outcomes: unknown[]): void;
  reject(error: Error): void;
}

export interface EngineEvents {
  commit: [steps: number];
  /** Another worker got in first, and the group will be decided again. */
  conflict: [];
  /** Redis is away, full or unsafe, and the group will be tried again. */
  outage: [error: Error];
}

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
  private readonly strategy: Strategy;
  private readonly token = randomUUID();
  private readonly tickets: Ticket[] = [];
  private readonly hints = new Hints();
  private groupSize = MAX_GROUP;
  private losses = 0;
  private retries = 0;
  private running = false;
  private closed = false;

  /** The link becomes the engine's alone: a shared connection would break WATCH and WAIT. */
  constructor(
    private readonly link: Link,
    strategy: StrategyName,
    private readonly lossWatch?: LossWatch,
  ) {
    super();
    this.keys = keysOf(link.shop);
    this.strategy = strategies[strategy];
  }

  /** Resolves once every step is durably committed. An outage or contention only delays it. */
  run<T>(steps: Step<T>[], { alone, onCommit }: RunOptions = {}): Promise<(T | StepFailure)[]> {
    if (steps.length === 0) return Promise.resolve([]);
    return new Promise((resolve, reject) => {
      this.tickets.push({ steps, alone, onCommit, outcomes: [], resolve: resolve as Ticket['resolve'], reject });
      if (!this.running) void this.drain();
    });
  }

  get isIdle(): boolean {
    return !this.running;
  }

  get isClosed(): boolean {
    return this.closed;
  }

  /** Rejects what is unfinished. Some of it may have been committed. */
  close(): void {
    this.closed = true;
    this.link.close();
  }

  private async drain(): Promise<void> {
    this.running = true;
    let outages = 0;
    while (this.tickets.length > 0 && !this.closed) {
      // Answers go out, and work that has already arrived joins in, before the next group is formed.
      await nextTurnOfLoop();
      try {
        await this.transact(await this.link.session());
        outages = 0;
      } catch (error) {
        // The commit may have been applied. If so, the next attempt finds its records and replays them.
        this.link.drop();
        // Otherwise a worker that cannot commit would go on renewing its turn, and hold up one that can.
        this.losses = 0;
        if (this.closed) break;
        this.retries++;
        this.emit('outage', error as Error);
        await sleep(Math.min(10 * 2 ** outages++, MAX_OUTAGE_PAUSE_MS));
      }
    }
    for (const ticket of this.tickets.splice(0)) ticket.reject(new Error('The engine was closed'));
    this.running = false;
  }

  /** The next steps in line, after the first `skip`. */
  private nextGroup(skip = 0): Step<unknown>[] {
    const group: Step<unknown>[] = [];
    const size = Math.min(this.groupSize, this.maxGroup);
    for (const { steps, outcomes, alone } of this.tickets) {
      const from = Math.min(outcomes.length + skip, steps.length);
      skip -= from - outcomes.length;
      if (alone && this.tickets[0]!.steps !== steps) break;
      group.push(...steps.slice(from, from + size - group.length));
      if (alone || group.length === size) break;
    }
    return group;
  }

  /** Commits one group, and more while they are waiting. */
  private async transact(session: Session): Promise<void> {
    const { redis } = session;
    // Every strategy yields to whoever has the turn, so an engine that has lost cannot go on losing.
    while (this.losses > 0 && !(await takeLease(redis, this.keys.turn, this.token))) await pauseWithJitter();
    const startGuard = () => this.strategy(redis, this.keys, this.token);

    const seen = this.lossWatch?.commits ?? 0;
    const guard = startGuard();
    const first = await decideGroup(redis, new Draft(this.keys, this.hints), this.nextGroup(), guard.canCommit);
    if (!first) return this.lose(this.groupSize);
    // The watch looks into it when the next connection is made.
    if (first.draft.commits < seen) throw new Error('Redis lacks commits that were reported');

    let next = await this.commitAndDecideNext(session, guard, first);
    while (next) {
      const following = startGuard();
      // Its commit finds out whether the guard held, and meets any error that it met.
      following.canCommit.catch(() => undefined);
      next = await this.commitAndDecideNext(session, following, next);
    }
  }

  /**
   * The next group's first load, this commit and the wait for replicas share a packet. So a busy shop pays one
   * round trip a group, and the next group is decided while Redis applies this one.
   */
  private async commitAndDecideNext(session: Session, guard: Guard, decided: Decided): Promise<Decided | undefined> {
    const commit = encode(decided.draft);
    if (commit instanceof Error) {
      if (await this.apply(session, guard, decided.draft.toEmptyCommit(), decided)) this.isolate(decided.size, commit);
      return undefined;
    }
    const sentAt = performance.now();
    const finishing = this.apply(session, guard, commit, decided).then(
      (applied) => applied && this.finish(decided, commit, sentAt),
    );
    const group = this.losses === 0 ? this.nextGroup(decided.outcomes.length) : [];
    const deciding =
      group.length > 0 ? decideGroup(session.redis, new Draft(this.keys, this.hints, decided.draft), group) : undefined;

    // Both must end before anything is tried again, or the retry could overlap the commit.
    const [committed, next] = await Promise.allSettled([finishing, deciding]);
    if (committed.status === 'rejected') throw committed.reason;
    if (next.status === 'rejected') throw next.reason;
    return committed.value ? next.value : undefined;
  }

  /** Says whether the commit was applied. */
  private async apply(session: Session, guard: Guard, commit: Commit, { size }: Decided): Promise<boolean> {
    // The next group's load leaves first, so that Redis works on it while this commit is being written out.
    await Promise.all([guard.check?.(commit), afterPendingWrites()]);
    const [outcome] = await Promise.all([guard.commit(commit), session.replicated()]);
    if (outcome === 'lost') await this.lose(size);
    else if (outcome !== 'committed') this.isolate(size, wrongType(outcome.wrongTypeKey));
    if (outcome !== 'committed') return false;

    this.losses = 0;
    this.lossWatch?.saw(commit.nextHead);
    return true;
  }

  private finish({ outcomes }: Decided, { nextHead }: Commit, sentAt: number): true {
    const { commits: number, cursor } = parseHead(nextHead);
    const facts = { sentAt, number, cursor, steps: outcomes.length, retries: this.retries };
    this.retries = 0;
    this.groupSize = Math.min(this.groupSize * 2, this.maxGroup);
    this.emit('commit', outcomes.length);
    this.settle(outcomes, facts);
    return true;
  }

  private async lose(size: number): Promise<void> {
    this.retries++;
    this.emit('conflict');
    if (++this.losses > LOSSES_BEFORE_HALVING) this.groupSize = Math.ceil(size / 2);
    if (this.losses > 1) await pauseWithJitter();
  }

  /** Halves the group until the step that cannot be written stands alone. */
  private isolate(size: number, error: Error): void {
    if (size === 1) this.settle([new StepFailure(error)]);
    else this.groupSize = Math.ceil(size / 2);
  }

  private settle(outcomes: unknown[], commit?: CommitFacts): void {
    for (let next = 0; next < outcomes.length;) {
      const ticket = this.tickets[0]!;
      const from = ticket.outcomes.length;
      const to = Math.min(ticket.steps.length, from + outcomes.length - next);
      while (ticket.outcomes.length < to) ticket.outcomes.push(outcomes[next++]);
      if (commit) ticket.onCommit?.(from, to, commit);
      if (to === ticket.steps.length) this.tickets.shift()!.resolve(ticket.outcomes);
    }
  }
}
