import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { coalesced } from './coalesced.js';
import { readInfo } from './info.js';
import { luaBeside } from './lua.js';
import type { RedisTarget } from './target.js';
import { Topology } from './topology.js';

const FENCE = luaBeside(import.meta.url, 'fence');

const WAIT_MS = 2_000;
/** How long a replica beyond the minimum is waited for, and how long it is passed over once it has been late. */
const STRAGGLER = { waitMs: 50, passedOverMs: 2_000 };

/** Waits for replicas on one connection, before anything that it wrote or read is reported. */
export class Replication {
  /** Whether the primary has or had a replica, which could be promoted without what it has not acknowledged. */
  replicated = false;
  /** Whether that is so, and the shop does not yet record it. */
  unrecorded = false;
  private needed = 0;
  private online = 0;
  private waitForAllAt = 0;
  private readonly topology: Topology | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly target: RedisTarget,
    private readonly keys: Keys,
  ) {
    this.topology = Topology.of(target);
  }

  /** Why nothing can be reported just now, if that is so. */
  get shortfall(): string | undefined {
    if (this.online >= this.needed) return undefined;
    return `${this.online} of the ${this.needed} replicas needed are connected (STOCKADE_MIN_REPLICAS)`;
  }

  /** Works out how many replicas must acknowledge. Throws if this server is not a primary. */
  async refresh(): Promise<void> {
    const [info, [seen, required]] = await Promise.all([
      readInfo(this.redis, 'replication'),
      this.redis.hmget(this.keys.replicated, 'seen', 'required'),
    ]);
    if (info.role !== 'master') throw new Error('it is a read-only replica');
    // A backup tool that asks for a snapshot is listed too, without a port.
    this.online = Object.values(info).filter((value) => /,port=[1-9]\d*,state=online/.test(value!)).length;
    this.replicated ||= seen !== null || this.online > 0 || this.candidates() > 0;
    this.unrecorded = this.replicated && seen === null;

    const settings = [this.target.minReplicas, required ?? undefined].filter((setting) => setting !== undefined);
    this.needed = settings.length > 0 ? Math.max(...settings.map(Number)) : Number(this.replicated);
  }

  /**
   * A deposed primary can go on taking writes, and a replica that was not promoted can go on acknowledging
   * them. So a write counts once every candidate has it, or else the minimum and no failover has begun.
   */
  async afterWrite(): Promise<void> {
    const { needed, redis } = this;
    if (needed === 0) return;
    const candidates = this.candidates();
    if (candidates > needed && performance.now() >= this.waitForAllAt) {
      if ((await redis.wait(candidates, STRAGGLER.waitMs)) >= candidates) return;
      this.waitForAllAt = performance.now() + STRAGGLER.passedOverMs;
    }
    const reached = await redis.wait(needed, WAIT_MS);
    if (reached < needed) {
      throw new Error(`${reached} of the ${needed} replicas needed acknowledged a write (STOCKADE_MIN_REPLICAS)`);
    }
    if (reached < candidates) await this.topology?.confirm(redis.stream);
  }

  /** WAIT covers only what its own connection wrote, so a read needs a write of its own behind it. */
  async afterRead(): Promise<void> {
    if (this.needed > 0) await this.fence();
  }

  private readonly fence = coalesced(() =>
    Promise.all([this.redis.eval(FENCE, 1, this.keys.fence), this.afterWrite()]),
  );

  private candidates(): number {
    return this.topology?.replicasBehind(this.redis.stream) ?? 0;
  }
}
