import { keysOf } from '../../contract/names.js';
import { hasJobs } from '../../queue/backlog.js';
import type { Connection } from '../../redis/connection.js';
import { readPersistence } from '../../redis/durability.js';

/** Long enough for the upkeep that follows work, such as trimming its jobs. */
const IDLE_AFTER_MS = 5_000;
const LOOKS_PER_SETTINGS = 2;

/**
 * Tells when nothing is happening in a shop, so that one cheap look a second can stand in for all other polling.
 * Any commit changes the head, so an unchanged head means that nothing was lost and nothing new will fall due.
 */
export class IdleWatch {
  isIdle = false;
  private readonly resting = new Set<() => void>();
  private wokenAt = performance.now();
  private looks = 0;
  private seen: { redis?: Connection; marks?: string; settings?: string } = {};
  private alarm: NodeJS.Timeout | undefined;

  constructor(private readonly shop: string) {}

  readonly wake = (): void => {
    this.wokenAt = performance.now();
    if (!this.isIdle) return;
    this.isIdle = false;
    for (const end of this.resting) end();
  };

  /** Replaces the last such request. */
  wakeIn(ms: number): void {
    clearTimeout(this.alarm);
    this.alarm = setTimeout(this.wake, Math.min(ms, 2 ** 31 - 1)).unref();
  }

  /** While the shop is idle, waits up to `ms` for it to wake. */
  rest(ms: number): Promise<void> | undefined {
    if (!this.isIdle || ms <= 0) return undefined;
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        this.resting.delete(end);
        resolve();
      };
      const timer = setTimeout(end, ms).unref();
      this.resting.add(end);
    });
  }

  async look(redis: Connection): Promise<void> {
    const { head, loss, lossAccepted, format, revision } = keysOf(this.shop);
    const { seen } = this;
    const [marks, busy, settings] = await Promise.all([
      redis.mget(head, loss, lossAccepted, format, revision).then(String),
      hasJobs(redis, this.shop),
      this.looks++ % LOOKS_PER_SETTINGS === 0 ? readPersistence(redis).then(JSON.stringify) : seen.settings,
    ]);
    this.seen = { redis, marks, settings };
    if (busy || redis !== seen.redis || marks !== seen.marks || settings !== seen.settings) this.wake();
    else this.isIdle = performance.now() - this.wokenAt >= IDLE_AFTER_MS;
  }
}
