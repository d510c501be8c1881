import { randomUUID } from 'node:crypto';
import type { Engine } from '../../engine/engine.js';
import { releaseLease, takeLease } from '../../engine/leases.js';
import { hasJobs } from '../../queue/backlog.js';
import type { Intake } from '../../queue/intake.js';
import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import type { IdleWatch } from '../core/idle-watch.js';

export const STANDBY_TICK_MS = 200;

/**
 * A shop's commits happen one at a time, so several workers would do less than one. One leads: it takes the jobs
 * and does the upkeep, while the others stand by. A leader that dies, freezes or gets nowhere with its work lets
 * its lease run out. While nobody leads, every worker works, and so an idle shop needs no leader.
 */
export class Standby {
  private readonly token = randomUUID();
  private sinceTick = { committed: false, completed: false, slow: false };
  /** Only completing a job clears this. An empty queue may be another worker's doing. */
  private leavesJobs = false;
  private resigned = false;

  constructor(
    private readonly link: Link,
    private readonly engine: Engine,
    private readonly worker: Intake,
    private readonly idle: IdleWatch,
  ) {
    engine.on('commit', () => (this.sinceTick.committed = true));
    engine.on('slow', () => (this.sinceTick.slow = true));
    worker.on('completed', () => (this.sinceTick.completed = true));
  }

  get standingBy(): boolean {
    return this.worker.isPaused();
  }

  async tick(redis: Connection): Promise<void> {
    const { token, worker, idle } = this;
    // The leader may die just after a commit, and leave this worker to find out what that made due.
    if (this.standingBy) idle.wake();
    if (idle.isIdle) return;
    const key = this.engine.keys.lead;
    const mayLead = !this.standingBy && (await this.keepsUp(redis)) && !this.resigned;
    const leader = mayLead && (await takeLease(redis, key, token)) ? token : await redis.get(key);
    if (this.resigned) return;
    if (leader !== null && leader !== token) await worker.pause(true);
    else if (this.standingBy) await worker.resume();
  }

  /** Lets another worker take over at once. If Redis is away, the lease runs out by itself. */
  resign(): void {
    this.resigned = true;
    this.link
      .session()
      .then(({ redis }) => releaseLease(redis, this.engine.keys.lead, this.token))
      .catch(() => undefined);
  }

  private async keepsUp(redis: Connection): Promise<boolean> {
    const { committed, completed, slow } = this.sinceTick;
    this.sinceTick = { committed: false, completed: false, slow: false };
    this.leavesJobs = !completed && (this.leavesJobs || (await hasJobs(redis, this.link.shop)));
    return slow || (!this.leavesJobs && (committed || this.engine.isIdle));
  }
}
