import { messageOf } from '../../contract/errors.js';
import { keysOf } from '../../contract/names.js';
import type { Engine } from '../../engine/engine.js';
import { hasJobs } from '../../queue/backlog.js';
import type { Intake } from '../../queue/intake.js';
import { isPaused, keepQueued } from '../../queue/queue.js';
import type { Connection } from '../../redis/connection.js';
import { conversionProblem } from '../../store/format.js';
import type { Unready } from '../health/readiness.js';
import type { Standby } from './standby.js';

export const HEALTH_TICK_MS = 1_000;
const STUCK_AFTER_TICKS = 4;
/** An engine that is held up says so again well within this time. */
const OUTAGE_FRESH_MS = 6_000;

export const notWorking = (cause: string): Unready => ({ kind: 'worker', cause });

/** Why no worker can work for a shop, whether this one is awake or not. */
export async function queueProblem(redis: Connection, shop: string): Promise<Unready | undefined> {
  const keys = keysOf(shop);
  const [[format, progress], paused] = await Promise.all([
    redis.mget(keys.format, keys.converting),
    isPaused(redis, shop),
  ]);
  const converting = conversionProblem(format, progress);
  if (converting) return { kind: 'converting', cause: `the shop ${converting}` };
  return paused ? notWorking('the queue is paused, so the worker is not fetching jobs') : undefined;
}

/** Tells a worker that has nothing to do from one that is alive but no longer working. */
export class WorkerHealth {
  private fetched = false;
  private idleTicks = 0;
  private outage: { error: Error; at: number } | undefined;

  constructor(
    private readonly shop: string,
    engine: Engine,
    private readonly worker: Intake,
    private readonly standby: Standby,
  ) {
    worker.on('active', () => (this.fetched = true));
    engine.on('outage', (error) => (this.outage = { error, at: performance.now() }));
    engine.on('commit', () => (this.outage = undefined));
  }

  async tick(redis: Connection): Promise<void> {
    const { shop } = this;
    const [waiting, paused] = await Promise.all([hasJobs(redis, shop, ['wait']), isPaused(redis, shop)]);
    if (paused) await keepQueued(redis, shop);
    this.idleTicks = waiting && !this.fetched && !this.standby.standingBy ? this.idleTicks + 1 : 0;
    this.fetched = false;
    if (this.idleTicks > 0) this.worker.fetchNow();
  }

  problem(): Unready | undefined {
    const { worker, outage } = this;
    if (outage && performance.now() - outage.at < OUTAGE_FRESH_MS)
      return { kind: 'commits', cause: `commits are held up: ${messageOf(outage.error)}` };
    if (!worker.isRunning() && !this.standby.standingBy) return notWorking('the worker has stopped fetching jobs');
    if (this.idleTicks >= STUCK_AFTER_TICKS && !this.fetched)
      return notWorking('jobs are waiting, but the worker is not fetching them');
    return undefined;
  }
}
