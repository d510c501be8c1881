import type { Redis } from 'ioredis';
import { limits } from '../contract/limits.js';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { cursorOf, numberOf, START } from './cursors.js';
import { parseHead } from './head.js';
import { type JournalEntry, parseEntry, type StoredEntry } from './journal.js';
import { PRUNE_MARKS, totals } from './totals.js';

const JOURNAL_PAGE = luaBeside(import.meta.url, 'journal-page');
const JOURNAL_LINES = luaBeside(import.meta.url, 'journal-lines');

/** The entries from a cursor on, and whether the cursor is that of the event which now has its number. */
export async function readJournal(redis: Redis, keys: Keys, cursor: string, count: number) {
  const number = numberOf(cursor);
  const args = [keys.head, totals.key(keys), keys.journal, PRUNE_MARKS.events, number, count, limits.pageBytes];
  const reply = (await redis.eval(JOURNAL_PAGE, 3, ...args)) as [string | null, string | null, StoredEntry[]];
  const [head, prunedTo, stored] = reply;
  const entries = stored.map(parseEntry);
  const last = parseHead(head).cursor;
  const oldest = entries[0]?.first ?? numberOf(last) + 1;

  const expired = number < oldest - 1;
  const beforeOldest = entries[0] ? (prunedTo ?? START) : last;
  const actual = entries[0] && number >= oldest ? cursorOf(number, entries[0].tag) : beforeOldest;
  return { entries, last, oldest, expired, diverged: !expired && cursor !== actual };
}

/** Events by their numbers, each as an entry of its own, until a page is full. Undefined if one is not there. */
export async function readLines(redis: Redis, keys: Keys, numbers: number[]): Promise<JournalEntry[] | undefined> {
  const found: JournalEntry[] = [];
  for (let bytes = 0; found.length < numbers.length && bytes < limits.pageBytes;) {
    const args = [keys.journal, limits.pageBytes, ...numbers.slice(found.length)];
    for (const stored of (await redis.eval(JOURNAL_LINES, 1, ...args)) as (StoredEntry | 0)[]) {
      if (!stored) return undefined;
      if (bytes >= limits.pageBytes) break;
      found.push(parseEntry(stored));
      bytes += found.at(-1)!.lines[0]!.length;
    }
  }
  return found;
}

/** False if the journal is no longer the one that a cursor was read from. A cursor that was pruned past counts as held. */
export async function journalHolds(redis: Redis, keys: Keys, cursor: string): Promise<boolean> {
  return !(await readJournal(redis, keys, cursor, 0)).diverged;
}
