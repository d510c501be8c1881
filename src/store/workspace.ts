import type { Encoded } from './bulk.js';
import type { IndexLayout, TableLayout } from './layout.js';

/** One Redis command, run once for each key. The arguments are shared out evenly among the keys. */
export interface Write<Args = string[] | Encoded> {
  command: 'HSET' | 'HDEL' | 'SADD' | 'SREM' | 'ZADD' | 'ZREM' | 'SET' | 'XDEL' | 'RENAME' | 'UNLINK';
  keys: string[];
  /** They can be `Encoded` only if there is one key. */
  args: Args;
}

/** Lua's `unpack` fails at about 8,000 values. Even, so that pairs stay together. */
export const ARGS_PER_CALL = 2_000;

export function writeToKey(writes: Write[], command: Write['command'], key: string, args: string[]): void {
  for (let from = 0; from < args.length; from += ARGS_PER_CALL) {
    writes.push({ command, keys: [key], args: args.slice(from, from + ARGS_PER_CALL) });
  }
}

/** Ends a step that cannot go on without a row. One instance, since building a stack trace is slow. */
export const NOT_LOADED = new Error('Not loaded yet');

/** What has been asked for, and is not there yet. */
export const PENDING = Symbol('pending');

/** What a cache needs of a shop's archive. */
export interface Archived {
  /** Also while that is not known yet. */
  readonly isOn: boolean;
  /** For a row that Redis lacks. It is null if the archive does too. */
  textOf(table: TableLayout, key: string): string | null | typeof PENDING;
  /** Set once PostgreSQL has been asked for a row. */
  arrivalOf(table: TableLayout, key: string): Promise<boolean> | undefined;
  /** Completes the front of a group. */
  front(index: IndexLayout, group: string, count: number, after: string | undefined, inRedis: string[]): string[];
}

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

/**
 * The one bound on a commit, which keeps the worker and Redis free for other callers. Work is counted in bytes that
 * are loaded, written or answered, and stays counted when a step is undone. This much takes 30 to 60 ms.
 */
export const MOST_WORK = 8 * 1024 * 1024;
/** One load leaves most of it for deciding. */
export const WORK_OF_LOAD = MOST_WORK / 4;

/** How many bytes other work counts as. */
export const WORK = {
  /** Looking a row up. */
  look: 16,
  /** Loading or changing a row. */
  row: 128,
  /** Writing a public key. WATCH takes quadratic time in their number. */
  key: 1_024,
  /** A round trip to Redis. */
  trip: MOST_WORK / 64,
  byteOfResult: 4,
  /** Going over a line of an order. */
  line: 512,
  /** Copying one of a row's counts. */
  count: 64,
};

/** Takes back one change, given what it passed to `Workspace.log`. */
export interface Undoable {
  undo(what: unknown, before: unknown): void;
}

export interface MissedRow {
  rows: { readonly key: string; prefetch(id: string, subId?: string): unknown };
  id: string;
  subId: string | undefined;
}

/** What all tables and indexes share while a commit is decided: the undo log, the count of work, and the misses. */
export class Workspace {
  /** How many of its commits have begun, have been decided, and are known to be in Redis. */
  readonly commits = { begun: 0, collected: 0, confirmed: 0 };
  work = 0;
  /**
   * Whether the present step has read something that is not loaded. That reads as absent, so the step runs on and
   * names more of what it needs. Whatever it then does or throws is thrown away, and it is run again.
   */
  missed = false;
  /** Set if what it missed first was on its way from the archive already. */
  awaited: Promise<boolean> | undefined;
  readonly missedRows: MissedRow[] = [];
  /** Whether anything waits to be loaded. */
  hasRequests = false;
  /** Rises with each savepoint. A row that is changed again in the same epoch need not be logged again. */
  epoch = 0;
  private workAtLoad = 0;
  private workAtMiss = 0;
  /** Three entries a change, since an object for each would be garbage on the hot path. */
  private readonly changes: unknown[] = [];
  private logged = 0;

  get isFull(): boolean {
    return this.work >= MOST_WORK;
  }

  /** Whether enough has been asked for since the last load. */
  get hasAskedEnough(): boolean {
    return this.work - this.workAtLoad >= WORK_OF_LOAD;
  }

  loaded(): void {
    this.workAtLoad = this.work;
  }

  miss(awaited?: Promise<boolean>): void {
    if (!this.missed) [this.workAtMiss, this.awaited] = [this.work, awaited];
    this.missed = true;
    // A loop that waits for a row which it cannot see would never end.
    if (this.work - this.workAtMiss > MOST_WORK) throw NOT_LOADED;
  }

  /**
   * Runs one of several parts of a step. If it misses, the others still run, and ask for their rows on the same trip.
   */
  runOn<T>(part: () => T): T | undefined {
    try {
      return part();
    } catch (error) {
      if (!this.missed) throw error;
      return undefined;
    }
  }

  log(target: Undoable, what: unknown, before: unknown): void {
    const { changes } = this;
    this.work += WORK.row;
    changes[this.logged++] = target;
    changes[this.logged++] = what;
    changes[this.logged++] = before;
  }

  /** A moment to which `undoTo` can go back. Savepoints nest. */
  savepoint(): number {
    this.epoch++;
    return this.logged;
  }

  /** Nothing before this will be undone, so the log is used again from its start. */
  keepChanges(): void {
    this.logged = 0;
  }

  /** Takes back the changes since a savepoint, newest first, at a cost that grows only with them. */
  undoTo(savepoint: number): void {
    const { changes } = this;
    this.epoch++;
    for (let i = this.logged - 3; i >= savepoint; i -= 3) {
      (changes[i] as Undoable).undo(changes[i + 1], changes[i + 2]);
    }
    this.logged = savepoint;
  }
}
