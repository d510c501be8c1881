import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { Metadata } from '../contract/values.js';
import { redisNowMs } from '../redis/clock.js';
import { ArchiveFetches } from './archive/fetches.js';
import { archiveState, STATE } from './archive/state.js';
import { Cache } from './cache.js';
import { deadlines, dueBound, FAR_OFF, WHOLE_SHOP } from './deadlines.js';
import { commitProblem } from './format.js';
import type { CacheBudget } from './generations.js';
import { newHead, parseHead } from './head.js';
import { journal, NewEvents } from './journal.js';
import type { Notice } from './layout.js';
import { stoppedBy } from './loss.js';
import type { Write } from './workspace.js';

/** Everything that one commit does, if the head is still the one that its reads began with. */
export interface Commit {
  /** Empty for a shop's first commit. */
  head: string;
  nextHead: string;
  writes: Write[];
  /** Whether an audit is listening, and must be told of it. */
  isAudited: boolean;
  warnings: Error[];
  notices: Notice[];
}

/** A commit as JSON gives it to an audit. */
export type Heard = Pick<Commit, 'head' | 'nextHead'> & { writes: Write<string[]>[] };

/** The command that events belong to. */
export interface Cause {
  id: string;
  type?: string;
  digest?: string;
  metadata?: Metadata | undefined;
  caller?: string | undefined;
  traceparent?: string | undefined;
  /** Work that fell due, and that no command asked for. It never waits for other overdue work. */
  isUpkeep?: boolean | undefined;
}

export const NO_COMMAND: Cause = { id: '', isUpkeep: true };

/** The shop as the commit that is being decided has it. One draft serves commit after commit, until it is dropped. */
export class Draft extends Cache {
  /** The shop's time when the commit began. */
  nowMs = 0;
  /** Whether anything in the shop was due then. Usually nothing is, which saves looking. */
  anyDue = false;
  /** How many commits came before this one. */
  commitCount = 0;
  events = new NewEvents(this);
  readonly archive: ArchiveFetches;
  cause = NO_COMMAND;
  /** What the present command has noted: the keys of the tasks that it started, and numbers by name. */
  readonly started: string[] = [];
  readonly notes = new Map<string, number>();
  /** The deadline entries whose work has met damaged data. Commands no longer wait for those. */
  readonly stuck = new Set<string>();
  /** By kind of step: the `commitCount` when one last missed. */
  readonly missedAt = new Map<string | undefined, number>();
  /** What the head will be once the commits on their way are in. */
  private head: string | undefined;
  private readonly others: (Write | Error | { notice: string })[] = [];
  private isAudited = false;

  /** Only a draft that `converts` works on a shop that is being converted. */
  constructor(
    keys: Keys,
    budget: CacheBudget,
    private readonly converts = false,
  ) {
    super(keys, budget);
    this.archive = new ArchiveFetches(this, budget);
    this.generations.push(this.archive.fetches);
  }

  begin(): void {
    this.beginCommit();
    archiveState(this).prefetch(STATE);
    for (const scope of [WHOLE_SHOP, FAR_OFF]) this.entriesOf(deadlines).prefetch(scope, 0);
  }

  /**
   * The first load of a commit. The head is read before anything else, so that an unchanged head proves all of it.
   * False if the head is another's, and the draft is out of date.
   */
  async open(redis: Redis): Promise<boolean> {
    const { keys, commits } = this;
    // While a commit is on its way, Redis may have either head. The next commit then does the checking.
    const isAlone = commits.collected === commits.confirmed;
    const [[head, format, revision, converting, loss, aheadMs], nowMs, listeners] = await Promise.all([
      redis.mget(keys.head, keys.format, keys.revision, keys.converting, keys.loss, keys.clock),
      redisNowMs(redis),
      redis.spublish(keys.commits, ''),
      this.load(redis),
    ]);
    const problem = commitProblem(format, revision, this.converts ? null : converting);
    if (problem) throw new Error(`The shop ${problem}`);
    if (loss) throw new Error(stoppedBy(loss));
    if (!head && (await redis.exists(journal.key(keys))) && !(await redis.get(keys.head))) {
      throw new Error(`${keys.head} is missing although the shop has a journal: restore Redis from a backup`);
    }

    this.head ??= head ?? '';
    this.nowMs = nowMs + Number(aheadMs);
    this.isAudited = listeners !== 0;
    const { cursor, commits: count } = parseHead(this.head);
    this.commitCount = count;
    this.events = new NewEvents(this, cursor);
    if (isAlone && this.head !== (head ?? '')) return false;
    await this.runLoaded(redis, () => this.lookForDue());
    return true;
  }

  /** Runs some work again and again, until it has all that it reads. It cannot wait for the archive. */
  async runLoaded(redis: Redis, work: () => void): Promise<void> {
    for (const savepoint = this.savepoint(); ; await this.load(redis)) {
      this.beginStep();
      this.runOn(work);
      if (!this.missed) return;
      this.undoTo(savepoint);
    }
  }

  private lookForDue(): void {
    const isDueIn = (scope: string) => this.entriesOf(deadlines).hasBefore(scope, dueBound(scope, this.nowMs));
    try {
      this.anyDue = [WHOLE_SHOP, FAR_OFF].filter(isDueIn).length > 0;
    } catch {
      // The index is damaged, which fails only the commands that must look at it.
      this.anyDue = true;
    }
  }

  /** Begins a command, or begins it again once it has been undone. */
  act(cause: Cause): void {
    this.cause = cause;
    if (this.started.length > 0) this.started.length = 0;
    if (this.notes.size > 0) this.notes.clear();
  }

  /** Adds a write to a key that belongs to no table. */
  write(write: Write): void {
    this.others.push(write);
    this.log(this, undefined, undefined);
  }

  /** Has something logged, if what led to it is committed. */
  warn(error: Error): void {
    this.others.push(error);
    this.log(this, undefined, undefined);
  }

  /** Has the engine emit a `notice`, if what led to it is committed. */
  notify(notice: string): void {
    this.others.push({ notice });
    this.log(this, undefined, undefined);
  }

  undo(): void {
    this.others.pop();
  }

  /** Ends the commit. The next is decided on top of it, and commits only if this one did. */
  toCommit(): Commit {
    for (const page of this.events.pages(this.nowMs)) journal(this).insert(page);
    const others = this.others.splice(0);
    const writes = others.filter((it) => 'command' in it);
    const notices: Notice[] = others.flatMap((it) => ('notice' in it ? it.notice : []));
    this.collect(writes, notices);
    // Redis would close the connection on it, which looks like an outage that never ends.
    if (writes.some(({ args }) => Array.isArray(args) && args.some((arg) => typeof arg !== 'string'))) {
      throw new TypeError('A key or value to be written is not text');
    }
    return {
      ...this.commitOf(writes, this.events.cursor),
      warnings: others.filter((it) => it instanceof Error),
      notices,
    };
  }

  /** A commit that only shows whether the reads held. The draft is of no use after it. */
  toEmptyCommit(): Commit {
    return this.commitOf([], parseHead(this.head).cursor);
  }

  private commitOf(writes: Write[], cursor: string): Commit {
    const { head = '', isAudited } = this;
    this.head = newHead(cursor, this.commitCount + 1);
    return { head, nextHead: this.head, writes, isAudited, warnings: [], notices: [] };
  }
}
