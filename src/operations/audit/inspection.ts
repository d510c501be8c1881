import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { limits } from '../../contract/limits.js';
import type { Keys } from '../../contract/names.js';
import { DELETED, type Stored, type TableLayout } from '../../store/layout.js';
import { type List, lists } from '../../store/list.js';
import { readTexts, rowIn } from '../../store/read.js';
import { type RowOf, tables } from '../../store/table.js';
import { type Promotion, promotions } from '../../tables/promotions.js';
import { campaigns, type Sale, sales } from '../../tables/sales.js';
import { Findings } from './findings.js';
import type { Ledger } from './ledger.js';
import { archivedShelf, type Snapshot, storedKeys } from './snapshot.js';
import type { Partition, Spill } from './spill.js';
import { type SeeItem, Structure } from './structure.js';

const YIELD_EVERY_MS = 50;
const REMEMBERED = 20_000;

// prettier-ignore
const COUNTS = [
  'users', 'items', 'listings', 'sales', 'codes', 'quotas', 'seats', 'promotions', 'vouchers', 'orders', 'results',
  'assets', 'offers', 'events', 'rows', 'timers',
] as const;

export type Checked = Record<(typeof COUNTS)[number], number>;

export const nothingChecked = () => Object.fromEntries(COUNTS.map((name) => [name, 0])) as Checked;

let topics = 0;

/** Notes for the rows of a table that is read later, by their keys. It joins two tables that may not fit in memory. */
export class Topic {
  private readonly shelf = `topic:${topics++}`;
  private readonly told = new Set<string>();

  constructor(
    private readonly spill: Spill,
    shelves: string[],
  ) {
    shelves.push(this.shelf);
  }

  tell(key: string, note = ''): void {
    this.spill.add(this.shelf, key, note);
  }

  /** Notes only that something refers to a key. A million rows may, so recent repeats are left out. */
  mention(key: string): void {
    if (this.told.size === REMEMBERED) this.told.clear();
    if (this.told.size < this.told.add(key).size) this.tell(key);
  }

  notesIn(partition: Partition): Map<string, string[]> {
    const notes = new Map<string, string[]>();
    partition(this.shelf, (key, note) => notes.get(key)?.push(note!) ?? notes.set(key, [note!]));
    return notes;
  }
}

/**
 * Rows as Redis has them now, and not as the snapshot does. That is safe, since the fields that are read never change,
 * or only get looser.
 */
class Catalogue<Row extends object> extends Map<string, Row | undefined> {
  constructor(
    private readonly table: TableLayout<Row>,
    private readonly redis: Redis,
    private readonly shopKeys: Keys,
  ) {
    super();
  }

  async load(ids: Iterable<string>): Promise<void> {
    if (this.size > REMEMBERED) this.clear();
    for (const rest = [...new Set(ids)].filter((id) => !this.has(id)); rest.length > 0;) {
      const texts = await readTexts(this.redis, this.shopKeys, this.table, rest.slice(0, limits.pageItems));
      rest.splice(0, texts.length).forEach((id, i) => this.set(id, soundRow(this.table, id, texts[i])));
    }
  }
}

export function soundRow<Row extends object>(table: TableLayout<Row>, key: string, text: string | null | undefined) {
  try {
    return rowIn(table, key, text);
  } catch {
    return undefined;
  }
}

/** One pass over a snapshot, which reads each table once. */
export class Inspection {
  readonly findings: Findings;
  readonly checked = nothingChecked();
  readonly sales: Catalogue<Sale>;
  readonly promotions: Catalogue<Promotion>;
  readonly campaigns: Catalogue<RowOf<typeof campaigns>>;
  private readonly structure: Structure;
  private readonly unread = new Set<Stored>(tables);
  /** By table: the shelves of the topics that are told to its rows. */
  private readonly shelves = new Map<Stored, string[]>();
  private readonly followed: [List, Topic, SeeItem | undefined][] = [];
  private yieldedAt = performance.now();

  constructor(
    readonly redis: Redis,
    readonly keys: Keys,
    readonly snapshot: Snapshot,
    readonly ledger: Ledger,
    private readonly onProgress: (records: number) => void,
  ) {
    this.findings = new Findings(snapshot.findings);
    this.structure = new Structure(ledger, this.findings);
    this.sales = new Catalogue(sales, redis, keys);
    this.campaigns = new Catalogue(campaigns, redis, keys);
    this.promotions = new Catalogue(promotions, redis, keys);
  }

  /** The keys of a table that has been read whose rows are damaged. */
  damagedIn(table: Stored): ReadonlySet<string> {
    return this.structure.damaged.get(table) ?? new Set();
  }

  topic(table: Stored): Topic {
    if (!this.shelves.has(table)) this.shelves.set(table, []);
    return new Topic(this.snapshot.spill, this.shelves.get(table)!);
  }

  /** Some tables a part at a time, with the notes that were told to them. Call `rowsIn` once for each table and part. */
  async *partitionsOf(...some: Stored[]): AsyncGenerator<Partition> {
    for (const it of some) {
      for (const list of lists) if (list.owners === it && this.unread.has(list.pages)) await this.follow(list);
      this.unread.delete(it);
    }
    const shelves = some.flatMap((it) => [it.keyName, archivedShelf(it), ...(this.shelves.get(it) ?? [])]);
    for (const partition of this.snapshot.spill.partitions(shelves)) {
      yield partition;
      if (performance.now() - this.yieldedAt < YIELD_EVERY_MS) continue;
      this.onProgress(Object.values(this.checked).reduce((sum, count) => sum + count));
      await nextTurn();
      this.yieldedAt = performance.now();
    }
  }

  /** The rows that can be read, by their keys. It checks them against their declaration. */
  rowsIn<Row extends object>(partition: Partition, table: TableLayout<Row>): Map<string, Row> {
    const cells = this.snapshot.cellsIn(partition, table);
    // A row that is back in Redis counts as it is there, but has entries in both places.
    const outdated = new Map<string, string>();
    this.snapshot
      .archivedIn(partition, table)
      .forEach((text, key) => (cells.has(key) ? outdated : cells).set(key, text));
    if (table.isArchived) cells.forEach((text, key) => text === DELETED && cells.delete(key));
    this.structure.rowsOf(table, outdated);
    const rows = this.structure.rowsOf(table, cells);
    for (const [list, pages, see] of this.followed) {
      if ((list.owners as Stored) === table) this.structure.checkTails(list, rows, pages.notesIn(partition), see);
    }
    return rows;
  }

  /** Visits each row of a table. `named` gets each key that a topic refers to and that has no row. */
  async each<Row extends object>(
    table: TableLayout<Row>,
    see?: (row: Row) => unknown,
    named?: [Topic, seeLacking: (key: string) => void],
  ): Promise<void> {
    for await (const partition of this.partitionsOf(table)) {
      const rows = this.rowsIn(partition, table);
      if (see) for (const row of rows.values()) see(row);
      for (const key of named?.[0].notesIn(partition).keys() ?? []) if (!rows.has(key)) named![1](key);
    }
  }

  /** Shows the items of a list: those in pages now, and the others when their owners are read. */
  async follow<Owner extends object>(ofOwner: List<Owner>, see?: SeeItem): Promise<void> {
    const list = ofOwner as unknown as List;
    const pages = this.topic(list.owners);
    this.followed.push([list, pages, see]);
    await this.each(list.pages, (page) => pages.tell(page.ownerId, this.structure.checkPage(list, page, see)));
  }

  /** Reads the tables and indexes that no check has read, and reports what does not balance. */
  async finish(): Promise<void> {
    const isPages = (table: Stored) => lists.some(({ pages }) => pages === table);
    for (const table of tables) if (this.unread.has(table) && !isPages(table)) await this.each(table);
    for (const stored of storedKeys().filter((it) => !(tables as Stored[]).includes(it))) {
      for await (const part of this.partitionsOf(stored)) {
        this.structure.enterCells(stored, this.snapshot.cellsIn(part, stored));
        this.structure.enterCells(stored, this.snapshot.archivedIn(part, stored));
      }
    }
    this.ledger.settle(this.findings);
  }
}
