import { commands, commandTypes, reasons } from '../../contract/commands.js';
import { type Outcome, UNRECORDED } from '../../contract/results.js';

/** A malformed command's type is its sender's text, which must not become a label. */
const UNKNOWN_TYPE = 'unknown';
const STATUSES = ['accepted', 'replayed', 'failed'];
const BUILT_IN_REASONS = new Set<string>([...Object.keys(reasons), ...UNRECORDED]);
/** Plug-ins do not declare their reasons, and could make up any number. Past this many for a type, they share a label. */
const MOST_OWN_REASONS = 20;
const OTHER_REASON = 'other';

/** The one count of outcomes, from which both Prometheus and the console take theirs. */
export class OutcomeCounts {
  /** Rejections are apart, since a plug-in's reason may be spelled like a status. */
  private readonly byType = new Map<string, Record<'byStatus' | 'byReason', Map<string, number>>>();

  /** Only a rejection has a `reason`. */
  add(type: string, status: string, reason: string, count: number): void {
    let ofType = this.byType.get(type);
    if (!ofType) this.byType.set(type, (ofType = { byStatus: new Map(), byReason: new Map() }));
    const counts = reason ? ofType.byReason : ofType.byStatus;
    counts.set(reason || status, (counts.get(reason || status) ?? 0) + count);
  }

  merge(other: OutcomeCounts): void {
    for (const [type, { byStatus, byReason }] of other.byType) {
      for (const [status, count] of byStatus) this.add(type, status, '', count);
      for (const [reason, count] of byReason) this.add(type, 'rejected', reason, count);
    }
  }

  *[Symbol.iterator]() {
    for (const [type, { byStatus, byReason }] of this.byType) {
      for (const [status, count] of byStatus) yield { type, status, reason: '', count };
      for (const [reason, count] of byReason) yield { type, status: 'rejected', reason, count };
    }
  }
}

/** Decides under which labels a shop's outcomes are counted, and keeps those labels few. */
export class OutcomeLabels {
  /** A series that first appears with its count has no rise for `rate()` to see, so each is there from the start. */
  readonly zeroes = new OutcomeCounts();
  /** By each type that is a label: the plug-ins' reasons that it has had. */
  private readonly ownReasons = new Map<string | null, Set<string>>([[UNKNOWN_TYPE, new Set()]]);

  constructor() {
    for (const type of commandTypes) this.allow(type, commands[type].reasons);
    this.zeroes.add(UNKNOWN_TYPE, 'rejected', 'invalid', 0);
  }

  /** Makes a type of command a label. */
  allow(type: string, declared: readonly { name: string }[] = []): void {
    if (this.ownReasons.has(type)) return;
    this.ownReasons.set(type, new Set());
    for (const status of STATUSES) this.zeroes.add(type, status, '', 0);
    for (const reason of [...declared.map(({ name }) => name), ...UNRECORDED])
      this.zeroes.add(type, 'rejected', reason, 0);
  }

  count(outcome: Outcome, counts: OutcomeCounts): void {
    const type = this.ownReasons.has(outcome.type) ? outcome.type! : UNKNOWN_TYPE;
    if (outcome.status !== 'failed' && outcome.replayed) counts.add(type, 'replayed', '', 1);
    else counts.add(type, outcome.status, outcome.status === 'rejected' ? this.labelOf(type, outcome.reason) : '', 1);
  }

  private labelOf(type: string, reason: string): string {
    if (BUILT_IN_REASONS.has(reason)) return reason;
    const own = this.ownReasons.get(type)!;
    if (own.size < MOST_OWN_REASONS) own.add(reason);
    return own.has(reason) ? reason : OTHER_REASON;
  }
}
