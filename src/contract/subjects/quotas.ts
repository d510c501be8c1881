import { z } from 'zod';
import { command, event, find, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { choice, count, delta, id, listOf } from '../values.js';
import { overflow } from './users.js';

const quotaExists = reason('quota_exists', 'The quota already exists.', { quotaId: text });
export const unknownQuota = reason('unknown_quota', 'There is no such quota.', { quotaId: text });
const wrongQuotaKind = reason('wrong_quota_kind', 'The command is for the other kind of quota.', {
  quotaId: text,
  kind: text,
});
export const stockInUse = reason('stock_in_use', 'The units to remove are held or sold.', {
  saleId: text.optional(),
  quotaId: text.optional(),
  available: number,
});
const duplicateSeat = reason('duplicate_seat', 'The seat was added before, or repeats.', { quotaId: text, seat: text });
const rowFull = reason('row_full', 'The row would have too many seats.', { quotaId: text, row: text, limit: number });
export const unknownSeat = reason('unknown_seat', 'The quota has no such seat, or the sale has no seats.', {
  quotaId: text.optional(),
  saleId: text.optional(),
  seat: text,
});
export const seatTaken = reason('seat_taken', 'The seat is held or sold, or an earlier line names it.', {
  quotaId: text,
  seat: text,
});

const kind = choice('counted', 'seats');
const seatList = listOf(id, limits.seatsPerCommand, 'seats');

const quotaView = view('Quota', { quotaId: text, kind, stock: number, available: number, held: number, sold: number });
export type QuotaView = z.output<typeof quotaView>;

export const seatState = choice('free', 'held', 'sold');

const seatView = view('Seat', {
  seat: text,
  state: seatState,
  row: text.optional(),
  orderId: text.optional().describe('The order that took it, unless that was pruned.'),
});
export type SeatView = z.output<typeof seatView>;

const stockLevel = { quotaId: text, stock: number, available: number };
const seatsChanged = { quotaId: text, seats: z.array(text), stock: number };

export const quotas = [
  command('create-quota', {
    summary: 'Create capacity that sales share: counted units, or named seats.',
    scope: 'manage',
    fields: {
      quotaId: id,
      kind: kind.default('counted'),
      stock: count.optional().describe('Required for a counted quota. One of seats uses add-seats.'),
    },
    check({ kind, stock }) {
      if (kind === 'counted' && stock === undefined) return ['stock', 'is required unless kind is "seats"'];
      return kind === 'seats' && stock !== undefined ? ['stock', 'cannot be given when kind is "seats"'] : undefined;
    },
    accepted: stockLevel,
    reasons: [quotaExists],
  }),
  command('adjust-quota', {
    summary: 'Add units to a counted quota, or remove available ones.',
    scope: 'manage',
    fields: { quotaId: id, delta: delta.describe('Units to add; negative to remove.') },
    accepted: stockLevel,
    reasons: [unknownQuota, wrongQuotaKind, stockInUse, overflow],
  }),
  /**
   * Seats with one `row` are neighbours, also over several commands. A removed seat leaves a gap, and a seat without a
   * row has no neighbours. An order gets seats by these rules:
   *
   * - A line names as many seats as its quantity, or none. The first named seat that is unknown or taken gives the
   *   reason for a rejection.
   * - A line that names none gets the first free seats, except those that another line names.
   * - Lines of one sale count as one, with the named seats first. The result's `seats` are those of all the lines.
   * - A line with `together` gets the first free run that is long enough, in the first row that has one. Otherwise it
   *   is rejected with `not_together`, or with `wait` it waits for one. Each sale's line gets a run of its own, before
   *   the lines that ask for none. A sale without seats ignores `together`.
   */
  command('add-seats', {
    summary: 'Add seats to a quota, all of them or none. They are given out in this order.',
    scope: 'manage',
    fields: {
      quotaId: id,
      seats: seatList,
      row: id.optional().describe('They are neighbours in this row, after any seats that it has.'),
    },
    accepted: stockLevel,
    reasons: [unknownQuota, wrongQuotaKind, duplicateSeat, rowFull],
  }),
  command('remove-seats', {
    summary: 'Remove free seats from a quota, all of them or none.',
    scope: 'manage',
    fields: { quotaId: id, seats: seatList },
    accepted: stockLevel,
    reasons: [unknownQuota, wrongQuotaKind, unknownSeat, seatTaken],
  }),

  event('quota.created', '`create-quota`', { quotaId: text, kind, stock: number }),
  event('quota.adjusted', '`adjust-quota`', { quotaId: text, delta: number, stock: number }),
  event('seats.added', '`add-seats`', { ...seatsChanged, row: text.optional() }),
  event('seats.removed', '`remove-seats`', seatsChanged),

  lookUp('quota', { summary: 'Read one quota.', view: quotaView }),
  list('quotas', { summary: 'List quotas, in the order of their ids.', view: quotaView }),
  find('seat', { summary: 'Read one seat.', fields: { quotaId: id, seat: id }, view: seatView }),
  list('seats', {
    summary: "List a quota's seats, in the order in which they were added.",
    fields: { quotaId: id, state: seatState.optional() },
    view: seatView,
  }),
];
