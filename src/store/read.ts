import type { Redis } from 'ioredis';
import type { Cell, CellRange } from '../contract/archive.js';
import { limits } from '../contract/limits.js';
import type { Keys } from '../contract/names.js';
import { archiveOf, positionOf } from './archive/source.js';
import {
  type ArchiveState,
  archiveStateIn,
  archiveStateRead,
  cellKey,
  cellsBetween,
  keyInCell,
  onlyCell,
  readArchiveState,
} from './archive/state.js';
import { archivedIds } from './id-sets.js';
import { firstOf, isBefore } from './ids.js';
import { DELETED, type TableLayout } from './layout.js';
import { type Range, rangeOf, type RangeReply, readAtOnce, readStoredTexts, rowIn, rowsInRange } from './read-redis.js';
import type { Index } from './table.js';

/*
 * Reading tables and indexes outside any commit, wherever their rows are. Redis is read first, and has the last word.
 * A row leaves Redis only once the archive has it, so a row that Redis lacks is found by any later read of the archive.
 */

export * from './read-redis.js';

export function readCells(redis: Redis, state: ArchiveState, ranges: CellRange[], bytes: number, backwards = false) {
  return archiveOf(redis).read({ position: positionOf(state), ranges, bytes, backwards });
}

/** Completes what Redis has just given for some rows. It may leave out the last ones, to keep to a page. */
export async function withArchived(
  redis: Redis,
  keys: Keys,
  table: TableLayout,
  ids: readonly string[],
  texts: (string | null)[],
  bytes: number = limits.pageBytes,
): Promise<(string | null)[]> {
  if (!table.isArchived) return texts;
  const all = texts.map((text) => (text === DELETED ? null : text));
  let absent = texts.flatMap((text, i) => (text === null ? i : []));
  if (!table.closedAt) {
    const known = await archivedIds.find(
      redis,
      keys,
      absent.map((i) => ids[i]!),
    );
    absent = absent.filter((i) => known.has(ids[i]!));
  }
  const state = absent.length > 0 && (await readArchiveState(redis, keys));
  if (!state) return all;
  const ranges = absent.map((i) => onlyCell(cellKey(table, ids[i]!)));
  const found = await readCells(redis, state, ranges, bytes);
  found.forEach(([cell], at) => (all[absent[at]!] = cell?.[1] ?? null));
  return all.slice(0, absent[found.length]);
}

/** The stored text of as many of the first rows as make a page. */
export const readTexts = async (redis: Redis, keys: Keys, table: TableLayout, ids: readonly string[]) =>
  withArchived(redis, keys, table, ids, await readStoredTexts(redis, keys, table, ids));

export async function readRow<Row extends object>(redis: Redis, keys: Keys, table: TableLayout<Row>, key: string) {
  const [text] = await withArchived(redis, keys, table, [key], [await redis.hget(table.key(keys), key)]);
  return rowIn(table, key, text);
}

/** Those of some rows that exist, by their keys and in that order. */
export async function readRows<Row extends object>(
  redis: Redis,
  keys: Keys,
  table: TableLayout<Row>,
  ids: Iterable<string>,
): Promise<Map<string, Row>> {
  const found = new Map<string, Row>();
  for (const rest = [...new Set(ids)]; rest.length > 0;) {
    const texts = await readTexts(redis, keys, table, rest.slice(0, 2 * limits.pageItems));
    rest.splice(0, texts.length).forEach((key, i) => texts[i] !== null && found.set(key, table.decode(key, texts[i]!)));
  }
  return found;
}

/** Completes what Redis gave for a range, at the same moment as it gave the archive's state. */
export async function withArchivedRange<Row extends object>(
  redis: Redis,
  keys: Keys,
  state: ArchiveState | undefined,
  index: Index<Row>,
  { bounds, count, backwards = false, bytes = limits.pageBytes }: Range,
  reply: RangeReply,
): Promise<RangeReply> {
  const { table, keyIn } = index;
  const group = cellKey(index, firstOf(bounds[0].slice(1)));
  if (!state || count === 0 || (await archivedIds.find(redis, keys, [group])).size === 0) return reply;

  const precedes = (a: string, b: string) => (backwards ? isBefore(b, a) : isBefore(a, b));
  const inRedis = new Map(reply[0].map((entry, i) => [entry, reply[1][i]]));
  const entryOf = ([key]: Cell) => keyInCell(index, key);
  // An entry is stale if its row has come back to Redis and changed. So there may be too few, until more are asked for.
  for (let asked = count; ; asked *= 4) {
    const [cells] = await readCells(redis, state, [cellsBetween(index, bounds, asked)], bytes, backwards);
    const all = [...new Set([...reply[0], ...cells!.map(entryOf)])].sort((a, b) => (precedes(a, b) ? -1 : 1));
    const isCut = cells!.length === asked;
    const rest = isCut ? all.slice(0, all.indexOf(entryOf(cells!.at(-1)!)) + 1) : all;
    const [entries, values]: RangeReply = [[], []];
    for (let room = bytes; rest.length > 0 && entries.length < count;) {
      if (room <= 0) return [[...entries, ...rest].slice(0, count), values];
      const ids = rest.slice(0, count - entries.length).map(keyIn);
      const stored = await readStoredTexts(redis, keys, table, ids, room);
      for (const [i, text] of (await withArchived(redis, keys, table, ids, stored, room)).entries()) {
        const entry = rest.shift()!;
        const value = inRedis.get(entry) ?? text;
        const isValid = value !== null && index.entriesOf(table.decode(ids[i]!, value)).includes(entry);
        // Without it, Redis's part would look complete. It is damaged or has just changed, and the next read tells
        // which.
        if (!isValid && inRedis.has(entry)) return values.length > 0 ? [[...entries, entry], values] : reply;
        if (!isValid) continue;
        entries.push(entry);
        values.push(value);
        room -= value.length;
      }
    }
    if (entries.length === count || !isCut) return [entries, values];
  }
}

/** The rows of a range, and the last of their entries if the range may go on after them. */
export async function readRange<Row extends object>(redis: Redis, keys: Keys, index: Index<Row>, range: Range) {
  const wider = { ...range, count: range.count + 1 };
  const [inRedis, state = null] = await readAtOnce<[RangeReply, (string | null)?]>(
    redis,
    rangeOf(keys, index, wider),
    ...(index.table.isArchived ? [archiveStateRead(keys)] : []),
  );
  const reply = await withArchivedRange(redis, keys, archiveStateIn(state), index, wider, inRedis);
  const [entries, values] = [reply[0], reply[1].slice(0, range.count)];
  const endsAt = entries.length > values.length ? entries[values.length - 1] : undefined;
  return { rows: rowsInRange(index, [entries, values]), endsAt };
}
