import type { Query } from '../postgres/transaction.js';
import { cellKey, keyInCell, pastCells } from '../store/archive/state.js';
import type { TableLayout } from '../store/layout.js';
import { partsOf } from '../store/walk.js';
import type { ArchiveDatabase } from './database.js';
import { entriesOf } from './due-rows.js';
import { groupIdOf, type Mover } from './mover.js';
import * as sql from './sql.js';

const KEYS_AT_ONCE = 500;

interface Versions {
  key: string;
  versions: [move: number, value: string | null][];
}

/**
 * Changes rows where they are, in every version: all of a table, or those of some keys. That is for an erasure alone,
 * which has changed the shop's own version by a commit. `edit` gives a row back if it loses nothing.
 */
export async function rewriteVersions<Row extends object>(
  database: ArchiveDatabase,
  mover: Mover,
  table: TableLayout<Row>,
  edit: (row: Row) => Row,
  keys?: Iterable<string>,
): Promise<void> {
  async function rewrite(find: (query: Query, shop: number) => Promise<Versions[]>): Promise<string | undefined> {
    const groups = new Set<string>();
    const found = await database.within(mover.state, async (query, shop) => {
      const found = await find(query, shop);
      const [deleted, added]: [string[], [key: string, move: number, value: string | null][]] = [[], []];
      for (const { key, versions } of found) {
        const before = versions.map(([, text]) =>
          text === null ? undefined : table.decode(keyInCell(table, key), text),
        );
        const after = before.map((row) => row && edit(row));
        if (after.every((row, i) => row === before[i])) continue;
        const entriesIn = (rows: (Row | undefined)[]) => rows.flatMap((row) => entriesOf(table, row));
        const cellsOf = (rows: (Row | undefined)[]) => new Set(entriesIn(rows).map((entry) => cellKey(...entry)));
        const everHad = cellsOf(after);
        deleted.push(key, ...cellsOf(before), ...everHad);
        for (const entry of entriesIn(after)) groups.add(groupIdOf(entry));
        versions.forEach(([move], i) => {
          const [row, own] = [after[i], cellsOf([after[i]])];
          added.push([key, move, row ? table.encode(table.copy(row)) : null]);
          for (const cell of everHad) added.push([cell, move, own.has(cell) ? '' : null]);
        });
      }
      if (deleted.length === 0) return found;
      await mover.remember([...groups]);
      await query(sql.DELETE_KEYS, [shop, deleted]);
      await query(sql.ADD_VERSIONS, [shop, JSON.stringify(added)]);
      return found;
    });
    return found.at(-1)?.key;
  }

  for (const part of partsOf(keys ?? [], KEYS_AT_ONCE)) {
    const names = part.map((key) => cellKey(table, key));
    await rewrite((query, shop) => query(sql.VERSIONS.of, [shop, KEYS_AT_ONCE, names]));
  }
  for (let after = keys ? undefined : cellKey(table, ''); after !== undefined;) {
    const bounds = [after, pastCells(table)];
    after = await rewrite((query, shop) => query(sql.VERSIONS.between, [shop, KEYS_AT_ONCE, ...bounds]));
  }
}
