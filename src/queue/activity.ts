import { EventEmitter } from 'node:events';
import type { Outcome } from '../contract/results.js';
import type { SaleNotice } from '../tables/sales.js';

interface ActivityEvents {
  /** A job's commands were answered. The latency runs from when the job was added, by its producer's clock. */
  answered: [shop: string, outcomes: Outcome[], latencyMs: number];
  /** An order that no result tells of. */
  orderByPlugin: [shop: string];
  sale: [shop: string, notice: SaleNotice];
  commit: [shop: string, steps: number];
  conflict: [shop: string];
}

/** What this process's workers do, for whoever counts it. */
export class Activity extends EventEmitter<ActivityEvents> {}
