import type { Draft } from '../../store/draft.js';
import { quotas, type Seat, seats } from '../../tables/quotas.js';
import { reject } from '../rule.js';
import { markInRows } from './rows.js';

const { free } = seats.indexes;

export function checkSeatFree(draft: Draft, quotaId: string, seat: string) {
  const found = seats(draft).get(quotaId, seat);
  if (!found) return reject('unknown_seat', { quotaId, seat });
  return found.state === 'free' ? undefined : reject('seat_taken', { quotaId, seat });
}

/** The first free seats, other than those in `except`. */
export function pickSeats(draft: Draft, quotaId: string, count: number, except: readonly string[] = []): string[] {
  const named = new Set(except);
  const picked = free(draft)
    .front(quotaId, count + except.length)
    .map((entry) => entry.slice(entry.lastIndexOf('\t') + 1))
    .filter((seat) => !named.has(seat));
  if (picked.length < count) throw new Error(`${quotas.describe(quotaId)} has fewer free seats than it counts`);
  return picked.slice(0, count);
}

export function seatsNamed(draft: Draft, quotaId: string, names: readonly string[]): Seat[] {
  for (const seat of names) seats(draft).prefetch(quotaId, seat);
  return names.map((seat) => seats(draft).require(quotaId, seat));
}

export function setSeats(
  draft: Draft,
  quotaId: string,
  names: readonly string[],
  state: Seat['state'],
  orderId?: string,
) {
  const found = seatsNamed(draft, quotaId, names);
  markInRows(draft, found, state === 'free');
  for (const seat of found) seats(draft).update(seat, { state, orderId });
}
