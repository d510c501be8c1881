import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { RedisTarget } from './target.js';

const WAIT_MS = 2_000;

/** Waits for replicas on one connection, before anything that it wrote or read is reported. */
export class Replication {
  constructor(
    private readonly redis: Redis,
    private readonly target: RedisTarget,
    private readonly keys: Keys,
  ) {}

  async afterWrite(): Promise<void> {
    const needed = this.target.minReplicas ?? 0;
    if (needed === 0) return;
    const reached = await this.redis.wait(needed, WAIT_MS);
    if (reached < needed) throw new Error(`${reached} of the ${needed} replicas needed acknowledged a write`);
  }

  /** WAIT covers only what its own connection wrote, so a read needs a write of its own behind it. */
  async afterRead(): Promise<void> {
    if (!this.target.minReplicas) return;
    await this.redis.incr(this.keys.fence);
    await this.afterWrite();
  }
}
