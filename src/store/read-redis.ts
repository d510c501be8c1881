import type { Redis } from 'ioredis';
import { limits } from '../contract/limits.js';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';
import { evalInBulk } from './bulk.js';
import { DELETED, type TableLayout } from './layout.js';
import type { Index } from './table.js';

/* Reading tables and indexes outside any commit, as Redis alone has them. */

const AT_ONCE = luaBeside(import.meta.url, 'at-once');
const READ_FIELDS = luaBeside(import.meta.url, 'read-fields');

export type Read = [command: string, key: string | string[], ...args: string[]];

/** Runs reads so that they all see one moment, and returns their replies. */
export async function readAtOnce<Replies extends unknown[]>(redis: Redis, ...reads: Read[]): Promise<Replies> {
  const keys = reads.flatMap(([, key]) => key);
  const args = reads.map(([command, , ...rest]) => JSON.stringify([command, ...rest]));
  return (await redis.eval(AT_ONCE, keys.length, ...keys, ...args)) as Replies;
}

export const rowIn = <Row extends object>(table: TableLayout<Row>, key: string, stored: string | null | undefined) =>
  typeof stored !== 'string' || (stored === DELETED && table.isArchived) ? undefined : table.decode(key, stored);

export const readStoredRow = async <Row extends object>(
  redis: Redis,
  keys: Keys,
  table: TableLayout<Row>,
  key: string,
) => rowIn(table, key, await redis.hget(table.key(keys), key));

/** What Redis has for as many of the first rows as make so many bytes. */
export async function readStoredTexts(
  redis: Redis,
  keys: Keys,
  table: TableLayout,
  ids: readonly string[],
  bytes: number = limits.pageBytes,
) {
  if (ids.length === 0) return [];
  return evalInBulk<(string | null)[]>(redis, READ_FIELDS, [table.key(keys)], [String(bytes)].concat(ids));
}

/** A part of an index, between two bounds of ZRANGE BYLEX. */
export interface Range {
  bounds: readonly [min: string, max: string];
  count: number;
  backwards?: boolean;
  /** How much of the rows to read. By default, a page. */
  bytes?: number;
}

export type RangeReply = [entries: string[], values: (string | null)[]];

export function rangeOf<Row extends object>(keys: Keys, index: Index<Row>, range: Range): Read {
  const { bounds, count, backwards, bytes = limits.pageBytes } = range;
  const ends = backwards ? [bounds[1], bounds[0], 'BYLEX', 'REV'] : [...bounds, 'BYLEX'];
  const args = [String(bytes), JSON.stringify(index.keyPlaces), ...ends, 'LIMIT', '0', String(count)];
  return ['INDEX', [index.key(keys), index.table.key(keys)], ...args];
}

export function rowsInRange<Row extends object>({ table, keyIn }: Index<Row>, [entries, values]: RangeReply): Row[] {
  return values.map((stored, i) => {
    const key = keyIn(entries[i]!);
    if (stored === null) throw new Error(`${table.describe(key)} is missing`);
    return table.decode(key, stored);
  });
}
