import { asBigInt } from './codecs.js';
import { hashTable } from './declare.js';
import type { Draft } from './draft.js';

/** Single numbers about the whole shop, by name. */
export const totals = hashTable('totals', asBigInt, { hinted: true });

export function addToTotal(draft: Draft, name: string, change: number): void {
  totals(draft).set((totals(draft).get(name) ?? 0n) + BigInt(change), name);
}

/** Set from when a shop is raised from an earlier format until its backfills are done. */
export const MIGRATING = 'migrating';

/** A prune changes state without journalling it, so it leaves these totals for the audit. */
export const PRUNE_MARKS = {
  /** How many orders were ever pruned. */
  orders: 'pruned-orders',
  /** The cursor of the last event that was pruned. */
  events: 'pruned-events',
} as const;
