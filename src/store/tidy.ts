import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import type { Cache } from './cache.js';
import type { Draft } from './draft.js';
import { firstOf } from './ids.js';
import type { TableLayout } from './layout.js';
import { hasItems, type Item, itemsIn, type List, lists, without } from './list.js';
import type { Step } from './step.js';
import type { Table } from './table.js';
import { tablePages } from './walk.js';

/*
 * Deletes rows and list items for pruning and ageing. They are found outside any commit, so finding none commits
 * nothing.
 */

const ITEMS_AT_ONCE = 2_000;

/** The items of a list that one row holds: a page, or the end of the list in its owner's row. */
export interface Stretch {
  table: Table;
  key: string;
  field: string;
  ownerId: string;
  items: Item[];
}

/** A table whose damaged rows are read as their errors, so that a walk can go past them. */
export const lenient = <Row extends object>(table: TableLayout<Row>): TableLayout<Row | Error> => ({
  ...(table as TableLayout<Row | Error>),
  decode(key, stored) {
    try {
      return table.decode(key, stored);
    } catch (error) {
      return error as Error;
    }
  },
});

/** The pages of a list, or its ends, a few at a time. Those that are damaged are left to the audit. */
export async function* stretchesOf<Owner extends object>(
  redis: Redis,
  keys: Keys,
  list: List<Owner>,
  part: 'pages' | 'owners',
): AsyncGenerator<Stretch[]> {
  const table = list[part] as unknown as Table;
  const field = part === 'pages' ? 'items' : list.field;
  const found: Stretch[] = [];
  let count = 0;
  for await (const page of tablePages(redis, keys, table)) {
    for (const [key, stored] of page) {
      if (!hasItems(stored)) continue;
      try {
        const items = itemsIn((table.decode(key, stored) as Record<string, string>)[field]!);
        if (items.length > 0) found.push({ table, key, field, ownerId: firstOf(key), items });
        count += items.length;
      } catch {
        continue;
      }
      if (count < ITEMS_AT_ONCE) continue;
      count = 0;
      yield found.splice(0);
    }
  }
  if (found.length > 0) yield found;
}

/** Works on the row as it is now. A page that is left empty goes. */
export function dropItems(draft: Cache, { table, key, field }: Stretch, isGone: (item: Item) => boolean): void {
  const row = table(draft).get(key) as Record<string, string> | undefined;
  if (!row) return;
  const rest = without(row[field]!, isGone);
  if (rest === '' && lists.some(({ pages }) => pages.slot === table.slot)) table(draft).delete(key);
  else if (rest !== row[field]) table(draft).update(row, { [field]: rest });
}

/** Deletes a row, if it passes a test. */
export const deleteRow = <Row extends object>(
  table: TableLayout<Row>,
  key: string,
  when: (draft: Draft, row: Row) => boolean = () => true,
): Step => ({
  kind: table.name,
  prefetch: (draft) => draft.prefetch(table, key),
  decide(draft) {
    const row = draft.rowsOf(table).get(key);
    if (row && when(draft, row)) draft.rowsOf(table).delete(key);
  },
});
