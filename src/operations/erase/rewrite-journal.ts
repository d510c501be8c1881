import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { luaBeside } from '../../redis/lua.js';
import { numberOf } from '../../store/cursors.js';
import { type JournalEntry, lastCursorIn, textOfEntry } from '../../store/journal.js';
import { totals } from '../../store/totals.js';
import { journalPages } from '../../store/walk.js';

const COPY_JOURNAL = luaBeside(import.meta.url, 'copy-journal');

/** The total that counts how often the journal was replaced. */
const REWRITES = 'journal-rewrites';
/** What a killed run leaves goes after this long. */
const KEEP_COPY_MS = 15_000;
const TAIL_ENTRIES = 64;

type Edit = (entry: JournalEntry, index: number) => string;

/**
 * Changes lines of the journal up to an event, and returns how many. Redis cannot edit an entry, and keeps the bytes
 * of one that is deleted, so the stream is copied in pieces and swapped. Ids and tags stay, and so does every cursor.
 */
export async function rewriteJournal(redis: Redis, keys: Keys, last: number, edit: Edit): Promise<number> {
  for (;;) {
    const copy = `${keys.prefix}journal-copy:${randomUUID()}`;
    try {
      const changed = await attempt(redis, keys, copy, last, edit);
      if (changed !== undefined) return changed;
    } finally {
      await redis.unlink(copy);
    }
  }
}

async function attempt(redis: Redis, keys: Keys, copy: string, last: number, edit: Edit): Promise<number | undefined> {
  const rewrites = (await redis.hget(totals.key(keys), REWRITES)) ?? '';
  let state = '0';
  const isOver = () => state === 'done' || state === 'stale';
  async function copyMore(...range: (string | number)[]): Promise<void> {
    const args = [keys.journal, copy, totals.key(keys), REWRITES, rewrites, KEEP_COPY_MS, state, ...range];
    state = (await redis.eval(COPY_JOURNAL, 3, ...args)) as string;
  }

  let changed = 0;
  for await (const entries of journalPages(redis, keys.journal, last)) {
    const texts = entries.flatMap((entry) => {
      const lines = entry.lines.map((_, i) => edit(entry, i));
      const count = lines.filter((line, i) => line !== entry.lines[i]).length;
      changed += count;
      return count === 0 ? [] : [numberOf(lastCursorIn(entry)), textOfEntry(entry.tag, lines)];
    });
    await copyMore(numberOf(lastCursorIn(entries.at(-1)!)), entries.length, ...texts);
    if (isOver()) break;
  }
  while (!isOver()) await copyMore('+', TAIL_ENTRIES);
  return state === 'done' ? changed : undefined;
}
