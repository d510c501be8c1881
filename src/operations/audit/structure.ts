import { deadlines } from '../../store/deadlines.js';
import { pair, sortable } from '../../store/ids.js';
import type { IndexLayout, Stored, TableLayout } from '../../store/layout.js';
import { type Item, itemsIn, type List } from '../../store/list.js';
import { indexes, type RowOf, tables } from '../../store/table.js';
import { sales } from '../../tables/sales.js';
import { type Findings, quote } from './findings.js';
import { account, type Account, type Ledger } from './ledger.js';
import { isPerId } from './snapshot.js';

export type SeeItem = (ownerId: string, item: Item) => void;

const MOST_EXCUSED = 10_000;

const lowered = (text: string) => text.charAt(0).toLowerCase() + text.slice(1);

function sourceOf(index: IndexLayout, entry: string): [TableLayout, string] | undefined {
  try {
    return index.rowOf(entry);
  } catch {
    return undefined;
  }
}

function describeEntry(index: IndexLayout, entry: string, isStray: boolean): string {
  const [table, key = ''] = sourceOf(index, entry) ?? [];
  const name = `The index ${quote(index.keyName.slice('index:'.length))}`;
  // Any part of a stray entry could be the secret.
  if (!table || (isStray && table.isSecret)) return `${name} has a stray entry`;
  return `${name} ${isStray ? 'has a stray' : 'lacks an'} entry for ${lowered(table.describe(key))}`;
}

const indexAccount = (index: IndexLayout, invariant = index.invariant) =>
  account(invariant, (entry, surplus) => describeEntry(index, entry.join('\t'), surplus > 0));

/** It leaves out the value, which may be a person's name. */
const publicAccount = (stored: Stored) =>
  account(stored.invariant, ([id, member], surplus) => {
    const problem = surplus > 0 ? 'has a wrong or stray' : 'lacks the right';
    return `The public key ${quote(stored.keyName + id!)} ${problem} ${quote(member)}`;
  });

/** Checks what follows from the declarations alone: rows, indexes, public keys and lists. */
export class Structure {
  private readonly accounts = new Map<Stored, Account>([
    ...indexes.map((index) => [index, indexAccount(index)] as const),
    ...tables.flatMap(({ publicKeys }) => publicKeys.map((it) => [it, publicAccount(it)] as const)),
  ]);
  /** A sale has a deadline only for its waiting list, so a wrong one is reported under `waiting`. */
  private readonly closings = indexAccount(deadlines, 'waiting');

  /** By table: the first keys whose rows cannot be read. What only follows from that need not be reported too. */
  readonly damaged = new Map<Stored, Set<string>>();

  constructor(
    private readonly ledger: Ledger,
    private readonly findings: Findings,
  ) {}

  /** Decodes some rows, and expects their entries and public cells. */
  rowsOf<Row extends object>(table: TableLayout<Row>, cells: Map<string, string>): Map<string, Row> {
    const { ledger } = this;
    const rows = new Map<string, Row>();
    cells.forEach((text, key) => {
      let row: Row;
      let entries: (readonly string[])[];
      try {
        row = table.decode(key, text);
        entries = table.feeds.map((feed) => feed.entriesOf(row));
      } catch {
        return this.sawDamaged(table, key);
      }
      if (table.keyOf(row) !== key) return this.sawDamaged(table, key);
      rows.set(key, row);
      table.feeds.forEach(({ index }, at) => {
        for (const entry of entries[at]!) ledger.expected(this.accountOf(index, table), entry);
      });
      for (const it of table.publicKeys) {
        for (const cell of it.cellsOf(row)) ledger.expected(this.accounts.get(it)!, cell.join('\t'));
      }
    });
    return rows;
  }

  /** Enters what an index or a public key has. */
  enterCells(stored: Stored, cells: Map<string, string>): void {
    const index = indexes.find((it) => it === stored);
    const [own, noId] = [this.accounts.get(stored)!, isPerId(stored) ? '' : '\t'];
    cells.forEach((value, cell) => {
      if (!index) return this.ledger.stored(own, `${noId}${cell}\t${stored.type === 'zset' ? Number(value) : value}`);
      // Any other score takes an entry out of the order that range reads rely on.
      if (value !== '0')
        return this.findings.damaged(`An entry of the index ${quote(index.keyName.slice('index:'.length))}`);
      const [table, key] = (index === deadlines || this.damaged.size > 0 ? sourceOf(index, cell) : undefined) ?? [];
      if (!table || !this.damaged.get(table)?.has(key!)) this.ledger.stored(this.accountOf(index, table), cell);
    });
  }

  /** Returns the page's span: the last number that it may have, and its first. Spans sort as their pages do. */
  checkPage(list: List, page: RowOf<List['pages']>, see?: SeeItem): string {
    const last = Number(page.last);
    const items = this.itemsOf(list, page.ownerId, page.items, see);
    if (sortable(last) !== page.last || (items.at(-1)?.number ?? 0) > last) this.outOfOrder(list, page.ownerId);
    return pair(page.last, items[0]?.number ?? last);
  }

  /** `pages` has the spans of the pages of these owners, and of those who ought to be among them. */
  checkTails(list: List, owners: Map<string, object>, pages: Map<string, string[]>, see?: SeeItem): void {
    for (const ownerId of pages.keys()) {
      if (!owners.has(ownerId)) this.report(list, ownerId, 'has pages, and its owner is missing or damaged');
    }
    owners.forEach((owner, ownerId) => {
      const [first] = this.itemsOf(list, ownerId, list.tailOf(owner), see);
      const spans = pages
        .get(ownerId)
        ?.sort()
        .map((span) => span.split('\t').map(Number));
      const overlaps = spans?.some(([last], i) => last! >= (spans[i + 1]?.[1] ?? first?.number ?? Infinity));
      if (overlaps) this.outOfOrder(list, ownerId);
    });
  }

  private itemsOf(list: List, ownerId: string, text: string, see?: SeeItem): Item[] {
    let items: Item[] = [];
    try {
      items = itemsIn(text);
      // Only an empty list has no mark of an item.
      if (items.length === 0 && text) throw new Error();
    } catch {
      this.findings.damaged(list.pages.describe(ownerId));
    }
    if (items.some(({ number }, i) => i > 0 && number < items[i - 1]!.number)) this.outOfOrder(list, ownerId);
    if (see) for (const item of items) see(ownerId, item);
    return items;
  }

  private sawDamaged(table: TableLayout, key: string): void {
    const keys = this.damaged.get(table) ?? new Set<string>();
    if (keys.size < MOST_EXCUSED) this.damaged.set(table, keys.add(key));
    this.findings.damaged(table.describe(key));
  }

  private accountOf(index: IndexLayout, table: Stored | undefined): Account {
    return index === deadlines && table === sales ? this.closings : this.accounts.get(index)!;
  }

  private outOfOrder(list: List, ownerId: string): void {
    this.report(list, ownerId, 'is out of order');
  }

  private report({ pages }: List, ownerId: string, problem: string): void {
    this.findings.add(pages.invariant, `${pages.describe(ownerId)} ${problem}`);
  }
}
