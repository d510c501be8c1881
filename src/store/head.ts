import { randomUUID } from 'node:crypto';
import { FORMAT } from '../contract/names.js';

/*
 * The head is `<number of the last event>:<random>`. Every commit checks it and replaces it, so an unchanged
 * head proves that everything read since is unchanged. It is random because a counter could come round
 * again, over other state, after a failover.
 */

export const newHead = (lastEvent: number) => `${lastEvent}:${randomUUID()}`;

export const lastEventOf = (head: string | null | undefined) => (head ? parseInt(head) : 0);

/** Says why this code may not touch a shop with this stored format, if it may not. */
export function formatProblem(stored: string | null | undefined): string | undefined {
  if (!stored || Number(stored) <= FORMAT) return undefined;
  return `is stored in format ${stored}, and this version of Stockade knows only format ${FORMAT}: upgrade Stockade`;
}
