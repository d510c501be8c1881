import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { findStanding } from '../engine/kept-rejections.js';
import { cellKey } from '../store/archive/state.js';
import { journal } from '../store/journal.js';
import { DELETED, type IndexLayout, type TableLayout } from '../store/layout.js';
import { rangeOf, type RangeReply, readAtOnce } from '../store/read.js';
import { lenient } from '../store/tidy.js';
import { pairsIn, scanPages } from '../store/walk.js';
import { rejections, type StoredRejection } from '../tables/rejections.js';

/* Finding what is to move. Whatever is damaged stays in Redis, where the audit reports it. */

/** A busy worker reads one page for each turn of its event loop, so pages of the usual count would fall behind. */
const SCAN_FACTOR = 4;
const BATCH = { rows: 4_000, bytes: 2 * 1024 * 1024 };
/** PostgreSQL cannot index a much longer key, so a row that has one stays in Redis. */
const MOST_KEY_BYTES = 2_000;

export interface Cutoff {
  /** What settled before this moves, and so do the pages up to this event. */
  beforeMs: number;
  eventsTo: number;
  /** Lowered to when the oldest thing settled that stays. */
  oldestMs: number;
}

export type Entry = readonly [index: IndexLayout, entry: string];

/** A row as Redis had it, with its index entries. The decoded row is not kept, as it would outlive the young heap. */
export interface DueRow {
  key: string;
  /** It may be `DELETED`. */
  text: string;
  entries: readonly Entry[];
}

/** How many rows one read went over, and those of them that are to move. */
export interface Page {
  scanned: number;
  due: DueRow[];
}

/** The row is undefined if it was deleted. */
interface Decoded<Row = object> {
  key: string;
  text: string;
  row: Row | undefined;
}

export function entriesOf(table: TableLayout, row: object | undefined): Entry[] {
  const entries: Entry[] = [];
  if (!row) return entries;
  for (const feed of table.feeds) for (const entry of feed.entriesOf(row)) entries.push([feed.index, entry]);
  return entries;
}

const fitsInKey = ([index, entry]: Entry) =>
  entry.length < MOST_KEY_BYTES / 4 || Buffer.byteLength(cellKey(index, entry)) <= MOST_KEY_BYTES;

function pageOf(table: TableLayout, scanned: number, due: Decoded[]): Page {
  const rows = due.map(({ key, text, row }) => ({ key, text, entries: entriesOf(table, row) }));
  return { scanned, due: rows.filter(({ entries }) => entries.every(fitsInKey)) };
}

function decoded(table: TableLayout, page: (readonly [key: string, text: string])[]): Decoded[] {
  const stored = lenient(table);
  return page
    .map(([key, text]) => ({ key, text, row: text === DELETED ? undefined : stored.decode(key, text) }))
    .filter(({ row }) => !(row instanceof Error));
}

function isOld(cutoff: Cutoff, atMs = Infinity): boolean {
  if (atMs >= cutoff.beforeMs) cutoff.oldestMs = Math.min(cutoff.oldestMs, atMs);
  return atMs < cutoff.beforeMs;
}

/** The journal leaves from its start, so Redis has the recent events without a gap. */
async function* dueEvents(redis: Redis, keys: Keys, cutoff: Cutoff): AsyncGenerator<Page, void> {
  const { inOrder } = journal.indexes;
  for (let from = '-'; ;) {
    const range = rangeOf(keys, inOrder, { bounds: [from, '+'], count: 512 });
    const [[entries, values]] = await readAtOnce<[RangeReply]>(redis, range);
    if (values.length === 0) return;
    const stored = values.flatMap((text, i) => (text ? [[inOrder.keyIn(entries[i]!), text] as const] : []));
    const pages = decoded(journal, stored) as Decoded<{ atMs: number }>[];
    const staying = pages.findIndex(({ key, row }) => Number(key) > cutoff.eventsTo && !isOld(cutoff, row!.atMs));
    yield pageOf(journal, values.length, staying < 0 ? pages : pages.slice(0, staying));
    if (staying >= 0) return;
    from = `(${entries[values.length - 1]!}`;
  }
}

/** Only a rejection about an order or an offer is kept for good. The others age out. */
async function lastingRejections(redis: Redis, keys: Keys, old: Decoded[]): Promise<Decoded[]> {
  const rows = old.map(({ row }) => row as StoredRejection);
  const standing = await findStanding(redis, keys, rows);
  return old.filter(({ key }) => standing.has(key));
}

export async function* dueRows(redis: Redis, keys: Keys, table: TableLayout, cutoff: Cutoff): AsyncGenerator<Page> {
  if (table === journal) return yield* dueEvents(redis, keys, cutoff);
  const { settledAt, closedAt } = table;
  const isDue = ({ row }: Decoded) =>
    !row || (closedAt ? closedAt(row) <= cutoff.eventsTo : isOld(cutoff, settledAt!(row)));
  const scan = (cursor: string, count: number) => redis.hscan(table.key(keys), cursor, 'COUNT', count * SCAN_FACTOR);
  for await (const [, flat] of scanPages(scan)) {
    const due = decoded(table, pairsIn(flat)).filter(isDue);
    yield pageOf(table, flat.length / 2, table === rejections ? await lastingRejections(redis, keys, due) : due);
  }
}

/**
 * Gathers pages into what makes a move. A scan may give a row twice, and the later one counts. `scaleNow` says how many
 * times the usual size a move should have.
 */
export async function* inBatches(pages: AsyncIterable<Page>, scaleNow = () => 1): AsyncGenerator<DueRow[]> {
  let [batch, bytes] = [new Map<string, DueRow>(), 0];
  for await (const page of pages) {
    const scale = scaleNow();
    for (const row of page.due) {
      batch.set(row.key, row);
      bytes += row.text.length;
      if (batch.size < scale * BATCH.rows && bytes < scale * BATCH.bytes) continue;
      yield [...batch.values()];
      [batch, bytes] = [new Map<string, DueRow>(), 0];
    }
  }
  if (batch.size > 0) yield [...batch.values()];
}
