import { backOffMs } from '../back-off.js';

const AT_ONCE = 32;
/** After so many failures in a row it is the endpoint that fails, rather than some events. */
const DOWN_AFTER = 8;
const LONGEST_PAUSE_MS = 5_000;

/** Says when an endpoint may get another request: many at once while it works, and now and then while it is down. */
export class Throttle {
  private underWay = 0;
  private failures = 0;
  private probes = 0;
  private askedUntil = 0;
  private pausedUntil = 0;

  get isDown(): boolean {
    return this.failures >= DOWN_AFTER;
  }

  get isIdle(): boolean {
    return this.underWay === 0;
  }

  /** How long until the next request. It is endless while one that is under way has to end first. */
  get waitMs(): number {
    if (this.underWay >= (this.isDown ? 1 : AT_ONCE)) return Infinity;
    return Math.max(this.askedUntil, this.pausedUntil) - performance.now();
  }

  started(): void {
    this.underWay++;
    if (this.isDown) this.probes++;
  }

  succeeded(): void {
    this.underWay--;
    this.failures = this.probes = this.pausedUntil = 0;
  }

  failed(retryAfterMs = 0): void {
    const now = performance.now();
    this.underWay--;
    this.failures++;
    this.askedUntil = Math.max(this.askedUntil, now + retryAfterMs);
    if (this.isDown) this.pausedUntil = now + backOffMs(this.probes + 1, LONGEST_PAUSE_MS);
  }
}
