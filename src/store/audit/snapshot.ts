import { numberOf } from '../cursors.js';
import { type Account, accounts, type Fact } from './declare.js';
import type { Ledger } from './ledger.js';
import type { Row } from './row-page.js';
import { hashOf, Spill } from './spill.js';

/** What was observed. A row's kind is one of these, plus `STEPS` times the id of its fact. */
const [SEEN, SET, REMOVED, COUNTED, MOVED, STEPS] = [0, 1, 2, 3, 4, 5];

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
  private readonly spill: Spill;

  constructor(rowsInMemory: number) {
    this.spill = new Spill(rowsInMemory);
  }

  saw(fact: Fact, key: string, value = ''): void {
    this.add(SEEN, fact, key, value);
  }

  /** An event left a fact with this value, or removed it. */
  set(fact: Fact, key: string, value: string | null = ''): void {
    this.add(value === null ? REMOVED : SET, fact, key, value ?? '');
  }

  counted(account: Account, key: string, value: number, lastEvent: number): void {
    if (value !== 0) this.add(COUNTED, account, key, '', value, lastEvent);
  }

  moved(account: Account, key: string, change: number, { cursor }: { cursor: string }): void {
    if (change !== 0) this.add(MOVED, account, key, '', change, numberOf(cursor));
  }

  *partitions(): Generator<Partition> {
    for (const rows of this.spill.partitions()) yield new Partition(rows);
  }

  close(): void {
    this.spill.close();
  }

  private add(step: number, { id, groupOf }: Fact, key: string, value: string, amount = 0, event = 0): void {
    this.spill.add({ hash: hashOf(groupOf(key)), kind: id * STEPS + step, key, value, amount, event });
  }
}

/** A share of the shop, small enough for memory, as it stood at the last event. */
export class Partition {
  private readonly values: Map<string, string[]>[] = [];
  private readonly counts: Map<string, Counter>[] = [];

  constructor(rows: Row[]) {
    const moves: Row[] = [];
    for (const row of rows) {
      if (row.kind % STEPS === MOVED) moves.push(row);
      else this.apply(row);
    }
    // Several subjects move one counter, each a page of events at a time.
    for (const row of moves.sort((a, b) => a.event - b.event)) this.apply(row);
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

  private apply({ kind, key, value, amount, event }: Row): void {
    const [id, step] = [Math.floor(kind / STEPS), kind % STEPS];
    if (step < COUNTED) {
      const table = (this.values[id] ??= new Map<string, string[]>());
      const values = table.get(key);
      if (step === REMOVED) table.delete(key);
      else if (!values || step === SET) table.set(key, [value]);
      else if (!values.includes(value)) values.push(value);
      return;
    }

    const table = (this.counts[id] ??= new Map<string, Counter>());
    if (step === COUNTED) return void table.set(key, { value: amount, readAt: event });
    const { value: before = 0, readAt } = table.get(key) ?? {};
    // A counter that no scan met was zero at some moment, and is never less: that moment is its lowest.
    if (readAt === undefined) table.set(key, { value: Math.max(before + amount, 0), readAt });
    else if (event > readAt) table.set(key, { value: before + amount, readAt });
  }
}
