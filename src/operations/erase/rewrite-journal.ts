import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { luaBeside } from '../../redis/lua.js';
import { numberOf } from '../../store/cursors.js';
import { type JournalEntry, lastCursorIn, textOfEntry } from '../../store/journal.js';
import { dropJournalCopy, journalCopyKeys } from '../../store/journal-copy.js';
import { journalPages } from '../../store/walk.js';

const COPY_JOURNAL = luaBeside(import.meta.url, 'copy-journal');

/** A run that is killed holds up the next for this long. */
const LEASE_MS = 10_000;
const TAIL_ENTRIES = 64;

type Edit = (entry: JournalEntry, index: number) => string;

/**
 * Changes lines of the journal up to an event, and returns how many. Redis cannot edit an entry, and keeps the bytes
 * of one that is deleted, so the stream is copied in pieces and swapped. Ids and tags stay, and so does every cursor.
 */
export async function rewriteJournal(redis: Redis, keys: Keys, last: number, edit: Edit): Promise<number> {
  const [, lease] = journalCopyKeys(keys);
  for (;;) {
    const token = randomUUID();
    // Of two copies made at once, the later would undo the other.
    while (!(await redis.set(lease, token, 'PX', LEASE_MS, 'NX'))) await sleep(100);
    try {
      const changed = await attempt(redis, keys, token, last, edit);
      if (changed !== undefined) return changed;
    } finally {
      await dropJournalCopy(redis, keys, token);
    }
  }
}

async function attempt(redis: Redis, keys: Keys, token: string, last: number, edit: Edit): Promise<number | undefined> {
  let state = '0';
  const isOver = () => state === 'done' || state === 'stale';
  async function copyMore(...range: (string | number)[]): Promise<void> {
    const args = [keys.journal, ...journalCopyKeys(keys), token, LEASE_MS, state, ...range];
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
