import { setTimeout as sleep } from 'node:timers/promises';

/** How many shops are being woken at once: those that have work, and those that are only to be checked. */
const AT_ONCE = { work: 8, check: 4 };
/** One that takes longer, as on a primary that is away, holds up no other. */
const PATIENCE_MS = 1_500;

export type Urgency = keyof typeof AT_ONCE;

const BURST = { wakings: 100, withinMs: 10_000 };
/** By then its shops are asleep, and their connections closed. */
const OVER_AFTER_MS = 4_000;

/**
 * Gives back the memory of a burst of wakings. V8 collects only as a process allocates, so one that falls idle would
 * keep hundreds of megabytes of garbage.
 */
class BurstWatch {
  private count = { wakings: 0, since: -Infinity };
  private timer: NodeJS.Timeout | undefined;

  noteWaking(): void {
    if (this.timer) return void this.timer.refresh();
    if (performance.now() - this.count.since > BURST.withinMs) this.count = { wakings: 0, since: performance.now() };
    if (++this.count.wakings >= BURST.wakings)
      this.timer = setTimeout(() => void this.collect(), OVER_AFTER_MS).unref();
  }

  /** Only the inspector offers the collection that also shrinks the heap. Node can be built without one. */
  private async collect(): Promise<void> {
    [this.timer, this.count.since] = [undefined, -Infinity];
    const inspector = await import('node:inspector').catch(() => undefined);
    if (!inspector) return;
    const session = new inspector.Session();
    session.connect();
    session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
  }
}

/** Wakes shops a few at a time. A thousand at once would run out of connections, and all be late. */
export class Wakings<Shop> {
  private readonly waiting = { work: new Set<Shop>(), check: new Set<Shop>() };
  private readonly underWay = { work: 0, check: 0 };
  private readonly bursts = new BurstWatch();

  /** `wake` resolves once the shop no longer needs its place. */
  constructor(private readonly wake: (shop: Shop, urgency: Urgency) => Promise<unknown>) {}

  add(shop: Shop, urgency: Urgency): void {
    if (urgency === 'work') this.waiting.check.delete(shop);
    if (!this.waiting.work.has(shop)) this.waiting[urgency].add(shop);
    this.goOn();
  }

  private goOn(): void {
    this.startSome('work');
    if (this.underWay.work === 0) this.startSome('check');
  }

  private startSome(urgency: Urgency): void {
    const { waiting, underWay } = this;
    for (const shop of waiting[urgency]) {
      if (underWay[urgency] >= AT_ONCE[urgency]) return;
      waiting[urgency].delete(shop);
      underWay[urgency]++;
      this.bursts.noteWaking();
      void Promise.race([this.wake(shop, urgency), sleep(PATIENCE_MS, undefined, { ref: false })]).finally(() => {
        underWay[urgency]--;
        this.goOn();
      });
    }
  }
}
