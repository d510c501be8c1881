import type { Keys } from '../../contract/names.js';

/*
 * The fleet's recent figures lie in one expiring hash a minute. Every process adds to the same fields, so
 * their size does not grow with the fleet. A field is `<second of the minute>:<series>`, `reason:<reason>` or
 * `sale:<id>`.
 */

export const KEPT_MINUTES = 10;
export const REASON = 'reason';
export const SALE = 'sale';

export const minuteOf = (second: number) => Math.floor(second / 60);
export const minuteKey = (keys: Keys, minute: number) => `${keys.stats}${minute}`;
export const secondNow = () => Math.floor(Date.now() / 1000);

/** The series other than latency, whose series are the numbers of its buckets. */
export const SERIES = { commands: 'c', orders: 'o', rejected: 'r', backlog: 'b' } as const;

/** Two buckets to each doubling, from 1 ms to about a minute. */
export const LATENCY_BUCKETS = 33;

export function bucketOf(latencyMs: number): number {
  return latencyMs > 1 ? Math.min(Math.round(2 * Math.log2(latencyMs)), LATENCY_BUCKETS - 1) : 0;
}

export const latencyOf = (bucket: number) => Number((2 ** (bucket / 2)).toPrecision(2));
