import type { Redis } from 'ioredis';
import { Cells } from './cells.js';

/** One Redis command, run once for each key. The arguments are shared out evenly among the keys. */
export interface Write {
  command: 'HSET' | 'HDEL' | 'SADD' | 'SREM' | 'ZADD' | 'ZREM' | 'XADD';
  keys: string[];
  args: string[];
}

/** Lua's `unpack` fails at about 8,000 values. Even, so that pairs stay together. */
const ARGS_PER_CALL = 2_000;

export function writeToKey(writes: Write[], command: Write['command'], key: string, args: string[]): void {
  for (let from = 0; from < args.length; from += ARGS_PER_CALL) {
    writes.push({ command, keys: [key], args: args.slice(from, from + ARGS_PER_CALL) });
  }
}

/** A table or index in one draft: it loads from Redis, and remembers what is to be written back. */
export interface Overlay {
  /** Starts loading what was asked for, if anything was. */
  load?(redis: Redis): Promise<unknown> | undefined;
  /** Takes back one change, given what it passed to `Workspace.log`. */
  undo(what: unknown, before: unknown): void;
  /** Ends the draft, after which the overlay is only read, by that of the next draft. */
  collect(writes: Write[]): void;
}

/** Interrupts a rule that reads something not yet loaded. One instance, since building a stack trace is slow. */
export const NOT_LOADED = new Error('Not loaded yet');

export function wrongType(key: string): Error {
  return new Error(`The Redis key ${JSON.stringify(key)} holds the wrong type of value`);
}

/** Turns a wrong type into a value, so that it fails only the commands that read that key. */
export function catchWrongType(key: string) {
  return (error: Error): Error => {
    if (error.message.startsWith('WRONGTYPE')) return wrongType(key);
    throw error;
  };
}

/** What keeps every Redis call short. Keys have their own bound because WATCH is quadratic in them. */
const READ_BOUND = { cells: 10_000, keys: 3_000 };
const WRITE_BOUND = { cells: 8_000, keys: 2_000, bytes: 1024 * 1024 };

/** What the overlays of one draft share: the log by which changes are undone, and the counts that bound a commit. */
export class Workspace {
  readonly overlays: Overlay[] = [];
  readonly cells: Cells;
  /** Whether any overlay has something to load. */
  loading = false;
  /** What the next load will read. */
  cellsRead = 0;
  keysRead = 0;
  cellsWritten = 0;
  keysWritten = 0;
  bytesWritten = 0;
  /** Rises each time that the steps are asked to announce their reads. */
  peekRound = 0;
  /** Rises with each savepoint. A value that is changed again in the same epoch need not be logged again. */
  epoch = 0;
  /** Three entries a change, since an object for each would be garbage on the hot path. */
  private readonly changes: unknown[] = [];
  private logged = 0;

  constructor(previous?: Workspace) {
    this.cells = new Cells(previous?.cells);
  }

  get hasReadEnough(): boolean {
    return this.cellsRead >= READ_BOUND.cells || this.keysRead >= READ_BOUND.keys;
  }

  get isFull(): boolean {
    const { cellsWritten, keysWritten, bytesWritten } = this;
    return cellsWritten >= WRITE_BOUND.cells || keysWritten >= WRITE_BOUND.keys || bytesWritten >= WRITE_BOUND.bytes;
  }

  get changeCount(): number {
    return this.logged / 3;
  }

  async load(redis: Redis): Promise<void> {
    this.loading = false;
    this.cellsRead = this.keysRead = 0;
    await Promise.all(this.overlays.flatMap((overlay) => overlay.load?.(redis) ?? []));
  }

  log(overlay: Pick<Overlay, 'undo'>, what: unknown, before: unknown): void {
    const { changes } = this;
    changes[this.logged++] = overlay;
    changes[this.logged++] = what;
    changes[this.logged++] = before;
  }

  /** A moment to which `undoTo` can go back. Savepoints nest. */
  savepoint(): number {
    this.epoch++;
    return this.logged;
  }

  /** A savepoint before which nothing will be undone, so that what the log holds can be collected while it is young. */
  firstSavepoint(): number {
    this.logged = 0;
    return this.savepoint();
  }

  /** Takes back the changes since a savepoint, newest first, at a cost that grows only with them. */
  undoTo(savepoint: number): void {
    const { changes } = this;
    this.epoch++;
    for (let i = this.logged - 3; i >= savepoint; i -= 3) {
      (changes[i] as Overlay).undo(changes[i + 1], changes[i + 2]);
    }
    this.logged = savepoint;
  }
}
