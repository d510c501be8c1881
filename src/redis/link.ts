import { Session } from './session.js';
import type { RedisTarget } from './target.js';

/** Keeps a session to a shop's primary, opening a new one on demand whenever the last has ended. */
export class Link {
  private current: Session | undefined;
  private opening: Promise<Session> | undefined;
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
    return (this.current = session);
  }

  private refuseIfClosed(): void {
    if (this.closed) throw new Error('The connection to Redis was closed');
  }
}
