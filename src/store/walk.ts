import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { awaitedLater } from '../redis/promises.js';
import { type ArchiveState, cellsBetween, keyInCell, readArchiveState } from './archive/state.js';
import { sortable } from './ids.js';
import { journal, type JournalPage } from './journal.js';
import { DELETED, type Stored, type TableLayout } from './layout.js';
import { readCells, readRange } from './read.js';

const PAGE_BYTES = 512 * 1024;
const FIRST_COUNT = 8;
const MOST_SCANNED = 1_000;

/** Values range from a few bytes to a thousand codes, so each page is sized by the one before it. */
function nextCount(count: number, values: readonly string[]): number {
  const bytes = values.reduce((sum, value) => sum + value.length, 1);
  return Math.max(1, Math.min(Math.floor((count * PAGE_BYTES) / bytes), count * 4, MOST_SCANNED));
}

export type ScanReply = [cursor: string, elements: string[], ...more: unknown[]];

/** Has Redis read each page while the caller works on the last. */
export async function* readAhead<Page>(pages: AsyncIterator<Page>): AsyncGenerator<Page> {
  for (let next = pages.next(); ;) {
    const page = await next;
    if (page.done) return;
    next = awaitedLater(pages.next());
    // A command is written only once this turn of the event loop ends.
    await nextTurn();
    yield page.value;
  }
}

/** Runs a command of the SCAN family to its end. */
export function scanPages<Reply extends ScanReply>(
  read: (cursor: string, count: number) => Promise<Reply>,
  from = '0',
): AsyncGenerator<Reply> {
  async function* pages() {
    let [cursor, count] = [from, FIRST_COUNT];
    do {
      const page = await read(cursor, count);
      [cursor, count] = [page[0], nextCount(count, page[1])];
      yield page;
    } while (cursor !== '0');
  }
  return readAhead(pages());
}

export function pairsIn(flat: readonly string[]): [field: string, value: string][] {
  const pairs: [string, string][] = [];
  for (let i = 0; i < flat.length; i += 2) pairs.push([flat[i]!, flat[i + 1]!]);
  return pairs;
}

/** The keys and texts that Redis has in a table, even those that are `DELETED`. A scan may give one twice. */
export async function* storedPages(redis: Redis, keys: Keys, table: TableLayout) {
  const key = table.key(keys);
  for await (const [, flat] of scanPages((cursor, count) => redis.hscan(key, cursor, 'COUNT', count)))
    yield pairsIn(flat);
}

/** The same for what the archive has of a table or an index, in the order of their keys. */
export function archivedPages(redis: Redis, state: ArchiveState, stored: Stored) {
  async function* pages() {
    for (let from = '['; ;) {
      const [cells] = await readCells(redis, state, [cellsBetween(stored, [from, '+'], 2 * MOST_SCANNED)], PAGE_BYTES);
      const page = cells!.map(([key, value]): [string, string] => [keyInCell(stored, key), value]);
      if (page.length === 0) return;
      from = `(${page.at(-1)![0]}`;
      yield page;
    }
  }
  return readAhead(pages());
}

/** A Set holds at most 2^24 values. */
export class KeySet {
  private readonly parts = [new Set<string>()];

  has(key: string): boolean {
    return this.parts.some((part) => part.has(key));
  }

  add(key: string): void {
    if (this.parts[0]!.add(key).size === 2 ** 23) this.parts.unshift(new Set());
  }
}

/**
 * The keys and texts of a table's rows: those in Redis, and then those that only the archive has. Each is as it was at
 * some time during the walk. To tell which are which, it remembers the keys of the first kind.
 */
export async function* tablePages(redis: Redis, keys: Keys, table: TableLayout, { onlyRedis = false } = {}) {
  const readState = async () => (table.isArchived && !onlyRedis ? readArchiveState(redis, keys) : undefined);
  const seen = (await readState()) && new KeySet();
  for await (const page of storedPages(redis, keys, table)) {
    const unseen = seen ? page.filter(([key]) => !seen.has(key)) : page;
    if (seen) for (const [key] of unseen) seen.add(key);
    yield table.isArchived ? unseen.filter(([, text]) => text !== DELETED) : unseen;
  }
  const state = await readState();
  if (state && !seen) throw new Error('The shop got its archive meanwhile, so run this again');
  for await (const page of state ? archivedPages(redis, state, table) : [])
    yield page.filter(([key]) => !seen!.has(key));
}

/** Throws if a scan goes on over another connection. Its cursor means nothing after a restart or a failover. */
export function onOneConnection(ifLost: string): (redis: Redis) => Redis {
  let first: Redis | undefined;
  return (redis) => {
    if ((first ??= redis) !== redis) throw new Error(ifLost);
    return redis;
  };
}

/** The journal from the first page that goes past event `after`, to the one that ends with `last`. */
export function journalPages(redis: Redis, keys: Keys, last: number, after = 0): AsyncGenerator<JournalPage[]> {
  async function* pages() {
    for (let from = after; from < last;) {
      const bounds = [`(\t${sortable(from)}`, `[\t${sortable(last)}`] as const;
      const { rows } = await readRange(redis, keys, journal.indexes.inOrder, { bounds, count: 512, bytes: PAGE_BYTES });
      if (rows.length === 0) return;
      from = Number(rows.at(-1)!.last);
      yield rows;
    }
  }
  return readAhead(pages());
}

/** Cuts a list wherever two neighbours do not belong together. */
export function runsOf<T>(list: readonly T[], areTogether: (one: T, other: T) => boolean): T[][] {
  const runs: T[][] = [];
  list.forEach((one, i) => (i > 0 && areTogether(list[i - 1]!, one) ? runs.at(-1)!.push(one) : runs.push([one])));
  return runs;
}

export function* partsOf<T>(all: Iterable<T>, size = 250): Generator<T[]> {
  const list = [...all];
  for (let from = 0; from < list.length; from += size) yield list.slice(from, from + size);
}
