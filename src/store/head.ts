import { randomUUID } from 'node:crypto';
import { isCursor, numberOf, START } from './cursors.js';

/*
 * The head is `<cursor of the last event>:<count of commits>:<random>`. Every commit checks it and replaces it, so
 * an unchanged head proves that everything read since is unchanged. It is random because a counter could come
 * round again, over other state, after a failover. A head of format 1 has no count.
 */

export const newHead = (cursor: string, commits: number) => `${cursor}:${commits}:${randomUUID()}`;

export function parseHead(head: string | null | undefined): { cursor: string; commits: number } {
  if (!head) return { cursor: START, commits: 0 };
  const [, cursor = '', commits = 0] = /^([^:]*):(?:(\d{1,15}):)?[^:]*$/.exec(head) ?? [];
  if (!isCursor(cursor)) throw new Error("The shop's head is damaged");
  return { cursor, commits: Number(commits) };
}

export const lastEventOf = (head: string | null | undefined) => numberOf(head || START);
