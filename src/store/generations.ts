import { DEFAULT_CACHE_MB } from '../contract/names.js';

/** The bytes that the caches of one process may take together. Each half of them is a generation. */
export class CacheBudget {
  /** Each is told when the young generation is full. */
  readonly listeners = new Set<() => void>();
  youngBytes = 0;

  constructor(private readonly megabytes = DEFAULT_CACHE_MB) {}

  check(): void {
    if (this.youngBytes < (this.megabytes * 2 ** 20) / 2) return;
    this.youngBytes = 0;
    for (const listener of this.listeners) listener();
  }
}

/**
 * A map that forgets what has not been used lately. Whatever is used joins the young generation, and ageing drops the
 * old one whole. That costs far less than keeping each value in order of use, or than deleting values one by one,
 * after which V8 keeps them alive until a full collection.
 */
export class Generations<Value extends { readonly key: string; bytes: number }> {
  private young = new Map<string, Value>();
  private old = new Map<string, Value>();
  private youngBytes = 0;
  /** How many commits had begun when it last aged. Those may have changed what is now old. */
  private agedAt = 0;
  /** Set when the budget is used up. */
  isDue = false;

  /** It also ages by itself once its young generation has so many bytes. */
  mostBytes = Infinity;

  constructor(private readonly budget: CacheBudget) {}

  get isEmpty(): boolean {
    return this.young.size + this.old.size === 0;
  }

  get(key: string): Value | undefined {
    const young = this.young.size > 0 ? this.young.get(key) : undefined;
    if (young !== undefined) return young;
    const old = this.old.size > 0 ? this.old.get(key) : undefined;
    return old && this.add(old);
  }

  add(value: Value): Value {
    this.young.set(value.key, value);
    this.count(value.bytes);
    return value;
  }

  resize(value: Value, bytes: number): void {
    this.count(bytes - value.bytes);
    value.bytes = bytes;
  }

  /** Waits until the commits that may have changed the old generation are in Redis. */
  age(commits: { begun: number; confirmed: number }): void {
    if (!(this.isDue || this.youngBytes >= this.mostBytes) || commits.confirmed < this.agedAt) return;
    if (!this.isDue) this.budget.youngBytes -= this.youngBytes;
    [this.old, this.young] = [this.young, new Map<string, Value>()];
    [this.agedAt, this.isDue, this.youngBytes] = [commits.begun, false, 0];
  }

  private count(bytes: number): void {
    this.youngBytes += bytes;
    this.budget.youngBytes += bytes;
  }
}
