import type { View } from '../../../contract/reads.js';

/* What is due counts as having happened, whether or not a worker has got to it. */

const isPast = (time: string | null | undefined, nowMs: number) => !!time && Date.parse(time) <= nowMs;

/** A pause comes before the start, since it would outlast it. */
export function promotionState({ paused, startsAt, endsAt, uses, maxUses }: View<'promotion'>, nowMs: number) {
  if (isPast(endsAt, nowMs)) return 'ended';
  if (paused) return 'paused';
  if (startsAt && !isPast(startsAt, nowMs)) return 'not started';
  return uses >= (maxUses ?? Infinity) ? 'used up' : 'open';
}

/** A raffle's entries outlast an end that comes before the draw. */
const endOfList = ({ raffle, draw, endsAt }: View<'sale'>) =>
  raffle && (!draw || isPast(endsAt, Date.parse(draw.at))) ? undefined : endsAt;

/** `sale` is that of a waiting order. */
export function orderState({ state, expiresAt }: View<'order'>, nowMs: number, sale?: View<'sale'> | null) {
  const dueAt = state === 'held' ? expiresAt : state === 'waiting' ? sale && endOfList(sale) : undefined;
  return isPast(dueAt, nowMs) ? 'expired' : state;
}

export const offerState = ({ state, expiresAt }: View<'offer'>, nowMs: number) =>
  state === 'open' && isPast(expiresAt, nowMs) ? 'expired' : state;

export type Units = Pick<View<'order'>['lines'][number], 'saleId' | 'quantity' | 'seats'>;

/** An order has a line for each price of a sale. This puts them together. */
export function bySale(lines: Units[]): Units[] {
  const sales = new Map<string, Units>();
  for (const { saleId, quantity, seats } of lines) {
    const earlier = sales.get(saleId);
    sales.set(saleId, {
      saleId,
      quantity: (earlier?.quantity ?? 0) + quantity,
      seats: earlier?.seats?.concat(seats ?? []) ?? seats,
    });
  }
  return [...sales.values()];
}

/** The units of some lines that are fulfilled, or those that are not. */
export function unitsThatAre(isFulfilled: boolean, lines: View<'order'>['lines']): Units[] {
  const parts = lines.map(({ saleId, quantity, seats, fulfilled = 0, fulfilledSeats = [] }) => ({
    saleId,
    quantity: isFulfilled ? fulfilled : quantity - fulfilled,
    seats: seats?.filter((seat) => fulfilledSeats.includes(seat) === isFulfilled),
  }));
  return bySale(parts.filter(({ quantity }) => quantity > 0));
}
