import { setTimeout as sleep } from 'node:timers/promises';
import { isMoving } from './errors.js';
import { Session } from './session.js';
import type { RedisTarget } from './target.js';

/** How long into an outage callers are kept waiting, before they are told of it. */
const PATIENCE_MS = { away: 1_000, moving: 15_000 };
const RETRY_MS = { use: 50, persist: 250 };

const sleepers = new WeakMap<RedisTarget, (shop: string) => boolean>();

/** Has every link of a target end its session once that goes unused while its shop sleeps. */
export const disconnectSleepers = (target: RedisTarget, isAsleep: (shop: string) => boolean) =>
  void sleepers.set(target, isAsleep);

/** Keeps a session to a shop's primary, opening a new one on demand whenever the last has ended. */
export class Link {
  private current: Session | undefined;
  private opening: Promise<Session> | undefined;
  private failingSince: number | undefined;
  private everOpened = false;
  private closed = false;

  /** `prepare` runs on each new session before anyone may use it, and refuses it by throwing. */
  constructor(
    private readonly target: RedisTarget,
    readonly shop: string,
    private readonly prepare?: (session: Session) => Promise<void>,
  ) {}

  session(): Promise<Session> {
    if (this.current?.isOpen) return Promise.resolve(this.current);
    return (this.opening ??= this.open().finally(() => (this.opening = undefined)));
  }

  get isClosed(): boolean {
    return this.closed;
  }

  /**
   * Runs work that is safe to repeat, and rides out a cut connection, a brief failover or a slot move.
   * An error for which `isFinal` holds would be the same on any connection, and is thrown at once.
   */
  async use<T>(work: (session: Session) => Promise<T>, isFinal: (error: unknown) => boolean): Promise<T> {
    for (;;) {
      let session: Session | undefined;
      try {
        session = await this.session();
        const value = await work(session);
        this.failingSince = undefined;
        return value;
      } catch (error) {
        if (isFinal(error)) throw error;
        session?.close();
        const patienceMs = isMoving(error) ? PATIENCE_MS.moving : this.everOpened ? PATIENCE_MS.away : 0;
        if (this.closed || performance.now() >= (this.failingSince ??= performance.now()) + patienceMs) throw error;
        await sleep(RETRY_MS.use);
      }
    }
  }

  /** Repeats work that a job cannot go on without, through any outage, until it succeeds or the link is closed. */
  async persist<T>(work: (session: Session) => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work(await this.session());
      } catch (error) {
        if (this.closed) throw error;
        await sleep(RETRY_MS.persist);
      }
    }
  }

  /** Ends the current session, so that the next one looks for the primary again. */
  drop(): void {
    this.current?.close();
    this.current = undefined;
  }

  close(): void {
    this.closed = true;
    this.drop();
  }

  private async open(): Promise<Session> {
    this.refuseIfClosed();
    const session = await Session.open(this.target, this.shop);
    try {
      await this.prepare?.(session);
      this.refuseIfClosed();
    } catch (error) {
      session.close();
      throw error;
    }
    this.everOpened = true;
    session.mayClose = () => sleepers.get(this.target)?.(this.shop) ?? false;
    // A connection that has ended still takes much memory.
    session.redis.once('end', () => this.current === session && this.drop());
    return (this.current = session);
  }

  private refuseIfClosed(): void {
    if (this.closed) throw new Error('The connection to Redis was closed');
  }
}
