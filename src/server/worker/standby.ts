import { randomUUID } from 'node:crypto';
import type { Engine } from '../../engine/engine.js';
import { LEASE_MS, releaseLease } from '../../engine/leases.js';
import { hasJobs } from '../../queue/backlog.js';
import type { Intake } from '../../queue/intake.js';
import type { Connection } from '../../redis/connection.js';
import type { Link } from '../../redis/link.js';
import { luaBeside } from '../../redis/lua.js';
import { Share, Workload } from './workload.js';

const LEAD = luaBeside(import.meta.url, 'lead');

export const STANDBY_TICK_MS = 200;
/** A busy shop's groups shrink to this beside a quiet shop, whose commands wait behind one at each round trip. */
const SMALL_GROUP = 100;
/**
 * How long a worker waits before it takes a shop over again: after it has led it, and after a takeover without a
 * commit.
 */
const HANDS_OFF_MS = { led: 3_000, failed: 60_000 };

/**
 * A shop's commits happen one at a time, so several workers would do less than one. One leads: it takes the jobs
 * and does the upkeep, while the others stand by. A leader that dies, freezes or gets nowhere with its work lets
 * its lease run out. While nobody leads, every worker works, and so an idle shop needs no leader. A worker that
 * stands by takes over from a leader that has much more to do, which spreads the busy shops.
 */
export class Standby {
  private readonly token = randomUUID();
  private sinceTick = { committed: false, completed: false, slow: false };
  /**
   * Whether jobs are waiting that it does not complete. An empty queue does not clear this: another worker may have
   * emptied it.
   */
  private leavesJobs = false;
  private resigned = false;
  private readonly share = new Share();
  private handsOffUntil = 0;
  /** The engine's usual size of group, while it is held to a smaller one. */
  private fullGroup: number | undefined;

  constructor(
    private readonly link: Link,
    private readonly engine: Engine,
    private readonly worker: Intake,
    private readonly workload = new Workload(),
  ) {
    workload.shares.add(this.share);
    engine.on('commit', (steps) => {
      this.sinceTick.committed = true;
      this.share.count(steps);
      this.sizeGroups();
      if (this.share.leads) this.handsOffUntil = performance.now() + HANDS_OFF_MS.led;
    });
    engine.on('slow', () => (this.sinceTick.slow = true));
    worker.on('completed', () => (this.sinceTick.completed = true));
  }

  get standingBy(): boolean {
    return this.worker.isPaused();
  }

  async tick(redis: Connection): Promise<void> {
    const { token, worker, share } = this;
    share.measure();
    const mayLead = !this.standingBy && (await this.keepsUp(redis)) && !this.resigned;
    const [holder, toldLoad] = await (mayLead ? this.lead(redis) : redis.mget(this.keys));
    const [leader] =
      holder && holder !== token && this.mayRelieve(toldLoad) ? await this.lead(redis, holder) : [holder];
    if (this.resigned) return;
    share.leads = leader === token;
    if (leader && leader !== token) await worker.pause(true);
    else if (this.standingBy) await worker.resume();
  }

  /** Lets another worker take over at once. If Redis is away, the lease runs out by itself. */
  resign(): void {
    this.resigned = true;
    this.workload.shares.delete(this.share);
    this.link
      .session()
      .then(({ redis }) => releaseLease(redis, this.engine.keys.lead, this.token))
      .catch(() => undefined);
  }

  private sizeGroups(): void {
    const { engine } = this;
    const yields = this.workload.mustYield(this.share);
    if (yields === (this.fullGroup !== undefined)) return;
    [engine.maxGroup, this.fullGroup] = yields ? [SMALL_GROUP, engine.maxGroup] : [this.fullGroup!, undefined];
  }

  private get keys(): [lead: string, load: string] {
    const { lead } = this.engine.keys;
    return [lead, `${lead}-load`];
  }

  private lead(redis: Connection, inPlaceOf = ''): Promise<(string | null)[]> {
    const { share, workload } = this;
    const load = workload.load + (share.leads ? 0 : share.weight);
    const args = [this.token, LEASE_MS, `${load} ${share.weight}`, inPlaceOf];
    return redis.eval(LEAD, 2, ...this.keys, ...args) as Promise<(string | null)[]>;
  }

  private mayRelieve(toldLoad: string | null | undefined): boolean {
    const [load = 0, weight = 0] = toldLoad?.split(' ').map(Number) ?? [];
    const isFree = this.standingBy && !this.resigned && performance.now() >= this.handsOffUntil;
    if (!isFree || !this.workload.mayRelieve(load, weight)) return false;
    this.share.weight = weight;
    this.handsOffUntil = performance.now() + HANDS_OFF_MS.failed;
    return true;
  }

  private async keepsUp(redis: Connection): Promise<boolean> {
    const { committed, completed, slow } = this.sinceTick;
    this.sinceTick = { committed: false, completed: false, slow: false };
    this.leavesJobs = !completed && (this.leavesJobs || (await hasJobs(redis, this.link.shop)));
    return slow || (!this.leavesJobs && (committed || this.engine.isIdle));
  }
}
