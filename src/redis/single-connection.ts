import { Connection, type ConnectionOptions } from './connection.js';

/** A connection that is made once, when it is opened or first used, and knows why it ended. */
export class SingleConnection extends Connection {
  /** Its commands are told only that it is closed. */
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
