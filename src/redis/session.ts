import { Redis } from 'ioredis';
import { messageOf } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { Replication } from './replication.js';
import { describeTarget, primaryOptions, type RedisTarget } from './target.js';

/** A primary that says nothing for this long while it owes a reply is given up on. */
const SILENCE_MS = 5_000;

/** Sends the commands that `send` issues at once in a single write. */
export function together<T>(redis: Redis, send: () => T): T {
  redis.stream.cork();
  try {
    return send();
  } finally {
    redis.stream.uncork();
  }
}

/**
 * One connection to a shop's primary that never reconnects and never resends. WATCH is silently lost on a
 * reconnect, and a resent WAIT succeeds on a new primary that lacks the write.
 */
export class Session {
  private readonly replication: Replication;

  private constructor(
    readonly redis: Redis,
    target: RedisTarget,
    shop: string,
  ) {
    this.replication = new Replication(redis, target, keysOf(shop));
  }

  static async open(target: RedisTarget, shop: string): Promise<Session> {
    const redis = new Redis({
      ...primaryOptions(target, shop),
      lazyConnect: true,
      retryStrategy: null,
      sentinelRetryStrategy: () => null,
      autoResendUnfulfilledCommands: false,
      enableOfflineQueue: false,
      enableReadyCheck: false,
      socketTimeout: SILENCE_MS,
    });
    // The rejection below says only that the connection closed; the event says why.
    let cause: unknown;
    redis.on('error', (error) => (cause ??= error));
    try {
      await redis.connect();
      await redis.ping();
      if (cause) throw cause as Error;
    } catch (error) {
      redis.disconnect();
      throw new Error(`Cannot reach Redis at ${describeTarget(target)}: ${messageOf(cause ?? error)}`, {
        cause: error,
      });
    }
    return new Session(redis, target, shop);
  }

  get isOpen(): boolean {
    return this.redis.status === 'ready';
  }

  /** Resolves once enough replicas hold what this connection has written. */
  replicated(): Promise<void> {
    return this.replication.afterWrite();
  }

  /** Resolves once enough replicas hold everything that this connection could have read. */
  fenced(): Promise<void> {
    return this.replication.afterRead();
  }

  close(): void {
    if (this.redis.status !== 'end') this.redis.disconnect();
  }
}
