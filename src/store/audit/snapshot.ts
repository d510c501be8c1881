import { numberOf } from '../cursors.js';
import { type Account, accounts, type Fact } from './declare.js';
import type { Ledger } from './ledger.js';
import { hashOf, Spill } from './spill.js';

const SEEN = 0;
const SET = 1;
const COUNTED = 2;
const MOVED = 3;

type Count = [
  hash: number,
  step: typeof COUNTED | typeof MOVED,
  account: number,
  key: string,
  amount: number,
  event: number,
];
type Observation =
  | [hash: number, step: typeof SEEN, fact: number, key: string, value: string]
  | [hash: number, step: typeof SET, fact: number, key: string, value: string | null]
  | Count;

interface Counter {
  value: number;
  /** The last event before it was read, if it was. */
  readAt: number | undefined;
}

/**
 * One moment of a shop that does not stand still. The scans come first, and may meet a cell twice, or miss one
 * that comes or goes meanwhile. Then every event since they began is applied, in order: it replaces a fact, and
 * moves a counter that was read before it.
 */
export class Snapshot {
  private readonly spill: Spill<Observation>;

  constructor(rowsInMemory: number) {
    this.spill = new Spill(rowsInMemory);
  }

  saw({ id, groupOf }: Fact, key: string, value = ''): void {
    this.spill.add([hashOf(groupOf(key)), SEEN, id, key, value], 1 + (value.length >> 8));
  }

  /** An event left a fact with this value, or removed it. */
  set({ id, groupOf }: Fact, key: string, value: string | null = ''): void {
    this.spill.add([hashOf(groupOf(key)), SET, id, key, value], 1 + ((value?.length ?? 0) >> 8));
  }

  counted({ id, groupOf }: Account, key: string, value: number, lastEvent: number): void {
    if (value !== 0) this.spill.add([hashOf(groupOf(key)), COUNTED, id, key, value, lastEvent]);
  }

  moved({ id, groupOf }: Account, key: string, change: number, { cursor }: { cursor: string }): void {
    if (change !== 0) this.spill.add([hashOf(groupOf(key)), MOVED, id, key, change, numberOf(cursor)]);
  }

  *partitions(): Generator<Partition> {
    for (const rows of this.spill.partitions()) yield new Partition(rows);
  }

  close(): void {
    this.spill.close();
  }
}

/** A share of the shop, small enough for memory, as it stood at the last event. */
export class Partition {
  private readonly values: Map<string, string[]>[] = [];
  private readonly counts: Map<string, Counter>[] = [];

  constructor(rows: Iterable<Observation>) {
    const moves: Count[] = [];
    for (const row of rows) {
      if (row[1] === MOVED) moves.push(row);
      else this.apply(row);
    }
    // Several subjects move one counter, each a page of events at a time.
    for (const row of moves.sort((a, b) => a[5] - b[5])) this.apply(row);
  }

  /** The values of each key. It has one, unless the shop is damaged. */
  of({ id }: Fact): ReadonlyMap<string, string[]> {
    return (this.values[id] ??= new Map());
  }

  each(fact: Fact, visit: (key: string, value: string) => void): void {
    for (const [key, values] of this.of(fact)) for (const value of values) visit(key, value);
  }

  /** An index's entry is its value in the snapshot, or without one its key. */
  enterAccounts(ledger: Ledger): void {
    for (const [id, account] of accounts) {
      this.counts[id]?.forEach(({ value }, key) => ledger.stored(account, key, value));
      this.each(account, (key, entry) => ledger.stored(account, entry || key));
    }
  }

  private apply(row: Observation): void {
    const [, , id, key] = row;
    if (row[1] === SEEN || row[1] === SET) {
      const table = (this.values[id] ??= new Map<string, string[]>());
      const values = table.get(key);
      if (row[4] === null) table.delete(key);
      else if (!values || row[1] === SET) table.set(key, [row[4]]);
      else if (!values.includes(row[4])) values.push(row[4]);
      return;
    }
    const table = (this.counts[id] ??= new Map<string, Counter>());
    const { value = 0, readAt } = table.get(key) ?? {};
    if (row[1] === COUNTED) table.set(key, { value: row[4], readAt: row[5] });
    // A counter that no scan met was zero at some moment, and is never less: that moment is its lowest.
    else if (readAt === undefined) table.set(key, { value: Math.max(value + row[4], 0), readAt });
    else if (row[5] > readAt) table.set(key, { value: value + row[4], readAt });
  }
}
