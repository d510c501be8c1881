// Nothing here is counted as it happens. It is all worked out from the orders.
import { all, hasPassed, sum } from './helpers.js';

export const ofCodes = (shop, { saleId }) => shop.sales.get(saleId).kind === 'codes';

/** Each line that an order has or had, with whose it is and what has become of it. */
export function partsOf({ orderId, userId, state, restock, lines, refundedLines = [] }) {
  const refunded = (restocked) => (restocked ? 'restocked' : 'written off');
  return [
    ...lines.map((line) => ({ line, orderId, userId, state: state === 'refunded' ? refunded(restock) : state })),
    ...refundedLines.map((line) => ({ line, orderId, userId: line.userId, state: refunded(line.restock) })),
  ];
}

export const byPlace = (a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1];

export function tally(shop, saleId) {
  if (shop.tallies.has(saleId)) return shop.tallies.get(saleId);
  const units = { waiting: 0, held: 0, confirmed: 0, 'written off': 0, restocked: 0, cancelled: 0, expired: 0 };
  const found = { revenue: 0, seats: [], waiting: [] };
  for (const order of shop.ordersNaming('sale', saleId)) {
    for (const { line, orderId, state } of partsOf(order)) {
      if (line.saleId !== saleId) continue;
      units[state] += line.quantity;
      if (state === 'confirmed') found.revenue += line.quantity * line.price;
      if (state === 'waiting') found.waiting.push(order);
      if (line.seats && ['held', 'confirmed', 'written off'].includes(state)) {
        found.seats.push(...line.seats.map((seat) => ({ seat, state: state === 'held' ? 'held' : 'sold', orderId })));
      }
    }
  }
  found.waiting.sort(byPlace);
  const soldOfQuotas = units.confirmed + units['written off'];
  const sold = soldOfQuotas + (ofCodes(shop, { saleId }) ? units.restocked : 0);
  return shop.tallies.set(saleId, { ...found, held: units.held, sold, soldOfQuotas }).get(saleId);
}

export const quotasOf = (shop, saleId) => shop.sales.get(saleId).quotaIds ?? [];

export const salesOn = (shop, quotaId) =>
  all(shop.sales)
    .filter(({ quotaIds }) => quotaIds?.includes(quotaId))
    .map(({ saleId }) => saleId);

/** The sale, and those that share a quota with it. */
export const rivalsOf = (shop, saleId) => [
  ...new Set([saleId, ...quotasOf(shop, saleId).flatMap((quotaId) => salesOn(shop, quotaId))]),
];

export function quotaView(shop, quotaId) {
  const { kind, stock } = shop.quotas.get(quotaId);
  const tallies = salesOn(shop, quotaId).map((saleId) => tally(shop, saleId));
  const [held, sold] = [sum(tallies, (each) => each.held), sum(tallies, (each) => each.soldOfQuotas)];
  return { quotaId, kind, stock, available: stock - held - sold, held, sold };
}

export function seatsView(shop, quotaId) {
  const taken = salesOn(shop, quotaId).flatMap((saleId) => tally(shop, saleId).seats);
  const { seats } = shop.quotas.get(quotaId);
  return seats.map((seat) => taken.find((each) => each.seat === seat) ?? { seat, state: 'free' });
}

export function ownLeft(shop, saleId) {
  const { held, sold } = tally(shop, saleId);
  return (shop.sales.get(saleId).stock ?? Infinity) - held - sold;
}

/** `spokenFor` gives the units of a sale that are to be left out. */
export function available(shop, saleId, spokenFor = () => 0) {
  if (shop.sales.get(saleId).cancelledAt) return 0;
  const ofQuota = (quotaId) => quotaView(shop, quotaId).available - sum(salesOn(shop, quotaId), spokenFor);
  return Math.min(ownLeft(shop, saleId) - spokenFor(saleId), ...quotasOf(shop, saleId).map(ofQuota));
}

/** The waiting orders of a sale that could each be served now, oldest first. */
export function fitting(shop, saleId) {
  const { raffle, draw, endsAt } = shop.sales.get(saleId);
  const { waiting } = tally(shop, saleId);
  if (waiting.length === 0 || (raffle && !draw) || hasPassed(shop, endsAt)) return [];
  const left = available(shop, saleId);
  return waiting.filter(({ lines }) => lines[0].quantity <= left);
}

/** What a newcomer can have, after the waiting orders and the `earlier` lines of their own. */
export function leftForNewcomer(shop, saleId, earlier) {
  function spokenFor(rivalId) {
    const wanted = sum(fitting(shop, rivalId), ({ lines }) => lines[0].quantity);
    const asked = sum(earlier, (line) => (line.saleId === rivalId ? line.quantity : 0));
    return asked + (wanted && Math.min(wanted, available(shop, rivalId)));
  }
  return Math.max(0, available(shop, saleId, spokenFor));
}
