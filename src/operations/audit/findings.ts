import type { Invariant } from '../../contract/invariants.js';

export interface Violation {
  invariant: Invariant;
  /** Names what is wrong. It never holds a code. */
  message: string;
}

const LISTED_PER_INVARIANT = 20;

export const quote = (id: string | undefined) => JSON.stringify((id ?? '').slice(0, 300));

/** One cause can break a million records, so only the first few problems of each kind are kept. */
export class Findings {
  readonly problems: Violation[];
  count: number;
  private readonly counts: Map<string, number>;

  constructor(earlier?: Findings) {
    this.problems = [...(earlier?.problems ?? [])];
    this.count = earlier?.count ?? 0;
    this.counts = new Map(earlier?.counts);
  }

  /** A message that takes work to make is made only if it will be listed. */
  add(invariant: Invariant, message: string | (() => string)): void {
    const earlier = this.counts.get(invariant) ?? 0;
    this.counts.set(invariant, earlier + 1);
    this.count++;
    if (earlier >= LISTED_PER_INVARIANT) return;
    this.problems.push({ invariant, message: typeof message === 'string' ? message : message() });
  }

  damaged(what: string): void {
    this.add('storage', `${what} is damaged`);
  }
}
