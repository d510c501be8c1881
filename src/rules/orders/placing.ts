import { isoTime } from '../../contract/values.js';
import type { Order, Placing } from './order.js';
import { orderStatus, seatsIn } from './views.js';

export const firstStateOf = ({ more, holdMs }: Pick<Order, 'more' | 'holdMs'>) =>
  more?._place !== undefined ? 'waiting' : holdMs > 0 ? 'held' : 'confirmed';

/** How an order was placed. Most orders go on telling it themselves, which saves storing it. */
export function placingOf(order: Order): Placing {
  if (order.placing) return order.placing;
  const { orderId, userId, holdMs, metadata, total, codes } = order;
  // Stored orders rest on just these fields, so they are spelled out here, whatever results come to hold.
  const result: Placing['result'] = { orderId, orderState: firstStateOf(order), total };
  if (result.orderState === 'waiting') return { userId, holdMs, metadata, result };
  if (holdMs > 0) result.expiresAt = isoTime(order.createdAtMs + holdMs);
  else if (codes) result.codes = [...codes];
  const seats = seatsIn(order);
  if (seats) result.seats = seats;
  return { userId, holdMs, metadata, result };
}

/** A new order to store, with its placing if it begins in a state that it could not tell later. */
export function withPlacing(order: Order): Order {
  return order.state === firstStateOf(order) ? order : { ...order, placing: { result: orderStatus(order) } };
}

/** A quick answer for the usual end of a hold, which changes nothing that its first result is told from. */
const isPlacedAlike = (a: Order, b: Order) =>
  a.holdMs > 0 &&
  (['holdMs', 'createdAtMs', 'lines', 'total', 'more', 'placing'] as const).every((field) => a[field] === b[field]);

/** The order to store, with its placing if it no longer tells it. So no rule can change what a replay gives. */
export function keepingPlacing(order: Order, before: Order, isFormat1: boolean): Order {
  if (!isFormat1 && isPlacedAlike(order, before)) return order;
  const keptOf = (placing: Placing) => (isFormat1 ? placing : { result: placing.result });
  const placing = keptOf(placingOf(before));
  return JSON.stringify(keptOf(placingOf(order))) === JSON.stringify(placing) ? order : { ...order, placing };
}
