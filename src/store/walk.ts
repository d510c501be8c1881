import type { Redis } from 'ioredis';
import { type JournalEntry, parseEntry } from './journal.js';

const PAGE_BYTES = 512 * 1024;
export const FIRST_COUNT = 8;

/** Values range from a few bytes to a thousand codes, so each page is sized by the one before it. */
export function nextCount(count: number, values: readonly string[], most: number): number {
  const bytes = values.reduce((sum, value) => sum + value.length, 1);
  return Math.max(1, Math.min(Math.floor((count * PAGE_BYTES) / bytes), count * 4, most));
}

export type ScanReply = [cursor: string, elements: string[], ...more: unknown[]];

/** Runs a command of the SCAN family to its end. Redis reads each page while the caller works on the last. */
export async function* scanPages<Reply extends ScanReply>(
  read: (cursor: string, count: number) => Promise<Reply>,
  from = '0',
): AsyncGenerator<Reply> {
  let count = FIRST_COUNT;
  let next: Promise<Reply> | undefined = read(from, count);
  while (next) {
    const page: Reply = await next;
    count = nextCount(count, page[1], 1_000);
    next = page[0] === '0' ? undefined : read(page[0], count);
    // The caller may stop before it asks for that page.
    next?.catch(() => undefined);
    yield page;
  }
}

export function* pairsIn(flat: readonly string[]): Generator<[field: string, value: string]> {
  for (let i = 0; i < flat.length; i += 2) yield [flat[i]!, flat[i + 1]!];
}

/** The journal from its oldest entry, or the first that goes past event `after`, to the one that ends with `last`. */
export async function* journalPages(
  redis: Redis,
  key: string,
  last: number,
  after = 0,
): AsyncGenerator<JournalEntry[]> {
  for (let from = `(${after}-0`, count = FIRST_COUNT; ;) {
    const entries = await redis.xrange(key, from, `${last}-0`, 'COUNT', count);
    if (entries.length === 0) return;
    from = `(${entries.at(-1)![0]}`;
    count = nextCount(
      count,
      entries.flatMap(([, fields]) => fields),
      128,
    );
    yield entries.map(parseEntry);
  }
}
