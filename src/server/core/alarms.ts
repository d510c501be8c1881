/** A timer cannot wait longer. One that goes off early only wakes a shop in vain. */
const LONGEST_MS = 2 ** 31 - 1;

/** When one chore next needs its shop awake. It lasts while the shop sleeps, and as long as the process. */
export interface Alarm {
  /** Replaces this alarm's last time, and no other alarm's. `Infinity` turns it off. */
  set(ms: number): void;
  /** Undefined if it is off, and no more than 0 once its time has come. */
  readonly leftMs: number | undefined;
}

/** The alarms of one duty of a shop, by name. */
export class Alarms {
  private readonly times = new Map<string, { at: number; timer: NodeJS.Timeout }>();

  constructor(
    private readonly wake: () => void = () => undefined,
    /** How many shops the process serves. A look that is only a precaution should be rarer among many. */
    readonly countShops = () => 1,
  ) {}

  of(name: string): Alarm {
    const { times, wake } = this;
    return {
      set(ms) {
        clearTimeout(times.get(name)?.timer);
        if (ms === Infinity) return void times.delete(name);
        const timer = setTimeout(wake, Math.min(Math.max(ms, 1), LONGEST_MS)).unref();
        times.set(name, { at: performance.now() + ms, timer });
      },
      get leftMs() {
        return times.has(name) ? times.get(name)!.at - performance.now() : undefined;
      },
    };
  }

  clear(): void {
    for (const { timer } of this.times.values()) clearTimeout(timer);
    this.times.clear();
  }
}
