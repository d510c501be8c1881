import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { Entries, type IndexHost } from './entries.js';
import type { CacheBudget, Generations } from './generations.js';
import type { IndexLayout, Notice, Prefetch, TableLayout } from './layout.js';
import { Rows } from './rows.js';
import { type Archived, WORK, Workspace, type Write } from './workspace.js';

/**
 * The rows and index entries of a shop that one engine has read or written, with the changes that it has yet to
 * commit. They stay true for as long as every commit of the shop is this engine's own, and are dropped whole otherwise.
 */
export abstract class Cache extends Workspace {
  abstract readonly archive: Archived & { load(redis: Redis): Promise<void> };
  /** Indexed by a layout's `slot`, for look-ups. The two lists below have the same, for loops. */
  private readonly bySlot = { rows: [] as unknown[], entries: [] as (Entries | undefined)[] };
  private readonly tables: Rows<object>[] = [];
  private readonly indexes: Entries[] = [];
  protected readonly generations: Pick<Generations<never>, 'isDue' | 'age'>[] = [];

  constructor(
    readonly keys: Keys,
    private readonly budget: CacheBudget,
  ) {
    super();
    budget.listeners.add(this.makeRoom);
  }

  readonly prefetch: Prefetch = (table, id, subId) => void this.rowsOf(table).prefetch(id, subId);

  rowsOf<Row extends object>(table: TableLayout<Row>): Rows<Row> {
    return (this.bySlot.rows[table.slot] ??= this.openTable(table)) as Rows<Row>;
  }

  entriesOf(index: IndexLayout): Entries {
    return (this.bySlot.entries[index.slot] ??= this.openIndex(index));
  }

  /** Loads what was asked for, and then whatever those rows refer to. */
  async load(redis: Redis): Promise<void> {
    while (this.hasRequests) {
      this.hasRequests = false;
      this.work += WORK.trip;
      await Promise.all([...this.tables, ...this.indexes, this.archive].map((part) => part.load(redis)));
      for (const rows of this.tables) rows.lookInArchive();
    }
    for (const rows of this.tables) rows.endLoad();
    this.loaded();
  }

  /** Undoes a step that has missed, and asks for what it will probably need next. Each miss should double `ahead`. */
  undoMissed(savepoint: number, ahead: number): void {
    // The entries that the step took count toward how far to read ahead.
    for (const entries of this.indexes) entries.catchUpIfRead();
    this.undoTo(savepoint);
    for (const entries of this.indexes) entries.readOn(ahead);
  }

  beginStep(): void {
    if (this.missed) this.missedRows.length = 0;
    this.missed = false;
    for (const entries of this.indexes) entries.endStep();
  }

  /** The oldest commit that was on its way is in Redis, so its rows may be dropped to make room. */
  confirm(): void {
    const { commits } = this;
    commits.confirmed++;
    for (const part of [...this.tables, ...this.indexes]) part.confirm(commits.collected - commits.confirmed);
    this.budget.check();
    this.age();
  }

  drop(): void {
    this.budget.listeners.delete(this.makeRoom);
  }

  protected beginCommit(): void {
    this.commits.begun++;
    this.work = 0;
    this.loaded();
    for (const entries of this.indexes) entries.begin();
  }

  protected collect(writes: Write[], notices: Notice[]): void {
    this.commits.collected++;
    for (const part of [...this.tables, ...this.indexes]) part.collect(writes, notices);
    for (const rows of this.tables) rows.end();
  }

  private readonly makeRoom = (): void => {
    for (const generations of this.generations) generations.isDue = true;
    this.age();
  };

  private age(): void {
    for (const generations of this.generations) generations.age(this.commits);
  }

  private openTable(table: TableLayout): Rows<object> {
    const indexes = table.feeds.map(({ index }) => this.entriesOf(index));
    const rows = new Rows(this, table, this.keys, indexes, this.prefetch, this.archive, this.budget);
    this.tables.push(rows);
    this.generations.push(...rows.generations);
    return rows;
  }

  private openIndex(index: IndexLayout): Entries {
    const catchUp = () => {
      for (const table of index.sources) this.rowsOf(table).index();
    };
    const prefetchRowOf = (entry: string) => {
      const [table, key] = index.rowOf(entry);
      const row = this.rowsOf(table).prefetch(key);
      if (row) table.refers?.(row, this.prefetch);
    };
    const withArchived: IndexHost['withArchived'] = index.sources.every((table) => table.isArchived)
      ? (...front) => this.archive.front(index, ...front)
      : undefined;
    const entries = new Entries(this, index.key(this.keys), { catchUp, prefetchRowOf, withArchived }, this.budget);
    this.indexes.push(entries);
    this.generations.push(entries.windows);
    return entries;
  }
}
