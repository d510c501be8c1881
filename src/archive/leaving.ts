import { archiveState, STATE } from '../store/archive/state.js';
import type { Draft } from '../store/draft.js';
import { DELETED, type TableLayout } from '../store/layout.js';
import { rowIn } from '../store/read.js';
import type { Rows } from '../store/rows.js';
import type { Step } from '../store/step.js';
import { type Write, writeToKey } from '../store/workspace.js';
import type { DueRow } from './due-rows.js';

/* The last step of a move: deleting from Redis each row that is still as PostgreSQL got it. */

/**
 * Notes which settled rows an engine changes, so that the others need not be loaded to see that they are unchanged. It
 * only speaks for rows that were read after it began.
 */
export class ChangeWatch {
  private readonly changed = new Map<Rows<object>, Set<string>>();

  /** A step that is decided again begins it again. */
  begin(draft: Draft, tables: TableLayout[]): void {
    this.end();
    for (const rows of tables.map((table) => draft.rowsOf(table))) this.changed.set(rows, (rows.changed = new Set()));
  }

  /** A cache lasts only while every commit is its engine's, so one that was watched all along has seen every change. */
  isUntouched(rows: Rows<object>, { key, text }: DueRow): boolean {
    const changed = this.changed.get(rows);
    return text !== DELETED && changed !== undefined && changed === rows.changed && !changed.has(key);
  }

  end(): void {
    for (const [rows, changed] of this.changed) if (rows.changed === changed) rows.changed = undefined;
    this.changed.clear();
  }
}

function isAsFound(table: TableLayout, now: object | undefined, { key, text }: DueRow): boolean {
  if (!now || text === DELETED) return !now && text === DELETED;
  const encoded = table.encode(now);
  // The same row may have been spelled otherwise by whoever stored it.
  return encoded === text || encoded === table.encode(table.decode(key, text));
}

/** To the rules the rows stay as they are, so it writes past the cache. `tag` is that of their move. */
export const leave = (table: TableLayout, tag: string, moved: DueRow[], watch: ChangeWatch): Step => ({
  kind: 'leave',
  prefetch(draft) {
    const rows = draft.rowsOf(table);
    for (const it of moved) {
      if (!watch.isUntouched(rows, it)) rows.expect(it.key, it.text, rowIn(table, it.key, it.text));
    }
  },
  decide(draft) {
    const [rows, state] = [draft.rowsOf(table), archiveState(draft).require(STATE)];
    if (state.tag !== tag) return;
    const unchanged = moved.filter((it) => watch.isUntouched(rows, it) || isAsFound(table, rows.get(it.key), it));
    if (draft.missed) return;

    const writes: Write[] = [];
    const keys = unchanged.map(({ key }) => key);
    writeToKey(writes, 'HDEL', table.key(draft.keys), keys);
    for (const key of keys) draft.archive.forget(table, key);
    for (const { index } of table.feeds) {
      const entries: string[] = [];
      for (const it of unchanged) for (const [own, entry] of it.entries) if (own === index) entries.push(entry);
      writeToKey(writes, 'ZREM', index.key(draft.keys), entries);
      if (entries.length > 0) draft.archive.forgetEntries(index);
    }
    for (const write of writes) draft.write(write);
    const count = unchanged.filter(({ text }) => text !== DELETED).length;
    archiveState(draft).update(state, {
      moved: { ...state.moved, [table.name]: (state.moved[table.name] ?? 0) + count },
    });
  },
});
