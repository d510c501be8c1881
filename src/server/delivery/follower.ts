import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf, StockadeError } from '../../contract/errors.js';
import { type Keys, keysOf } from '../../contract/names.js';
import { Warnings } from '../../queue/warnings.js';
import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import {
  claimFollower,
  type FollowerId,
  type FollowerProblem,
  readFollower,
  saveFollower,
  type Saving,
} from '../../store/followers.js';
import { adviceOf, backOffMs } from './back-off.js';
import { type Feed, Held } from './feed.js';

export const TICK_MS = 1_000;
const LEASE_MS = 3_000;
export const LONGEST_MESSAGE = 500;

/** What a kind of follower is given for one attempt, which lasts until it fails or `signal` aborts. */
export interface Run {
  id: FollowerId;
  shop: string;
  /** Where the last attempt left off, in any process. */
  cursor: string;
  progress: string;
  feed: Feed;
  signal: AbortSignal;
  log: Logger;
  /** As they are now. */
  settings(): string;
  /** Resolves once no failover can take it back, and throws if this process no longer runs the follower. */
  save(cursor: string, progress?: string): Promise<void>;
  /** The same, for more than a cursor. Resolves with the reply of the further step. */
  write<Reply>(saving: Saving): Promise<Reply>;
  /** Shows what is going wrong, or without an error that all is well. */
  report(error?: Error): Promise<void>;
}

export interface Kind {
  follow(run: Run): Promise<void>;
  longestPauseMs: number;
  /** Where the events go, if the service's settings say that. */
  target?: string;
  /** What an operator can do once the journal is not the one that was followed. */
  remedy: string;
  /** Whether the other side knows how far it has got, so that trying again after a stop is safe. */
  keepsCursor: boolean;
}

/** Runs one follower for as long as this process holds its lease, and starts it again when it fails. */
export class Follower {
  private readonly token = randomUUID();
  private readonly keys: Keys;
  private readonly warnings: Warnings;
  private settings = '';
  private problem: FollowerProblem | undefined;
  private failures = 0;
  private active: { epoch: string; stopping: AbortController; ended: Promise<void> } | undefined;
  private lapse: NodeJS.Timeout | undefined;
  private closed = false;
  /** What the last tick found. */
  private found: { cursor: string; isOthers: boolean; mayRun: boolean } | undefined;

  constructor(
    private readonly id: FollowerId,
    private readonly kind: Kind,
    private readonly link: Link,
    readonly feed: Feed,
    private readonly log: Logger,
  ) {
    this.keys = keysOf(link.shop);
    this.warnings = new Warnings(log);
  }

  async tick(redis: Connection, cursor: string): Promise<void> {
    const askedAt = performance.now();
    const claim = await claimFollower(redis, this.keys, this.id, this.token, LEASE_MS);
    if (claim?.problem?.stopped) this.feed.forget();
    else this.feed.saw(cursor);
    const mayRun = claim?.held && !this.closed && (!claim.problem?.stopped || this.kind.keepsCursor);
    this.found = { cursor, isOthers: claim?.held === false, mayRun: mayRun === true };
    if (!mayRun || claim.epoch !== this.active?.epoch) this.halt();
    if (!mayRun) return;

    this.settings = claim.settings;
    clearTimeout(this.lapse);
    this.lapse = setTimeout(() => this.halt(), askedAt + LEASE_MS - performance.now()).unref();
    if (this.active) return;
    this.problem = claim.problem;
    const stopping = new AbortController();
    const ended = this.keepRunning(claim.epoch, stopping.signal).finally(() => (this.active = undefined));
    this.active = { epoch: claim.epoch, stopping, ended };
  }

  /** Whether it has nothing to do until the journal passes this cursor, or an operator steps in. */
  isDone(last: string): boolean {
    const { found, feed, problem, active } = this;
    // The process that runs it may die with work left.
    if (!found || found.isOthers) return false;
    if (!found.mayRun) return true;
    // The mirror is looked at now and then anyway, and a database that is away must not keep every shop awake.
    if (problem) return this.kind.keepsCursor && this.failures > 0 && (problem.stopped || found.cursor === last);
    const isRunning = active !== undefined && !active.stopping.signal.aborted;
    return isRunning && found.cursor === last && feed.waitsAt === last && !feed.isOwing();
  }

  /** Lets another process take over at once. If Redis is away, the lease runs out by itself. */
  async close(): Promise<void> {
    this.closed = true;
    this.halt();
    await this.active?.ended;
    await this.link
      .session()
      .then(({ redis }) => claimFollower(redis, this.keys, this.id, this.token, 0))
      .catch(() => undefined);
  }

  private halt(): void {
    this.active?.stopping.abort();
  }

  private async keepRunning(epoch: string, stopping: AbortSignal): Promise<void> {
    this.failures = 0;
    while (!stopping.aborted) {
      const attempt = new AbortController();
      this.feed.waitsAt = undefined;
      const abort = () => attempt.abort();
      stopping.addEventListener('abort', abort);
      const error = await this.attempt(epoch, attempt.signal).catch((error: unknown) => error);
      stopping.removeEventListener('abort', abort);
      abort();
      if (stopping.aborted || !error || error instanceof Held) return;

      const problem = this.describe(error);
      const reported = await this.report(epoch, problem).then(Boolean, () => false);
      if (reported && problem.stopped && !this.kind.keepsCursor) return this.feed.forget();
      const pauseMs = Math.max(backOffMs(++this.failures, this.kind.longestPauseMs), adviceOf(error).retryAfterMs ?? 0);
      await sleep(pauseMs, undefined, { signal: stopping }).catch(() => undefined);
    }
  }

  private async attempt(epoch: string, signal: AbortSignal): Promise<void> {
    const { id, link, feed, log } = this;
    const stored = await readFollower((await link.session()).redis, this.keys, id);
    if (stored?.epoch !== epoch) return;
    const { target = stored.target } = this.kind;
    if (target !== stored.target) await this.save(epoch, { fields: { target } });
    if (signal.aborted) return;
    let { cursor, progress } = stored;
    const write = async <Reply>(saving: Saving) => {
      // A restored Redis keeps its own cursor, from which the follower can go on.
      await feed.check();
      return this.save<Reply>(epoch, saving);
    };
    await this.kind.follow({
      id,
      shop: link.shop,
      cursor,
      progress,
      feed,
      signal,
      log,
      write,
      settings: () => this.settings,
      save: async (newCursor, newProgress = '') => {
        if (newCursor === cursor && newProgress === progress) return;
        await write({ fields: { cursor: newCursor, progress: newProgress } });
        [cursor, progress] = [newCursor, newProgress];
      },
      report: async (error) => {
        if (!error) this.failures = 0;
        await this.report(epoch, error && this.describe(error));
      },
    });
  }

  private save<Reply>(epoch: string, saving: Saving): Promise<Reply> {
    const { id, token } = this;
    return this.feed.reader.read(async (redis, keys) => {
      const reply = await saveFollower<Reply>(redis, keys, id, { token, epoch }, saving);
      if (reply !== null) return reply;
      this.halt();
      throw new StockadeError('unavailable', 'The follower was moved, removed or taken over');
    });
  }

  private describe(error: unknown): FollowerProblem {
    const lost = error instanceof StockadeError && ['cursor_diverged', 'cursor_expired'].includes(error.code);
    const message = messageOf(error).slice(0, LONGEST_MESSAGE);
    return {
      message: lost ? `${error.code}: ${message}. ${this.kind.remedy}` : message,
      since: this.problem?.since ?? new Date().toISOString(),
      stopped: lost || adviceOf(error).stops === true,
    };
  }

  private async report(epoch: string, problem: FollowerProblem | undefined): Promise<true> {
    if (problem && !problem.stopped) this.warnings.warn('A follower is failing, and tries again', problem);
    if (problem?.message === this.problem?.message) return true;
    await this.save(epoch, { fields: { problem: problem ? JSON.stringify(problem) : '' } });
    if (problem?.stopped) this.log.error(`A follower has stopped: ${problem.message}`);
    if (!problem) this.log.info('A follower goes on');
    this.problem = problem;
    return true;
  }
}
