/**
 * A shop that has committed lately weighs 1, and up to 20 more by its rate. The rate is capped, because beyond that it
 * measures how much of its worker the shop gets, and not how much it needs.
 */
const WEIGHT = { perStep: 1 / 100, mostSteps: 2_000, activeMs: 2_000 };
/** A shop is quiet below so many steps a second. */
const QUIET_STEPS = 500;
const WAKING_MS = 500;
/** Long enough for every leader to have published its new load. */
const RELIEVE_EVERY_MS = 600;

/** How busy one shop keeps a worker. */
export class Share {
  leads = false;
  /** Steps a second, smoothed. */
  private rate = 0;
  private steps = 0;
  private measuredAt = performance.now();
  private activeAt = -Infinity;
  private readonly wokenAt = performance.now();

  get isActive(): boolean {
    return performance.now() - this.activeAt < WEIGHT.activeMs;
  }

  get isQuiet(): boolean {
    return this.rate < QUIET_STEPS;
  }

  /** A shop that has just woken probably has a job waiting. */
  get isNew(): boolean {
    return performance.now() - this.wokenAt < WAKING_MS;
  }

  get weight(): number {
    return this.isActive ? 1 + Math.min(this.rate, WEIGHT.mostSteps) * WEIGHT.perStep : 0;
  }

  /** For a shop that comes from another worker. */
  set weight(weight: number) {
    [this.rate, this.activeAt] = [(weight - 1) / WEIGHT.perStep, performance.now()];
  }

  count(steps: number): void {
    this.steps += steps;
    this.activeAt = performance.now();
  }

  measure(): void {
    const seconds = (performance.now() - this.measuredAt) / 1000;
    const kept = Math.exp(-seconds);
    this.rate = this.rate * kept + (this.steps / seconds) * (1 - kept);
    [this.steps, this.measuredAt] = [0, performance.now()];
  }
}

/** What one process's workers have to do, over all the shops that are awake. */
export class Workload {
  readonly shares = new Set<Share>();
  private relievedAt = -Infinity;

  /** Whether a shop is busy beside a quiet one, and should keep its groups small. Busy shops only take turns. */
  mustYield(busy: Share): boolean {
    return !busy.isQuiet && [...this.shares].some((share) => share.isQuiet && (share.isActive || share.isNew));
  }

  /** The weight of the shops that it leads. */
  get load(): number {
    let load = 0;
    for (const share of this.shares) if (share.leads) load += share.weight;
    return load;
  }

  /**
   * Whether to take a shop from its leader, which without it would still have clearly more to do than this process has.
   * It says yes to one shop at a time.
   */
  mayRelieve(leadersLoad: number, weight: number): boolean {
    const isWorthIt = weight > 0 && leadersLoad - weight > 1.1 * this.load + 0.5;
    if (!isWorthIt || performance.now() - this.relievedAt < RELIEVE_EVERY_MS) return false;
    this.relievedAt = performance.now();
    return true;
  }
}
