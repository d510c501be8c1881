import { Redis, type RedisOptions } from 'ioredis';
import { DEFAULT_QUEUE_PREFIX } from '../contract/names.js';

export type ConnectionOptions = Omit<RedisOptions, 'replyMapping'>;

/** Sends the commands of one turn of the event loop in one write, which Redis then answers after one fsync. */
export class Connection extends Redis {
  /** What the keys of the shop's queue begin with. */
  queuePrefix = DEFAULT_QUEUE_PREFIX;
  /** How many commands it has been given. */
  sent = 0;

  override sendCommand(...args: Parameters<Redis['sendCommand']>): unknown {
    const { stream } = this;
    this.sent++;
    if (this.status === 'ready' && stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    return super.sendCommand(...args);
  }

  /** ioredis listens to the socket once for each command of a packet that Redis turns away, and Node would warn. */
  override disconnect(reconnect?: boolean): void {
    (this.stream as Connection['stream'] | undefined)?.setMaxListeners(0);
    super.disconnect(reconnect);
  }
}

/** A connection that is made once, when it is opened or first used, and knows why it ended. */
export class SingleConnection extends Connection {
  /** Why it ended. Its commands are rejected only with "Connection is closed". */
  firstError: Error | undefined;

  constructor(options: ConnectionOptions) {
    super({ lazyConnect: true, retryStrategy: null, enableReadyCheck: false, ...options, replyMapping: 'legacy' });
    this.on('error', (error) => (this.firstError ??= error));
  }

  /** Connects, and makes a first use of the connection. If either fails, it closes and throws the cause. */
  async open<T>(firstUse: () => Promise<T>): Promise<T> {
    try {
      await this.connect();
      const value = await firstUse();
      if (this.firstError) throw this.firstError;
      return value;
    } catch (error) {
      this.close();
      throw this.firstError ?? error;
    }
  }

  close(): void {
    if (this.status !== 'end') this.disconnect();
  }
}
