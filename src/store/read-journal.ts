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
const PICKS = { calls: 9, perCall: 12 };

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

/** Each event may lie in an entry of its own, so one call picks only a few, and several calls share a round trip. */
async function pickLines(redis: Redis, keys: Keys, numbers: number[]): Promise<(StoredEntry | 0)[]> {
  const calls: Promise<(StoredEntry | 0)[]>[] = [];
  for (let from = 0; from < numbers.length && calls.length < PICKS.calls; from += PICKS.perCall) {
    const args = [keys.journal, limits.pageBytes, ...numbers.slice(from, from + PICKS.perCall)];
    calls.push(redis.eval(JOURNAL_LINES, 1, ...args) as (typeof calls)[number]);
  }
  const picked = await Promise.all(calls);
  const cutShort = picked.findIndex(({ length }) => length < PICKS.perCall);
  return (cutShort < 0 ? picked : picked.slice(0, cutShort + 1)).flat();
}

/** Events by their numbers, each as an entry of its own, until a page is full. Undefined if one is not there. */
export async function readLines(redis: Redis, keys: Keys, numbers: number[]): Promise<JournalEntry[] | undefined> {
  const found: JournalEntry[] = [];
  for (let bytes = 0; found.length < numbers.length && bytes < limits.pageBytes;) {
    for (const stored of await pickLines(redis, keys, numbers.slice(found.length))) {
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
