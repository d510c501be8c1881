import { SingleConnection } from './connection.js';
import { readPersistence } from './durability.js';
import { connectionError, isWithheld } from './errors.js';
import { readInfo } from './info.js';
import { isProven, readReplicas } from './replicas.js';
import { describeTarget, primaryOptions, type RedisTarget } from './target.js';

const SILENCE_MS = 5_000;
const CHECK_MS = 2_000;
const CHECKS_PER_REPLICAS = 5;

/** ioredis drops the pushes that it does not know. */
interface Internals {
  dataHandler: { returnPush(push: [kind: unknown, keys?: unknown[] | null]): void };
}

/**
 * One connection to a primary, for all the shops on it. With CLIENT TRACKING, Redis tells it of the next change to each
 * key that it has read, whoever makes that change. Like a session, it never reconnects.
 */
export class Tracker {
  /** Whether Redis has been heard to tell of a change. A proxy may accept the command and pass nothing on. */
  isTracking = false;
  /** Changes with the server's process, with how it keeps its data, and when it first has a replica. */
  signature = '';
  private runId: string | undefined;
  private hasHadReplica = false;

  private constructor(readonly redis: SingleConnection) {}

  /** Connects to the primary of one shop. `onChange` gets the keys, or none if any key may have changed. */
  static async open(target: RedisTarget, shop: string, onChange: (keys?: string[]) => void): Promise<Tracker> {
    const redis = new SingleConnection({
      ...primaryOptions(target, shop),
      connectionName: 'stockade-watch',
      autoResendUnfulfilledCommands: false,
      enableOfflineQueue: false,
      socketTimeout: SILENCE_MS,
    });
    redis.queuePrefix = target.queuePrefix ?? redis.queuePrefix;
    const tracker = new Tracker(redis);
    await redis
      .open(() => tracker.begin(onChange))
      .catch((error: unknown) => Promise.reject(connectionError(describeTarget(target), error)));
    redis.once('end', () => onChange());
    return tracker;
  }

  get isOpen(): boolean {
    return this.redis.status === 'ready';
  }

  private async begin(onChange: (keys?: string[]) => void): Promise<void> {
    const { redis } = this;
    (redis as unknown as Internals).dataHandler.returnPush = ([kind, keys]) => {
      if (String(kind) !== 'invalidate') return;
      this.isTracking = true;
      onChange(keys?.map(String));
    };
    await redis.call('CLIENT', 'TRACKING', 'ON').catch((error: Error) => isWithheld(error) || Promise.reject(error));
    this.runId = (await readInfo(redis, 'server')).run_id;
    await this.check(0);
  }

  /** It also finds out that the server has gone silent, or has become a replica. */
  private async check(count: number): Promise<void> {
    const { redis } = this;
    const [persistence, replicas] = await Promise.all([
      readPersistence(redis),
      count % CHECKS_PER_REPLICAS === 0 ? readReplicas(redis) : undefined,
    ]);
    this.hasHadReplica ||= replicas?.attached.some((replica) => replica.online && isProven(replica)) ?? false;
    this.signature = JSON.stringify([this.runId, this.hasHadReplica, persistence]);
    setTimeout(() => void this.check(count + 1).catch(() => redis.close()), CHECK_MS).unref();
  }
}
