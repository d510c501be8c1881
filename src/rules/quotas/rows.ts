import type { Draft } from '../../store/draft.js';
import { pair } from '../../store/ids.js';
import { WORK } from '../../store/workspace.js';
import {
  FREE,
  NOT_FREE,
  type Quota,
  quotas,
  rowsWithRun,
  type Seat,
  seatNames,
  type SeatRow,
  seatRows,
  seats,
} from '../../tables/quotas.js';
import { recounted } from '../changes.js';

/* Seats side by side. A run is some free seats that are neighbours in a row. */

const { byRun } = seatRows.indexes;

/** Stores which seats of a row are free, and keeps the quota's counts of longest runs in step. */
function setFree(draft: Draft, before: SeatRow, free: string): void {
  const longest = Math.max(...free.split(NOT_FREE).map(({ length }) => length));
  draft.work += 2 * free.length;
  seatRows(draft).set({ ...before, free, longest });
  if (longest === before.longest) return;
  const quota = quotas(draft).edit(before.quotaId);
  if (before.longest > 1) quota.runs = recounted(draft, quota.runs, before.longest, -1);
  if (longest > 1) quota.runs = recounted(draft, quota.runs, longest, 1);
}

/** Adds free seats at the end of a row, which may be new. */
export function extendRow(draft: Draft, { quotaId, seatsAdded }: Quota, row: string, added: readonly string[]): void {
  const before = seatRows(draft).get(quotaId, row) ?? { quotaId, row, position: seatsAdded, free: '', longest: 0 };
  seatNames(draft).set({ quotaId, row, seats: [...(seatNames(draft).get(quotaId, row)?.seats ?? []), ...added] });
  setFree(draft, before, before.free + FREE.repeat(added.length));
}

/** Tells the rows of some seats of one quota whether those are now free. */
export function markInRows(draft: Draft, found: readonly Seat[], isFree: boolean): void {
  let places: Map<string, number[]> | undefined;
  for (const { quotaId, row, place, state } of found) {
    if (row === undefined || (state === 'free') === isFree) continue;
    seatRows(draft).prefetch(quotaId, row);
    places ??= new Map<string, number[]>();
    if (!places.get(row)?.push(place!)) places.set(row, [place!]);
  }
  for (const [row, changed] of places ?? []) {
    const before = seatRows(draft).require(found[0]!.quotaId, row);
    const free = before.free.split('');
    for (const place of changed) free[place] = isFree ? FREE : NOT_FREE;
    setFree(draft, before, free.join(''));
  }
}

/** Leaves a gap in their rows for some seats of one quota that are being removed. */
export function leaveGaps(draft: Draft, found: readonly Seat[]): void {
  markInRows(draft, found, false);
  const removed = new Set(found.map(({ seat }) => seat));
  for (const row of new Set(found.flatMap(({ row }) => row ?? []))) {
    const names = seatNames(draft).get(found[0]!.quotaId, row);
    if (names) seatNames(draft).update(names, { seats: names.seats.map((seat) => (removed.has(seat) ? '' : seat)) });
  }
}

export function areTogether(draft: Draft, quotaId: string, names: readonly string[]): boolean {
  const found = names.map((seat) => seats(draft).require(quotaId, seat)).sort((a, b) => a.position - b.position);
  const { row, place } = found[0]!;
  return row !== undefined && found.every((seat, i) => seat.row === row && seat.place === place! + i);
}

interface Run {
  row: SeatRow;
  from: number;
}

/** A run of `count` free seats that includes one of the named ones, as near its start as possible. */
function runAround(draft: Draft, quotaId: string, count: number, names: readonly string[]): Run | undefined {
  const found = names.map((seat) => seats(draft).require(quotaId, seat)).sort((a, b) => a.position - b.position);
  for (const { row: name, place } of found) {
    const row = name === undefined ? undefined : seatRows(draft).require(quotaId, name);
    if (!row || row.longest < count) continue;
    draft.work += row.free.length;
    const from = Math.min(place!, (row.free + NOT_FREE).indexOf(NOT_FREE, place) - count);
    if (from > row.free.lastIndexOf(NOT_FREE, place)) return { row, from };
  }
  return undefined;
}

/** The names of the first rows that have a run of so many seats. */
function firstRows(draft: Draft, quotaId: string, count: number, most: number): string[] {
  const lengths = Object.keys(quotas(draft).require(quotaId).runs ?? {}).filter((length) => Number(length) >= count);
  const fronts = lengths.flatMap((length) => byRun(draft).front(rowsWithRun(quotaId, length), most));
  draft.work += WORK.row * fronts.length;
  const inOrder = fronts.map((entry) => entry.slice(entry.indexOf('\t') + 1)).sort();
  return inOrder.slice(0, most).map((entry) => entry.slice(entry.lastIndexOf('\t') + 1));
}

function firstRun(draft: Draft, quotaId: string, count: number): Run {
  const [first] = firstRows(draft, quotaId, count, 1);
  if (first === undefined) throw new Error(`${quotas.describe(quotaId)} counts a run of seats that it lacks`);
  const row = seatRows(draft).require(quotaId, first);
  const from = row.free.indexOf(FREE.repeat(count));
  if (from < 0) throw new Error(`${seatRows.describe(pair(quotaId, first))} lacks the run that it counts`);
  return { row, from };
}

const AHEAD = { rows: 64, seats: 512 };

/** The next orders will take the next runs. Without this, each would wait for a trip to Redis of its own. */
function readAhead(draft: Draft, quotaId: string, count: number): void {
  let left = AHEAD.seats;
  for (const row of firstRows(draft, quotaId, count, AHEAD.rows)) {
    const free = seatRows(draft).prefetch(quotaId, row)?.free ?? '';
    const names = seatNames(draft).prefetch(quotaId, row)?.seats ?? [];
    for (let place = 0; place < names.length && left > 0; place++) {
      if (free[place] !== FREE || (free[place - 1] !== FREE && free[place + 1] !== FREE)) continue;
      seats(draft).prefetch(quotaId, names[place]);
      left--;
    }
  }
}

/**
 * Takes the first run of so many seats out of its row, unless there is one around some that are `preferred`. The quota
 * must have one, and the caller must give it to an order. After a miss it gives no seats, so that the caller can go on.
 */
export function takeRun(draft: Draft, quotaId: string, count: number, preferred: string[][] = []): string[] {
  let around: Run | undefined;
  for (const names of preferred) around ??= runAround(draft, quotaId, count, names);
  const { row, from } = around ?? firstRun(draft, quotaId, count);
  const isFirstToAsk = !draft.hasRequests;
  const names = draft.runOn(() => seatNames(draft).require(quotaId, row.row))?.seats.slice(from, from + count) ?? [];
  for (const seat of names) seats(draft).get(quotaId, seat);
  if (draft.missed && isFirstToAsk && !around) readAhead(draft, quotaId, count);
  setFree(draft, row, row.free.slice(0, from) + NOT_FREE.repeat(count) + row.free.slice(from + count));
  return draft.missed ? [] : names;
}
