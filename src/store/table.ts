import type { Redis } from 'ioredis';
import { luaBeside } from '../redis/lua.js';
import type { Table } from '../rules/state.js';
import { callInBulk, evalInBulk } from './bulk.js';
import { type Codec, pair } from './codecs.js';
import {
  catchWrongType,
  NOT_LOADED,
  type Part,
  type Workspace,
  type Write,
  writeToKey,
  wrongType,
} from './workspace.js';

const READ_CELLS = luaBeside(import.meta.url, 'read-cells');

interface Cell<T> {
  readonly id: string;
  readonly subId: string | undefined;
  readonly name: string;
  /** What Redis holds, or once collected what it will hold: null for nothing, undefined until it is loaded. */
  stored: string | null | Error | undefined;
  requested: boolean;
  /** Whether `value` is current, having been decoded or written. */
  known: boolean;
  changed: boolean;
  value: T | undefined;
}

/** A table whose values are loaded on request and written back if they change. */
abstract class CellTable<T> implements Table<T>, Part {
  private readonly cells = new Map<string, Cell<T>>();
  private requested: Cell<T>[] = [];
  private changed: Cell<T>[] = [];
  private previous: CellTable<T> | undefined;
  /** A rule mostly asks for the same cell several times running. */
  private latest: Cell<T> | undefined;

  constructor(
    private readonly workspace: Workspace,
    protected readonly key: string,
    private readonly codec: Codec<T>,
    private readonly keysPerCell: 0 | 1,
  ) {
    workspace.parts.push(this);
  }

  protected abstract read(redis: Redis, cells: Cell<T>[]): Promise<(string | null | Error)[]>;
  protected abstract write(writes: Write[], cells: Cell<T>[]): void;

  get(id: string, subId?: string): T | undefined {
    return this.valueOf(this.cell(id, subId));
  }

  require(id: string, subId?: string): T {
    return this.existing(this.cell(id, subId));
  }

  peek(id: string, subId?: string): T | undefined {
    const cell = this.cell(id, subId);
    if (cell.known) return cell.value;
    if (cell.stored !== undefined) return this.valueOf(cell);
    this.request(cell);
    return undefined;
  }

  /** Saves loading a value that other state shows cannot be stored. */
  assumeAbsent(id: string, subId?: string): void {
    this.cell(id, subId).stored ??= null;
  }

  edit(id: string, subId?: string): T {
    const cell = this.cell(id, subId);
    const value = this.existing(cell);
    this.change(cell, value);
    return value;
  }

  set(value: T, id: string, subId?: string): void {
    this.change(this.cell(id, subId), value);
  }

  delete(id: string, subId?: string): void {
    this.change(this.cell(id, subId), undefined);
  }

  load(redis: Redis): Promise<void> | undefined {
    const cells = this.requested;
    if (cells.length === 0) return undefined;
    this.requested = [];
    return this.read(redis, cells).then((values) => cells.forEach((cell, i) => (cell.stored = values[i])));
  }

  follow(previous: this | undefined): void {
    this.previous = previous;
  }

  reset(): void {
    for (const cell of this.changed) cell.known = cell.changed = false;
    this.changed = [];
  }

  collect(writes: Write[]): void {
    for (const cell of this.changed) cell.stored = cell.value === undefined ? null : this.codec.encode(cell.value);
    if (this.changed.length > 0) this.write(writes, this.changed);
  }

  private cell(id: string, subId: string | undefined): Cell<T> {
    if (this.latest?.id === id && this.latest.subId === subId) return this.latest;
    const name = subId === undefined ? id : pair(id, subId);
    let cell = this.cells.get(name);
    if (!cell) {
      const inherited = this.previous?.cells.get(name)?.stored;
      const stored = inherited instanceof Error ? undefined : inherited;
      cell = { id, subId, name, stored, requested: false, known: false, changed: false, value: undefined };
      this.cells.set(name, cell);
    }
    return (this.latest = cell);
  }

  private valueOf(cell: Cell<T>): T | undefined {
    if (cell.known) return cell.value;
    const { stored } = cell;
    if (stored === undefined) {
      this.request(cell);
      throw NOT_LOADED;
    }
    if (stored instanceof Error) throw stored;
    try {
      cell.value = stored === null ? undefined : this.codec.decode(stored);
    } catch (cause) {
      throw new Error(`The value of ${this.describe(cell)} is damaged`, { cause });
    }
    cell.known = true;
    return cell.value;
  }

  private existing(cell: Cell<T>): T {
    const value = this.valueOf(cell);
    if (value === undefined) throw new Error(`The value of ${this.describe(cell)} is missing`);
    return value;
  }

  private describe(cell: Cell<T>): string {
    return `${JSON.stringify(cell.id)} in ${this.key}`;
  }

  private request(cell: Cell<T>): void {
    if (cell.requested) return;
    cell.requested = true;
    this.requested.push(cell);
    this.workspace.loading = true;
    this.workspace.cellsRead++;
    this.workspace.keysRead += this.keysPerCell;
  }

  private change(cell: Cell<T>, value: T | undefined): void {
    cell.value = value;
    cell.known = true;
    this.workspace.changes++;
    if (cell.changed) return;
    cell.changed = true;
    this.changed.push(cell);
    this.workspace.cellsWritten++;
    this.workspace.keysWritten += this.keysPerCell;
  }
}

/** All values in one hash, so that a whole group reads and writes them with one command each. */
export class HashTable<T> extends CellTable<T> {
  constructor(workspace: Workspace, key: string, codec: Codec<T>) {
    super(workspace, key, codec, 0);
  }

  protected async read(redis: Redis, cells: Cell<T>[]) {
    const args = [this.key];
    for (const { name } of cells) args.push(name);
    const values = await callInBulk<(string | null)[]>(redis, 'hmget', args).catch(catchWrongType(this.key));
    return values instanceof Error ? cells.map(() => values) : values;
  }

  protected write(writes: Write[], cells: Cell<T>[]): void {
    const set: string[] = [];
    const deleted: string[] = [];
    for (const { name, stored } of cells) {
      if (typeof stored === 'string') set.push(name, stored);
      else deleted.push(name);
    }
    writeToKey(writes, 'HSET', this.key, set);
    writeToKey(writes, 'HDEL', this.key, deleted);
  }
}

const COMMANDS = {
  hash: { read: 'HGET', set: 'HSET', remove: 'HDEL' },
  set: { read: 'SISMEMBER', set: 'SADD', remove: 'SREM' },
} as const;

/** A key per id, under a prefix. The value is a fixed field of it, or the field or member named by `subId`. */
export class KeyTable<T> extends CellTable<T> {
  constructor(
    workspace: Workspace,
    prefix: string,
    codec: Codec<T>,
    private readonly type: keyof typeof COMMANDS,
    private readonly field = '',
  ) {
    super(workspace, prefix, codec, 1);
  }

  protected async read(redis: Redis, cells: Cell<T>[]) {
    const keys = cells.map((cell) => this.key + cell.id);
    const fields = cells.map((cell) => cell.subId ?? this.field);
    const args = [COMMANDS[this.type].read, ...fields];
    const values = await evalInBulk<(string | null | 0)[]>(redis, READ_CELLS, keys, args);
    return values.map((value, i) => (value === 0 ? wrongType(keys[i]!) : value));
  }

  protected write(writes: Write[], cells: Cell<T>[]): void {
    const set: Write = { command: COMMANDS[this.type].set, keys: [], args: [] };
    const remove: Write = { command: COMMANDS[this.type].remove, keys: [], args: [] };
    for (const { id, subId, stored } of cells) {
      const write = stored === null ? remove : set;
      write.keys.push(this.key + id);
      write.args.push(subId ?? this.field);
      if (typeof stored === 'string' && this.type === 'hash') write.args.push(stored);
    }
    writes.push(...[set, remove].filter((write) => write.keys.length > 0));
  }
}
