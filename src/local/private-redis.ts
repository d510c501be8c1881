import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { messageOf } from '../contract/errors.js';
import { serverOptions } from '../redis/address.js';
import { SingleConnection } from '../redis/connection.js';
import type { FolderUsers } from './folder-users.js';
import { portIsFree, reservePort } from './free-port.js';
import { RedisFiles } from './redis-files.js';
import { type RedisServer, startRedisServer } from './redis-server.js';

/** Each service holds one connection of this name, so Redis itself knows how many still need it. */
const KEEPER = 'stockade-keeper';
const ANSWER_MS = 2_000;
const RETRY_MS = 200;
const WATCH_EVERY_MS = 500;

/** With these a backup starts at once, and leaves no file in the folder. */
const SNAPSHOTS = { 'repl-diskless-sync': 'yes', 'repl-diskless-sync-delay': 0 };

/** What a restore answers on the port, which it holds so that no server starts on the folder. */
export const RESTORING = 'A restore is replacing the data of the private Redis. Try again when it has ended.';

export interface PrivateRedisOptions {
  url: string;
  /** The real path of its data. */
  dir: string;
  /** Where `url` is saved, for messages. */
  urlFile: string;
  users: FolderUsers;
  warn: (message: string) => void;
  /** Saves what the server holds in memory as a snapshot in `dir`, and returns the file's path. */
  rescue: () => Promise<string>;
}

/**
 * Keeps the Redis of one data folder running. Whichever service finds it absent starts it, the others join it, and
 * the last to leave stops it. Redis listens before it opens its data, so the port admits one server to the folder.
 */
export class PrivateRedis {
  private readonly port: number;
  private readonly files: RedisFiles;
  private server: RedisServer | undefined;
  private filesAreInPlace = () => true;
  private watching: Promise<void> | undefined;
  private lastWarning = '';
  private revivedAt = -Infinity;
  private keeper: Redis | undefined;
  private leaving = false;

  private constructor(private readonly options: PrivateRedisOptions) {
    this.port = Number(new URL(options.url).port);
    this.files = new RedisFiles(options.dir);
  }

  static async keep(options: PrivateRedisOptions): Promise<PrivateRedis> {
    const redis = new PrivateRedis(options);
    await redis.attach();
    return redis;
  }

  /** If the server does not answer, the tether stops it once this process has ended. */
  async leave(): Promise<void> {
    this.leaving = true;
    await this.watching;
    const { keeper, server } = this;
    this.options.users.remove(process.pid);
    if (keeper?.status === 'ready') await this.checkFiles(keeper);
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
    this.files.noteLengths();
  }

  private async attach(): Promise<void> {
    let giveUpAt: number | undefined;
    while (!this.leaving) {
      if (await portIsFree(this.port)) {
        try {
          await this.start();
        } catch (error) {
          if (await portIsFree(this.port)) throw error;
        }
      }
      try {
        return await this.join();
      } catch (error) {
        // A server that is just stopping frees the port in a moment.
        if (performance.now() < (giveUpAt ??= performance.now() + ANSWER_MS)) await sleep(RETRY_MS);
        else throw new Error(await this.whyNotJoined(messageOf(error)), { cause: error });
      }
    }
  }

  private async start(): Promise<void> {
    const { url, dir, users } = this.options;
    const { files } = this;
    const ranBefore = this.keeper !== undefined;
    files.finishRestore();
    const damage = files.damage({ mustExist: ranBefore });
    const unloaded = files.unloadedSnapshots();
    // A shop that was being served goes on with its own data, whatever lies beside it.
    if (damage || (unloaded && !ranBefore)) {
      throw new Error(['The private Redis was not started.', damage, unloaded].filter(Boolean).join(' '));
    }
    if (unloaded) this.warn(unloaded);

    // The folder may have been replaced, and another Redis started on it, since this service last looked.
    users.enter(url);
    this.server = await startRedisServer({ ...SNAPSHOTS, dir, port: this.port, requirepass: new URL(url).password });
    // It may outlive every service.
    const pid = this.server.process.pid!;
    users.add(pid, url);
    void this.server.ended.then(() => users.remove(pid)).catch(() => undefined);
    if (this.server.droppedTail) {
      this.warn(
        `The private Redis's data in ${dir} ended in the middle of a write, which was dropped. A crash or a full ` +
          'disk does that, to a write that was never reported. If the files were cut or copied, restore a backup.',
      );
    }
  }

  private async whyNotJoined(answer: string): Promise<string> {
    if (answer.includes(RESTORING)) return RESTORING;
    if (this.server) return `The private Redis does not answer (${answer}). ${await this.lastWords()}`;
    return (
      `The private Redis's port, ${this.port}, is held by something else (${answer}). Stop that. ` +
      `Or remove ${this.options.urlFile}: if nothing uses this folder, it then gets a new address, and the data stays.`
    );
  }

  /** Why the server ended, if it has and this process started it. */
  private async lastWords(): Promise<string> {
    const words = await Promise.race([this.server?.ended, sleep(RETRY_MS)]);
    if (words) this.server = undefined;
    return words ?? '';
  }

  private async join(): Promise<void> {
    const keeper = new SingleConnection({
      ...serverOptions(this.options),
      connectionName: KEEPER,
      enableReadyCheck: true,
      commandTimeout: ANSWER_MS,
    });
    await keeper.open(async () => {
      // A copy of a data folder has the original's address, and must not be served the original's data.
      const [, dir] = await keeper.config('GET', 'dir');
      if (dir !== this.options.dir) throw new Error(`a Redis that keeps its data in ${dir}`);
    });
    this.keeper = keeper.once('end', () => void this.revive());
    this.filesAreInPlace = this.files.follow();
    this.watch(keeper);
  }

  private watch(keeper: Redis): void {
    setTimeout(() => {
      if (this.leaving || keeper.status !== 'ready') return;
      this.watching = this.checkFiles(keeper).then(() => this.watch(keeper));
    }, WATCH_EVERY_MS).unref();
  }

  /** Redis goes on writing to files that were deleted, and so would report what its next start cannot load. */
  private async checkFiles(keeper: Redis): Promise<void> {
    const { dir, rescue } = this.options;
    try {
      if (this.filesAreInPlace()) return;
      await keeper.config('SET', 'min-replicas-to-write', 1);
      const file = await rescue();
      this.warn(
        `The private Redis's files in ${dir} were removed or replaced while it ran. All that it held is saved in ${file}.`,
      );
      await keeper.shutdown().catch(() => undefined);
    } catch (error) {
      if (keeper.status !== 'ready') return;
      this.warn(`The private Redis's files in ${dir} are out of reach, and its data is not saved: ${messageOf(error)}`);
    }
  }

  private async revive(): Promise<void> {
    if (this.leaving) return;
    this.warn(`The private Redis went away. Starting it again. ${await this.lastWords()}`.trim());
    // On a full disk it starts well, and ends at its first write.
    if (performance.now() < this.revivedAt + ANSWER_MS) await sleep(ANSWER_MS);
    while (!this.leaving) {
      try {
        // With no server on the port, this is what tells a restore that the folder is in use.
        await reservePort(this.port);
        await this.attach();
        this.revivedAt = performance.now();
        this.lastWarning = '';
        return;
      } catch (error) {
        this.warn(messageOf(error));
        await sleep(ANSWER_MS);
      }
    }
  }

  /** What is tried again and again would otherwise fill the log. */
  private warn(message: string): void {
    if (message !== this.lastWarning) this.options.warn(message);
    this.lastWarning = message;
  }
}
