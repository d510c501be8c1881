import type { z } from 'zod';
import type { Invariant } from '../contract/invariants.js';
import type { Cache } from './cache.js';
import { deadlineEntries, deadlines, type Due } from './deadlines.js';
import type { Entries } from './entries.js';
import { type IndexLayout, type Notice, type Prefetch, type PublicKey, stored, type TableLayout } from './layout.js';
import { type Packer, packerOf } from './packer.js';
import type { Rows } from './rows.js';
import { asText } from './writer.js';

type TextField<Row> = { [Name in keyof Row]-?: Row[Name] extends string ? Name : never }[keyof Row] & string;

/** An entry is its group, its `order` if it has one, and the row's key. */
export interface IndexSpec<Row> {
  /** A field, or a function that may give several groups. */
  group: TextField<Row> | ((row: Row) => string | readonly string[]);
  /** What sorts the row's `i`th group, as text without a tab. */
  order?(row: Row, i: number): string;
  /** Whether the row is in the index. By default each is. */
  when?(row: Row): unknown;
  /** True only if two versions of a row have the same entries. It saves building those that have an `order`. */
  isAlike?(this: void, before: Row, after: Row): boolean;
  invariant?: Invariant;
}

/** How archiving, pruning and erasure treat a table's rows. */
export interface Retention<Row> {
  /** When the row last changed, if nothing is due to happen to it. It may be archived or pruned from then on. */
  settledAt?(this: void, row: Row): number | undefined;
  /** For a page, which is only ever found through an index: the number of the event with which it is archived. */
  closedAt?(this: void, row: Row): number;
  /** A row is either archived or deleted by a worker, and never both. So the archive need not learn of a deletion. */
  agesOut?: true;
  /** What is remembered of it among the pruned ids, so that its id stays taken. */
  prunedId?(row: Row): string | undefined;
  /** The fields that an erasure empties, and the users to whom they belong, unless the row's key is its user. */
  personal?: { fields: (keyof Row & string)[]; usersOf?(row: Row): string[] };
}

export interface TableSpec<
  Schema extends z.ZodObject,
  IndexName extends string,
  Row = Readonly<z.output<Schema>>,
> extends Retention<Row> {
  /** Rows are stored by the position of their fields, so a later field goes at the end, and is optional. */
  row: Schema;
  key: TextField<Row>[];
  /** What messages call one row, and the name under which the audit reports its indexes. */
  noun: string;
  invariant?: Invariant;
  /** The last id of its key is a secret, which no message may show. */
  secret?: true;
  indexes?: Record<IndexName, IndexSpec<Row>>;
  /** By the name of the key. */
  publicKeys?: Record<string, Pick<PublicKey<Row>, 'type' | 'cellsOf' | 'isAlike'>>;
  due?(row: Row): Due | undefined;
  /** Names the rows that are usually read with this one, so that they load with it. */
  refers?(row: Row, prefetch: Prefetch): void;
  /** The `notice` event that the engine emits for a row's net change, once that is committed. */
  notice?(before: Row | undefined, after: Row): Notice | undefined;
  /** A row can be hundreds of kilobytes, so loads are bounded in bytes. */
  large?: true;
  /** Its rows, or some of them, are seldom read twice. The cache does not keep those, nor any that have settled. */
  transient?: true | ((row: Row) => boolean);
  /** For a row that JSON would not suit. */
  codec?: { write(this: void, row: Row): void; decode(key: string, stored: string): Row };
}

/** Called with a draft, an index gives its entries as that draft has them. */
export interface Index<Row extends object> extends IndexLayout {
  (draft: Cache): Entries;
  readonly table: TableLayout<Row>;
  /** For each id of a row's key, its place among the tab-separated parts of an entry. */
  readonly keyPlaces: number[];
  readonly keyIn: (entry: string) => string;
  entriesOf(row: Row): readonly string[];
}

/** Called with a draft, a table gives its rows as that draft has them. */
export interface Table<Row extends object = object, IndexName extends string = never>
  extends TableLayout<Row>, Retention<Row> {
  (draft: Cache): Rows<Row>;
  readonly indexes: Record<IndexName, Index<Row>>;
}

export type RowOf<T> = T extends TableLayout<infer Row> ? Row : never;

/** Every table and index that has been declared. */
export const tables: Table[] = [];
export const indexes: IndexLayout[] = [deadlines];

const NONE: readonly never[] = [];

/** Gives a function members. `Object.assign` would throw on `name`, which is read-only on a function. */
const callable = <Call extends object, Members extends object>(call: Call, members: Members) =>
  Object.defineProperties(call, Object.getOwnPropertyDescriptors(members)) as Call & Members;

const quote = (id: string) => JSON.stringify(id.slice(0, 300));

function declareIndex<Row extends object>(table: Table<Row>, key: string[], name: string, spec: IndexSpec<Row>) {
  const { group } = spec;
  const rest = key.filter((id) => id !== group) as (keyof Row)[];
  const keyPlaces = key.map((id) => (id === group ? 0 : (spec.order ? 2 : 1) + rest.indexOf(id as keyof Row)));
  function keyIn(entry: string): string {
    if (key.length === 1 && rest.length === 1) return entry.slice(entry.lastIndexOf('\t') + 1);
    const parts = entry.split('\t');
    return keyPlaces.map((place) => parts[place]).join('\t');
  }
  const index: Index<Row> = callable((draft: Cache) => draft.entriesOf(index), {
    ...stored(`index:${table.name}.${name}`, 'zset', spec.invariant ?? table.invariant),
    slot: indexes.length,
    sources: [table],
    table,
    keyPlaces,
    keyIn,
    entriesOf,
    rowOf: (entry: string): [TableLayout, string] => [table, keyIn(entry)],
  });
  function entriesOf(row: Row): readonly string[] {
    if (spec.when && !spec.when(row)) return NONE;
    let ids = '';
    for (const id of rest) ids += `\t${row[id] as string}`;
    const entryIn = (one: string, i = 0) => (spec.order ? `${one}\t${spec.order(row, i)}` : one) + ids;
    const groups = typeof group === 'function' ? group(row) : (row[group] as string);
    return typeof groups === 'string' ? [entryIn(groups)] : groups.map(entryIn);
  }
  function isAlike(before: Row, after: Row): boolean {
    if (spec.when && !(spec.when(before) && spec.when(after))) return !spec.when(before) && !spec.when(after);
    const isInSame = typeof group === 'function' ? group(before) === group(after) : before[group] === after[group];
    return isInSame && spec.order === undefined;
  }
  indexes.push(index);
  table.feeds.push({ index, entriesOf, isAlike: spec.isAlike ?? isAlike });
  return index;
}

/** Declares a table. Its encoding, the upkeep of its indexes and its audit follow from this alone. */
export function table<Schema extends z.ZodObject, IndexName extends string = never>(
  name: string,
  spec: TableSpec<Schema, IndexName>,
) {
  type Row = Readonly<z.output<Schema>>;
  const { key, noun, settledAt, transient, invariant = 'storage' } = spec;
  const [first, second] = key as string[] as [keyof Row, (keyof Row)?];
  const packer = packerOf(spec.row, key) as unknown as Packer<Row>;
  const codec = spec.codec ?? {
    write: packer.write,
    decode: (id: string, text: string) => packer.decode(text, second ? id.split('\t') : [id]),
  };
  function describe(id: string): string {
    const shown = spec.secret ? id.split('\t', key.length).slice(0, -1) : id.split('\t');
    return [noun, shown.map(quote).join(', ')].join(' ').trim();
  }
  const isSpent = (row?: Row) => !row || transient === true || transient?.(row) || settledAt?.(row) !== undefined;

  const declared: Table<Row, IndexName> = callable((draft: Cache) => draft.rowsOf(declared), {
    ...spec,
    ...stored(`table:${name}`, 'hash', invariant),
    slot: tables.length,
    name,
    isSecret: spec.secret ?? false,
    isLarge: spec.large ?? false,
    isArchived: Boolean(settledAt ?? spec.closedAt),
    isSpent: (transient ?? settledAt) && isSpent,
    feeds: [],
    indexes: {} as Record<IndexName, Index<Row>>,
    publicKeys: Object.entries(spec.publicKeys ?? {}).map(([keyName, it]) => ({
      ...it,
      ...stored(keyName, it.type, invariant),
    })),
    keyOf: (row: Row) => (second ? `${row[first] as string}\t${row[second] as string}` : (row[first] as string)),
    idOf: (row: Row) => row[first] as string,
    subIdOf: (row: Row) => second && (row[second] as string),
    describe,
    copy: packer.copy,
    write: codec.write,
    encode: asText(codec.write),
    decode(id: string, text: string): Row {
      try {
        return codec.decode(id, text);
      } catch (cause) {
        throw new Error(`${describe(id)} is damaged`, { cause });
      }
    },
  });
  for (const [indexName, index] of Object.entries<IndexSpec<Row>>(spec.indexes ?? {})) {
    declared.indexes[indexName as IndexName] = declareIndex(declared, key, indexName, index);
  }
  if (spec.due) {
    const entriesOf = (row: Row, due = spec.due!(row)) =>
      due ? deadlineEntries(name, declared.keyOf(row), due) : NONE;
    deadlines.sources.push(declared);
    function isAlike(before: Row, after: Row): boolean {
      const [was, is] = [spec.due!(before), spec.due!(after)];
      return was?.atMs === is?.atMs && was?.scopes === is?.scopes;
    }
    declared.feeds.push({ index: deadlines, entriesOf, isAlike });
  }
  tables.push(declared as unknown as Table);
  return declared;
}
