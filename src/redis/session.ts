import type { Redis } from 'ioredis';
import { keysOf } from '../contract/names.js';
import { addressIn, reasonFor } from './address.js';
import { SingleConnection } from './connection.js';
import { durabilityProblems, readPersistence } from './durability.js';
import { clusterNodeError, connectionError, isMoving, RefusedError } from './errors.js';
import { renewPolicy } from './policy.js';
import { Replication } from './replication.js';
import { describeTarget, primaryOptions, type RedisTarget } from './target.js';
import { Topology } from './topology.js';

/** A primary that says nothing for this long while it owes a reply is given up on. */
const SILENCE_MS = 5_000;
const HEARTBEAT_MS = 1_000;
/** An idle session checks only now and then for a dead primary or a new replica. It refreshes the rest when used. */
const BEATS_PER_LOOK = 10;
const UNUSED_BEATS = 2;

const sessions = new WeakMap<Redis, Session>();

/**
 * One connection to a shop's primary that never reconnects and never resends. WATCH is silently lost on a
 * reconnect, and a resent WAIT succeeds on a new primary that lacks the write.
 */
export class Session {
  readonly replication: Replication;
  /** Whether it ends once nothing has been sent on it for some seconds. */
  mayClose = () => false;
  private closed = false;
  private configHidden = false;

  private constructor(
    readonly redis: SingleConnection,
    readonly target: RedisTarget,
    readonly shop: string,
    private readonly keys = keysOf(shop),
  ) {
    this.replication = new Replication(redis, target, keys);
    sessions.set(redis, this);
  }

  static of(redis: Redis): Session {
    const session = sessions.get(redis);
    if (!session) throw new Error('The connection belongs to no session');
    return session;
  }

  static async open(target: RedisTarget, shop: string): Promise<Session> {
    let dialled = Topology.of(target) ? undefined : addressIn(target.url);
    const redis = new SingleConnection({
      ...primaryOptions(target, shop, (primary) => (dialled = primary)),
      autoResendUnfulfilledCommands: false,
      enableOfflineQueue: false,
      socketTimeout: SILENCE_MS,
    });
    const session = new Session(redis, target, shop);
    let answered = false;
    async function learnPrefix() {
      const stored = await redis.get(session.keys.queuePrefix);
      answered = true;
      redis.queuePrefix = target.queuePrefix ?? stored ?? redis.queuePrefix;
    }
    try {
      await redis.open(() => Promise.all([learnPrefix(), session.replication.refresh(), checkDataDir(redis, target)]));
    } catch (error) {
      if (error instanceof RefusedError) throw error;
      const where = describeTarget(target);
      if (!target.cluster && isMoving(error)) throw clusterNodeError(where);
      throw connectionError(where, dialled ? await reasonFor(error, target, dialled) : error, answered);
    }
    session.beat(1);
    return session;
  }

  /** Lends one to a task, which ends with an error if the connection does. */
  static async lend<T>(target: RedisTarget, shop: string, use: (session: Session) => Promise<T>): Promise<T> {
    const session = await Session.open(target, shop);
    return use(session).finally(() => session.close());
  }

  get isOpen(): boolean {
    return !this.closed && this.redis.status === 'ready';
  }

  /** Resolves once every replica that could be promoted holds what was sent on this connection before the call. */
  replicated(): Promise<void> {
    return this.replication.afterWrite();
  }

  /** Resolves once they hold everything that this connection could have read. */
  fenced(): Promise<void> {
    return this.replication.afterRead();
  }

  /** Why a write that is acknowledged now could be lost, by the durability that the shop's services ask for. */
  async durabilityProblem(): Promise<string | undefined> {
    const { redis, replication } = this;
    const [persistence] = await Promise.all([readPersistence(redis, !this.configHidden), replication.freshen()]);
    this.configHidden = persistence.appendfsync === undefined;
    // What is hidden from this user is left to the service's own check.
    const visible = { ...persistence, appendfsync: persistence.appendfsync ?? 'always' };
    return durabilityProblems(visible, replication.durability, replication.needed)[0];
  }

  close(): void {
    if (!this.closed) this.redis.close();
    this.closed = true;
  }

  private beat(count: number, unusedBefore = 0): void {
    const { sent } = this.redis;
    const look = async () => {
      const unused = this.redis.sent === sent && this.redis.commandQueue.length === 0 ? unusedBefore + 1 : 0;
      if (unused >= UNUSED_BEATS && this.mayClose()) return this.close();
      await renewPolicy(this.redis, this.target, this.keys);
      if (count % BEATS_PER_LOOK === 0) await this.replication.glance();
      if (this.isOpen) this.beat(count + 1, unused);
    };
    setTimeout(() => void look().catch(() => this.close()), HEARTBEAT_MS).unref();
  }
}

async function checkDataDir(redis: SingleConnection, { dataDir }: RedisTarget): Promise<void> {
  if (!dataDir) return;
  const [, dir] = await redis.config('GET', 'dir');
  if (!dir || dir === dataDir) return;
  throw new RefusedError(
    `This data folder is a copy: the Redis at its address keeps its data in ${dir}, not in ${dataDir}. ` +
      'Remove the copy\'s redis-url and run "stockade serve" on it, or set REDIS_URL to use the original.',
  );
}
