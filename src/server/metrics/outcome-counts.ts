import { commands, commandTypes } from '../../contract/commands.js';
import type { Outcome } from '../../contract/results.js';
import { UNRECORDED } from '../../contract/unrecorded.js';

/** A malformed command's type is its sender's text, which must not become a label. */
const UNKNOWN_TYPE = 'unknown';
const STATUSES = ['accepted', 'replayed', 'failed'];

/** The one count of outcomes, from which both Prometheus and the console take theirs. */
export class OutcomeCounts {
  /** By type, then by the reason of a rejection or else the status. */
  private readonly byType = new Map<string | null, Map<string, number>>();

  /** A series that first appears with its count has no rise for `rate()` to see, so each is there from the start. */
  static zeroes(): OutcomeCounts {
    const counts = new OutcomeCounts();
    for (const type of commandTypes) {
      const reasons = commands[type].reasons.map(({ name }) => name);
      for (const kind of [...STATUSES, ...reasons, ...UNRECORDED]) counts.add(type, kind, 0);
    }
    counts.add(UNKNOWN_TYPE, 'invalid', 0);
    return counts;
  }

  count(outcome: Outcome): void {
    if (outcome.status !== 'failed' && outcome.replayed) this.add(outcome.type, 'replayed', 1);
    else this.add(outcome.type, outcome.status === 'rejected' ? outcome.reason : outcome.status, 1);
  }

  merge(other: OutcomeCounts): void {
    for (const { type, status, reason, count } of other) this.add(type, reason || status, count);
  }

  *[Symbol.iterator]() {
    for (const [type, counts] of this.byType) {
      for (const [kind, count] of counts) {
        const [status, reason] = STATUSES.includes(kind) ? [kind, ''] : ['rejected', kind];
        yield { type: type!, status, reason, count };
      }
    }
  }

  private add(type: string | null, kind: string, count: number): void {
    let counts = this.byType.get(type);
    if (!counts) {
      const label = type && Object.hasOwn(commands, type) ? type : UNKNOWN_TYPE;
      this.byType.set(label, (counts = this.byType.get(label) ?? new Map<string, number>()));
    }
    counts.set(kind, (counts.get(kind) ?? 0) + count);
  }
}
