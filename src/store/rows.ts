import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { callInBulk, Encoded, evalInBulk } from './bulk.js';
import type { Entries } from './entries.js';
import type { CacheBudget } from './generations.js';
import { DELETED, type Notice, type Prefetch, type TableLayout } from './layout.js';
import type { Mutable } from './packer.js';
import { writePublicKey } from './public-keys.js';
import { AWAY, BYTES, DAMAGED, LOADED, REQUESTED, type Slot, Slots, UNLOADED } from './slots.js';
import {
  type Archived,
  ARGS_PER_CALL,
  catchWrongType,
  NOT_LOADED,
  PENDING,
  WORK,
  WORK_OF_LOAD,
  type Workspace,
  type Write,
  writeToKey,
} from './workspace.js';
import { writer } from './writer.js';

const READ_FIELDS = luaBeside(import.meta.url, 'read-fields');

const NONE: readonly string[] = [];

/** Slots that have changed, each followed by the row that it had before. */
type Changed<Row> = (Slot<Row> | Row | undefined)[];

/** A table as the cache has it. Rows are never changed in place, so undoing a change is putting the old row back. */
export class Rows<Row extends object> extends Slots<Row> {
  readonly key: string;
  /** Set by the archive's mover. It collects the key of each row that changes after it has settled. */
  changed: Set<string> | undefined;
  private requested: Slot<Row>[] = [];
  private away: Slot<Row>[] = [];
  private unwritten: Slot<Row>[] = [];
  private readonly unindexed: Changed<Row> = [];

  constructor(
    workspace: Workspace,
    table: TableLayout<Row>,
    private readonly keys: Keys,
    /** One for each of the table's feeds. */
    private readonly indexes: Entries[],
    private readonly prefetchRow: Prefetch,
    private readonly archive: Archived,
    budget: CacheBudget,
  ) {
    super(workspace, table, budget);
    this.key = table.key(keys);
  }

  get(id: string, subId?: string): Row | undefined {
    return this.rowIn(this.slot(id, subId));
  }

  /** Like `get`, for a row that other state says must exist. */
  require(id: string, subId?: string): Row {
    const row = this.get(id, subId);
    if (row !== undefined) return row;
    throw this.workspace.missed ? NOT_LOADED : new Error(`${this.table.describe(this.latest!.key)} is missing`);
  }

  set(row: Row): void {
    this.change(this.slot(this.table.idOf(row), this.table.subIdOf(row)), row);
  }

  /** Like `set`, for a row that is new or loaded already. A key that is not cached is taken to have no row. */
  insert(row: Row): void {
    const slot = this.slot(this.table.idOf(row), this.table.subIdOf(row));
    if (slot.state === UNLOADED) slot.state = LOADED;
    this.change(slot, row);
  }

  /** Replaces a row with a copy, which the caller must change at once, before any index is read. */
  edit(id: string, subId?: string): Mutable<Row> {
    const copy = this.table.copy(this.require(id, subId));
    this.change(this.latest!, copy);
    return copy;
  }

  /** Changes some fields of the current row. Only the key is taken from `row`, which may be out of date. */
  update(row: Row, fields: Partial<Row>): Row {
    return Object.assign(this.edit(this.table.idOf(row), this.table.subIdOf(row)), fields);
  }

  delete(id: string, subId?: string): void {
    this.change(this.slot(id, subId), undefined);
  }

  /** Asks for a row without waiting for it, and gives it if it is there already. */
  prefetch(id: string, subId?: string): Row | undefined {
    const slot = this.slot(id, subId);
    if (slot.state !== LOADED && !this.workspace.hasAskedEnough) this.request(slot);
    return slot.state === LOADED ? (slot.row as Row | undefined) : undefined;
  }

  /** Like `get`, but a row that is not there yet is only asked for, and is no miss. */
  peek(id: string): Row | undefined | typeof PENDING {
    const slot = this.slot(id, undefined);
    if (slot.state !== LOADED) this.request(slot);
    return slot.state === LOADED || slot.state === DAMAGED ? this.rowIn(slot) : PENDING;
  }

  /** For a row that was just read from Redis: if it is loaded with the same text, that need not be decoded again. */
  expect(key: string, text: string, row: Row | undefined): void {
    const slot = this.slot(key, undefined);
    if (slot.state === UNLOADED) slot.expected = [text, row];
    this.request(slot);
  }

  /* The rest is for the cache. */

  async load(redis: Redis): Promise<void> {
    const { key, table, workspace } = this;
    const slots = this.requested;
    if (slots.length === 0) return;
    this.requested = [];
    const fields = slots.map((slot) => slot.key);
    const values = await (
      table.isLarge
        ? evalInBulk<(string | null)[]>(redis, READ_FIELDS, [key], [String(WORK_OF_LOAD)].concat(fields))
        : callInBulk<(string | null)[]>(redis, 'hmget', [key].concat(fields))
    ).catch(catchWrongType(key));

    const mayBeAway = table.isArchived && this.archive.isOn;
    slots.forEach((slot, i) => {
      const stored = values instanceof Error ? values : values[i];
      // A load that was cut short leaves the rest for when they are needed.
      if (stored === undefined) slot.state = UNLOADED;
      else if (stored !== null || !mayBeAway) this.fill(slot, stored);
      else {
        slot.state = AWAY;
        this.away.push(slot);
      }
    });
    workspace.loaded();
    for (const slot of table.refers ? slots : []) this.prefetchAround(slot);
  }

  /** Asks the archive for the rows that Redis lacked. */
  lookInArchive(): void {
    if (this.away.length === 0) return;
    this.away = this.away.filter((slot) => slot.state === AWAY && !this.fillFromArchive(slot));
  }

  /** Those that have not come by now are asked for again when they are read. */
  endLoad(): void {
    if (this.away.length > 0) this.away = [];
  }

  undo(slot: Slot<Row>, before: Row | undefined): void {
    this.put(slot, before);
  }

  /** Brings the indexes up to date. That waits until one is read, so a row that changes often is indexed once. */
  index(): void {
    const { unindexed } = this;
    if (unindexed.length === 0) return;
    const { feeds } = this.table;
    for (let i = 0; i < unindexed.length; i += 2) {
      const slot = unindexed[i] as Slot<Row>;
      const before = unindexed[i + 1] as Row | undefined;
      const after = slot.row as Row | undefined;
      slot.isUnindexed = false;
      if (before === after) continue;
      for (let at = 0; at < feeds.length; at++) {
        const feed = feeds[at]!;
        if (before && after && feed.isAlike(before, after)) continue;
        const old = before ? feed.entriesOf(before) : NONE;
        const now = after ? feed.entriesOf(after) : NONE;
        for (const entry of old) if (!now.includes(entry)) this.indexes[at]!.change(entry, false);
        for (const entry of now) if (!old.includes(entry)) this.indexes[at]!.change(entry, true);
      }
    }
    unindexed.length = 0;
  }

  /** Writes the last value of each row that the commit has changed. */
  collect(writes: Write[], notices: Notice[]): void {
    const { unwritten, table } = this;
    if (unwritten.length === 0) return;
    this.index();
    this.unwritten = [];
    const [set, deleted, pairs]: [Slot<Row>[], string[], (Row | undefined)[]] = [[], [], []];
    const hasArchive = table.isArchived && this.archive.isOn;
    const returning: Row[] = [];
    for (const slot of unwritten) {
      const before = slot.original;
      const after = slot.row as Row | undefined;
      slot.isUnwritten = false;
      slot.original = undefined;
      if (before === after) continue;
      if (after || (hasArchive && !table.agesOut)) set.push(slot);
      else deleted.push(slot.key);
      if (hasArchive && before && after && this.mayHaveLeft(before)) returning.push(after);
      if (!after) this.resize(slot, BYTES.absent);
      if (table.publicKeys.length > 0) pairs.push(before, after);
      const notice = after && table.notice?.(before, after);
      if (notice) notices.push(notice);
    }
    for (let from = 0; from < set.length; from += ARGS_PER_CALL / 2)
      writes.push({ command: 'HSET', keys: [this.key], args: this.encode(set.slice(from, from + ARGS_PER_CALL / 2)) });
    writeToKey(writes, 'HDEL', this.key, deleted);
    // Such a row may have been in the archive, and brings its entries back with it.
    for (const feed of returning.length > 0 ? table.feeds : []) {
      const entries = returning.flatMap((row) => feed.entriesOf(row).flatMap((entry) => ['0', entry]));
      writeToKey(writes, 'ZADD', feed.index.key(this.keys), entries);
    }
    for (const publicKey of table.publicKeys) writePublicKey(writes, this.keys, publicKey, pairs);
  }

  /** Writes keys and rows straight into Redis's protocol. Each row's length is guessed from the one before. */
  private encode(slots: Slot<Row>[]): Encoded {
    writer.begin();
    let length = 0;
    for (const slot of slots) {
      writer.bulk(slot.key);
      const from = writer.beginBulk(length);
      if (slot.row) this.table.write(slot.row as Row);
      else writer.raw(DELETED);
      length = writer.endBulk(from, length);
      if (slot.row) this.resize(slot, BYTES.present + 2 * length);
    }
    return new Encoded(2 * slots.length);
  }

  /** Whether the row is one that the archive may have taken. */
  private mayHaveLeft(row: Row): boolean {
    return (this.table.closedAt ?? this.table.settledAt)!(row) !== undefined;
  }

  private fill(slot: Slot<Row>, stored: string | null | Error): void {
    slot.state = LOADED;
    if (stored === null || (stored === DELETED && this.table.isArchived)) return;
    try {
      if (stored instanceof Error) throw stored;
      slot.row = slot.expected?.[0] === stored ? slot.expected[1] : this.table.decode(slot.key, stored);
    } catch (error) {
      return void Object.assign(slot, { state: DAMAGED, row: error });
    }
    this.resize(slot, BYTES.present + 2 * stored.length);
    slot.isReused = true;
    this.workspace.work += stored.length;
  }

  private prefetchAround({ state, row, expected }: Slot<Row>): void {
    if (state === LOADED && row !== undefined && !expected) this.table.refers?.(row as Row, this.prefetchRow);
  }

  /** Says whether the archive has answered. */
  private fillFromArchive(slot: Slot<Row>): boolean {
    let stored;
    try {
      stored = this.archive.textOf(this.table, slot.key);
    } catch (error) {
      stored = error as Error;
    }
    if (stored === PENDING) return false;
    this.fill(slot, stored);
    this.prefetchAround(slot);
    return true;
  }

  private rowIn(slot: Slot<Row>): Row | undefined {
    if (slot.state === LOADED) return slot.row as Row | undefined;
    this.request(slot);
    if (slot.state === LOADED) return slot.row as Row | undefined;
    if (slot.state === DAMAGED) throw slot.row as Error;
    this.workspace.missedRows.push({ rows: this, id: slot.id, subId: slot.subId });
    this.workspace.miss(slot.state === AWAY ? this.archive.arrivalOf(this.table, slot.key) : undefined);
    return undefined;
  }

  private request(slot: Slot<Row>): void {
    if (slot.state === AWAY && !this.fillFromArchive(slot)) this.away.push(slot);
    if (slot.state !== UNLOADED) return;
    slot.state = REQUESTED;
    this.requested.push(slot);
    this.workspace.hasRequests = true;
    this.workspace.work += WORK.row;
  }

  /** The indexes need the row that was there, so one that is not loaded is a miss. */
  private change(slot: Slot<Row>, row: Row | undefined): void {
    const { workspace } = this;
    const before = this.rowIn(slot);
    if (slot.state !== LOADED) return;
    if (this.changed && before && this.mayHaveLeft(before)) this.changed.add(slot.key);
    if (slot.epoch !== workspace.epoch) workspace.log(this, slot, before);
    slot.epoch = workspace.epoch;
    if (!slot.isUnwritten) {
      slot.isUnwritten = true;
      slot.original = before;
      this.unwritten.push(slot);
    }
    if (before === slot.original) workspace.work += (slot.bytes >> 1) + WORK.key * this.table.publicKeys.length;
    this.put(slot, row);
  }

  private put(slot: Slot<Row>, row: Row | undefined): void {
    if (!slot.isUnindexed && this.indexes.length > 0) {
      slot.isUnindexed = true;
      this.unindexed.push(slot, slot.row as Row | undefined);
    }
    slot.row = row;
  }
}
