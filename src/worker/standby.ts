import { randomUUID } from 'node:crypto';
import type { Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Engine } from '../engine/engine.js';
import { release } from '../engine/leases.js';
import { luaBeside } from '../redis/lua.js';

const LEAD = luaBeside(import.meta.url, 'lead');

export const STANDBY_TICK_MS = 100;
const LEAD_MS = 1_000;
const CONFLICTS_PER_TICK = 2;

/**
 * A shop's commits happen one at a time, so workers that keep getting in each other's way do less than one
 * would alone. When that happens one takes the lead, and the others stop fetching for as long as it keeps
 * committing. They are back within a second of its going idle, freezing or dying.
 */
export class Standby {
  private readonly token = randomUUID();
  private conflicts = 0;
  private commits = 0;
  private leading = false;

  constructor(
    private readonly engine: Engine,
    private readonly worker: Worker,
  ) {
    engine.on('conflict', () => this.conflicts++);
    engine.on('commit', () => this.commits++);
  }

  get standingBy(): boolean {
    return this.worker.isPaused();
  }

  async tick(redis: Redis): Promise<void> {
    const { conflicts, commits } = this;
    const key = this.engine.keys.lead;
    this.conflicts = this.commits = 0;
    if (this.standingBy) {
      if (!(await redis.exists(key))) await this.worker.resume();
    } else if (conflicts >= CONFLICTS_PER_TICK || (this.leading && commits > 0)) {
      this.leading = (await redis.eval(LEAD, 1, key, this.token, LEAD_MS)) === 1;
      if (!this.leading) await this.worker.pause(true);
    }
  }

  async resign(redis: Redis): Promise<void> {
    if (this.leading) await release(redis, this.engine.keys.lead, this.token);
  }
}
