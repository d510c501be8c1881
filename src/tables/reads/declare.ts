import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import type { Lists, Page, PageOf, Query, ReadName, View } from '../../contract/reads.js';
import { lexRange, pair } from '../../store/ids.js';
import type { TableLayout } from '../../store/layout.js';
import { badCursor, readCursor, writeCursor } from '../../store/paging.js';
import { readRange, readRow } from '../../store/read.js';
import type { Index } from '../../store/table.js';

type Answer<R extends ReadName> = R extends keyof Lists
  ? (redis: Redis, keys: Keys, query: Query<R>) => Promise<PageOf<R>>
  : (redis: Redis, keys: Keys, id: string, options: Query<R>) => Promise<View<R> | null>;

export type Reads<R extends ReadName> = { [Name in R]: Answer<Name> };

/** Declares the functions that answer some reads. Each takes a few short Redis calls, outside any commit. */
export const reads = <R extends ReadName>(some: Reads<R>) => some;

/** Answers a look-up with one row. */
export const rowAs =
  <Row extends object, Shown>(table: TableLayout<Row>, view: (row: Row) => Shown) =>
  async (redis: Redis, keys: Keys, id: string) => {
    const row = await readRow(redis, keys, table, id);
    return row ? view(row) : null;
  };

/** The entry that a cursor of a `short` list names. One that 0.2.0 gave out does not say whose list it is from. */
function entryIn(position: string, group: string): string {
  const [part = '', ...rest] = position.split('\t');
  if (!part) throw badCursor();
  return pair(rest.length === 1 ? rest[0]! : group, part);
}

/**
 * Answers a list with one group of an index, which the query's field `by` names. `kind` tells its cursors from those of
 * other lists. A cursor holds the page's last entry. A `short` one holds only the entry's second part and its group, so
 * that part must be unique within the group.
 */
export const groupAs =
  <Row extends object, Shown, Group extends string = never>(
    kind: string,
    index: Index<Row>,
    view: (row: Row) => Shown,
    { by, backwards = false, short = false }: { by?: Group; backwards?: boolean; short?: boolean } = {},
  ) =>
  async (
    redis: Redis,
    keys: Keys,
    query: NoInfer<Pick<Query<'assets'>, 'cursor' | 'limit'> & Record<Group, string>>,
  ) => {
    const group = by === undefined ? '' : query[by];
    const position = readCursor(kind, query.cursor);
    const last = short && position !== undefined ? entryIn(position, group) : position;
    if (last !== undefined && !last.startsWith(`${group}\t`)) throw badCursor();
    const [min, max] = lexRange(group, backwards ? undefined : last);
    const bounds = [min, backwards && last !== undefined ? `(${last}` : max] as const;
    const { rows, endsAt } = await readRange(redis, keys, index, { bounds, count: query.limit, backwards });
    const next = short && endsAt ? pair(endsAt.split('\t')[1]!, group) : endsAt;
    return { items: rows.map((row) => view(row)), cursor: next === undefined ? null : writeCursor(kind, next) };
  };

/**
 * A page of the rows whose ids begin with a prefix, from an index that has one group and no order. `readSome` shows as
 * many of the first ids as make a page.
 */
export async function pageByPrefix<Row extends object, Shown>(
  redis: Redis,
  keys: Keys,
  kind: string,
  index: Index<Row>,
  { prefix = '', cursor, limit }: Query<'sales'>,
  readSome: (redis: Redis, keys: Keys, ids: string[]) => Promise<Shown[]>,
): Promise<Page<Shown>> {
  const after = readCursor(kind, cursor);
  const from = after?.startsWith(prefix) ? `(\t${after}` : `[\t${prefix}`;
  // No UTF-8 has this byte.
  const to = Buffer.concat([Buffer.from(`(\t${prefix}`), Buffer.of(0xff)]);
  const ids = (await redis.zrangebylex(index.key(keys), from, to, 'LIMIT', 0, limit + 1)).map(index.keyIn);
  const items = await readSome(redis, keys, ids.slice(0, limit));
  const hasMore = items.length > 0 && items.length < ids.length;
  return { items, cursor: hasMore ? writeCursor(kind, ids[items.length - 1]!) : null };
}
