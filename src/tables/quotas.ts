import { z } from 'zod';
import { type QuotaView, seatState } from '../contract/subjects/quotas.js';
import { sortable, WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';

export const quotas = table('quotas', {
  noun: 'The quota',
  row: z.object({
    quotaId: field.text,
    kind: z.enum(['counted', 'seats']),
    stock: field.count,
    held: field.count,
    sold: field.count,
    /** The part of `sold` whose orders were pruned. */
    pruned: field.count,
    /** How many seats were ever added, which is the position of the next. */
    seatsAdded: field.count,
    /** Those of its sales that have waiting orders. */
    waitingSales: field.texts,
    /** How many of its rows have each length as their longest run, from 2 on. */
    runs: z.record(field.text, field.count).optional(),
  }),
  key: ['quotaId'],
  indexes: { all: { group: () => '' }, seated: { group: () => '', when: ({ kind }) => kind === 'seats' } },
});

export type Quota = RowOf<typeof quotas>;

/** The units of a sale's own stock, or of a quota, that no order has. */
export const freeIn = ({ stock, held, sold }: Pick<Quota, 'stock' | 'held' | 'sold'>) => stock - held - sold;

/** Why a sale or a quota has no free units, or null if it has some. */
export function shortageIn(it: Pick<Quota, 'stock' | 'held' | 'sold'>) {
  if (freeIn(it) > 0) return null;
  return it.stock === 0 ? 'no stock' : it.held > 0 ? 'all held' : 'sold out';
}

/** The most free seats that are side by side. Any one seat is a run. */
export const longestRunIn = ({ runs = {} }: Quota) => Math.max(1, ...Object.keys(runs).map(Number));

export function viewQuota(quota: Quota): QuotaView {
  const { quotaId, kind, stock, held, sold } = quota;
  return { quotaId, kind, stock, available: freeIn(quota), held, sold };
}

type Positioned = { position: number };
const byPosition = ({ position }: Positioned) => sortable(position);
const isInSamePosition = (before: Positioned, after: Positioned) => before.position === after.position;

const inState = (wanted: string) => ({
  group: 'quotaId' as const,
  order: byPosition,
  when: ({ state }: { state: string }) => state === wanted,
});

export const seats = table('seats', {
  noun: 'The seat',
  invariant: 'seats',
  row: z.object({
    quotaId: field.text,
    seat: field.text,
    position: field.count,
    state: seatState,
    /** Absent if it is free, or its order was pruned. */
    orderId: field.text.optional(),
    /** Its row, and its place there from 0. */
    row: field.text.optional(),
    place: field.count.optional(),
  }),
  key: ['quotaId', 'seat'],
  transient: ({ state }) => state !== 'held',
  indexes: {
    all: { group: 'quotaId', order: byPosition, isAlike: isInSamePosition },
    free: inState('free'),
    held: inState('held'),
    sold: inState('sold'),
  },
  refers: ({ quotaId, row }, prefetch) => row !== undefined && prefetch(seatRows, quotaId, row),
});

export type Seat = RowOf<typeof seats>;

export const [FREE, NOT_FREE] = ['1', '0'];

/** The rows of a quota whose longest run has this length. */
export const rowsWithRun = (quotaId: string, longest: number | string) => quotaId + WITHIN + longest;

/** Which seats of each row are free. The first run that is long enough is in the first row of one of a few groups. */
export const seatRows = table('seat-rows', {
  noun: 'The row of seats',
  invariant: 'seats',
  row: z.object({
    quotaId: field.text,
    row: field.text,
    /** That of its first seat. */
    position: field.count,
    /** `FREE` or `NOT_FREE` for each place. A seat that was removed leaves a gap. */
    free: field.text,
    longest: field.count,
  }),
  key: ['quotaId', 'row'],
  indexes: {
    byRun: {
      group: ({ quotaId, longest }) => rowsWithRun(quotaId, longest),
      order: byPosition,
      when: ({ longest }) => longest > 1,
    },
  },
});

export type SeatRow = RowOf<typeof seatRows>;

/** The seat at each place of a row, or nothing in a gap. Apart from the above, so that a sale does not write them again. */
export const seatNames = table('seat-names', {
  noun: 'The seats of the row',
  invariant: 'seats',
  row: z.object({ quotaId: field.text, row: field.text, seats: field.texts }),
  key: ['quotaId', 'row'],
  large: true,
});

/** Every seat that was ever removed, so that no import adds it again. */
export const removedSeats = table('removed-seats', {
  noun: 'The removed seat',
  row: z.object({ quotaId: field.text, seat: field.text }),
  key: ['quotaId', 'seat'],
  transient: true,
});
