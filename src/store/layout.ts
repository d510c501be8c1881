import type { Invariant } from '../contract/invariants.js';
import type { Keys } from '../contract/names.js';
import type { Mutable } from './packer.js';

/* What the cache, the reads and the operator's tools need to know of a table. `table()` works it out. */

/** Stands in Redis for a row that was deleted, until the archive knows. */
export const DELETED = '';

/** What an engine tells its listeners of a commit. */
export type Notice = string | object;

/** A Redis key of a shop. */
export interface Stored {
  /** What follows the shop's prefix. One that ends in a colon begins the name of a key for each id. */
  readonly keyName: string;
  readonly type: 'hash' | 'set' | 'zset';
  /** The name under which the audit reports a fault in it. */
  readonly invariant: Invariant;
  key(keys: Keys): string;
}

/** A sorted set, ordered by its entries. Each begins with its group and a tab, and names a row. */
export interface IndexLayout extends Stored {
  readonly slot: number;
  /** The tables whose rows have entries in it. */
  readonly sources: TableLayout[];
  rowOf(entry: string): [table: TableLayout, key: string];
}

/** In the key for `id`: a field and its value, a member and its score, or a member of a set. */
export type PublicCell = [id: string, member: string, value: string | number];

/** A key that other services read. It follows from the rows, and no rule reads it. */
export interface PublicKey<Row> extends Stored {
  cellsOf(row: Row): readonly PublicCell[];
  /** True only if two versions of a row have the same cells. It saves building them. */
  isAlike?(before: Row, after: Row): boolean;
}

/** Asks for a row that will probably be read, so that it loads along with others. */
export type Prefetch = (table: TableLayout, id: string, subId?: string) => void;

/** The entries that a table's rows have in one index. */
export interface Feed<Row> {
  index: IndexLayout;
  entriesOf(row: Row): readonly string[];
  /** True only if two versions of a row have the same entries. It saves building them. */
  isAlike(before: Row, after: Row): boolean;
}

/** A hash of rows by their keys. The ids of a key are joined with tabs. */
export interface TableLayout<Row extends object = object> extends Stored {
  readonly slot: number;
  readonly name: string;
  /** What messages call one row. */
  readonly noun: string;
  readonly isSecret: boolean;
  readonly isLarge: boolean;
  /** Whether its rows move to a shop's archive, which follows from declaring one of the next two. */
  readonly isArchived: boolean;
  settledAt?(this: void, row: Row): number | undefined;
  closedAt?(this: void, row: Row): number;
  agesOut?: true;
  readonly feeds: Feed<Row>[];
  readonly publicKeys: PublicKey<Row>[];
  keyOf(row: Row): string;
  idOf(row: Row): string;
  subIdOf(row: Row): string | undefined;
  /** Names a row in a message, without any secret that its key holds. */
  describe(key: string): string;
  encode(row: Row): string;
  /** Adds that text to what `writer` has. */
  write(row: Row): void;
  /** Throws an error that names the row if it is damaged. */
  decode(key: string, stored: string): Row;
  copy(row: Row): Mutable<Row>;
  /** A row is spent if it will hardly be read again, as a result or a settled order. The cache does not keep those. */
  isSpent?(row: Row | undefined): boolean;
  refers?(row: Row, prefetch: Prefetch): void;
  notice?(before: Row | undefined, after: Row): Notice | undefined;
}

export const stored = (keyName: string, type: Stored['type'], invariant: Invariant): Stored => ({
  keyName,
  type,
  invariant,
  key: (keys) => keys.prefix + keyName,
});
