import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { messageOf } from '../contract/errors.js';
import { checkPort } from './free-port.js';
import { type RedisServer, startRedisServer } from './server.js';

/** Each service holds one connection of this name, so Redis itself knows how many still need it. */
const KEEPER = 'stockade-keeper';
const ANSWER_MS = 2_000;
const RETRY_MS = 200;

export interface PrivateRedisOptions {
  url: string;
  /** The real path of its data. */
  dir: string;
  /** Where `url` is saved, for messages. */
  urlFile: string;
  warn: (message: string) => void;
}

/**
 * Keeps the Redis of one data folder running. Whichever service finds it absent starts it, the others join it, and
 * the last to leave stops it. Redis listens before it opens its data, so the port admits one server to the folder.
 */
export class PrivateRedis {
  private readonly port: number;
  private server: RedisServer | undefined;
  private keeper: Redis | undefined;
  private leaving = false;

  private constructor(private readonly options: PrivateRedisOptions) {
    this.port = Number(new URL(options.url).port);
  }

  static async keep(options: PrivateRedisOptions): Promise<PrivateRedis> {
    const redis = new PrivateRedis(options);
    await redis.attach();
    return redis;
  }

  /** If the server does not answer, the tether stops it once this process has ended. */
  async leave(): Promise<void> {
    this.leaving = true;
    const { keeper, server } = this;
    if (keeper?.status !== 'ready') return;
    // The name goes first, or two services that leave together would each count on the other.
    await keeper.client('SETNAME', '');
    if (String(await keeper.client('LIST')).includes(` name=${KEEPER} `)) {
      server?.letGo();
      keeper.disconnect();
      return;
    }
    // Success is the connection closing, which rejects.
    await keeper.shutdown().catch(() => undefined);
    await server?.stop();
  }

  private async attach(): Promise<void> {
    const { url, dir, urlFile } = this.options;
    let giveUpAt: number | undefined;
    while (!this.leaving) {
      if (await this.portIsFree()) {
        try {
          this.server = await startRedisServer({ dir, port: this.port, requirepass: new URL(url).password });
        } catch (error) {
          if (await this.portIsFree()) throw error;
        }
      }
      try {
        return await this.join();
      } catch (error) {
        // A server that is just stopping frees the port in a moment.
        if (performance.now() < (giveUpAt ??= performance.now() + ANSWER_MS)) await sleep(RETRY_MS);
        else {
          throw new Error(
            `The private Redis's port, ${this.port}, is held by something else (${messageOf(error)}). ` +
              `Stop that, or delete ${urlFile} to get a new address; the data stays.`,
            { cause: error },
          );
        }
      }
    }
  }

  private async join(): Promise<void> {
    const keeper = new Redis(this.options.url, {
      connectionName: KEEPER,
      lazyConnect: true,
      retryStrategy: null,
      commandTimeout: ANSWER_MS,
    });
    let cause: unknown;
    keeper.on('error', (error) => (cause ??= error));
    try {
      await keeper.connect();
      // A copy of a data folder has the original's address, and must not be served the original's data.
      const [, dir] = await keeper.config('GET', 'dir');
      if (dir !== this.options.dir) throw new Error(`a Redis that keeps its data in ${dir}`);
    } catch (error) {
      keeper.disconnect();
      throw cause ?? error;
    }
    this.keeper = keeper.once('end', () => void this.revive());
  }

  private async revive(): Promise<void> {
    if (this.leaving) return;
    this.options.warn('The private Redis went away. Starting it again.');
    while (!this.leaving) {
      try {
        return await this.attach();
      } catch (error) {
        this.options.warn(messageOf(error));
        await sleep(ANSWER_MS);
      }
    }
  }

  private portIsFree(): Promise<boolean> {
    return checkPort(this.port).then(
      () => true,
      () => false,
    );
  }
}
