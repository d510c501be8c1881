import { isoTime } from '../../contract/values.js';
import type { Order, Placing } from './order.js';
import { seatsIn } from './views.js';

/** How an order was placed. Most orders go on telling it themselves, which saves storing it. */
export function placingOf(order: Order): Placing {
  if (order.placing) return order.placing;
  const { orderId, userId, holdMs, metadata, total, codes } = order;
  // Stored orders rest on just these fields, so they are spelled out here, whatever results come to hold.
  const result: Placing['result'] = { orderId, orderState: holdMs === 0 ? 'confirmed' : 'held', total };
  if (order.more?._place !== undefined)
    return { userId, holdMs, metadata, result: { ...result, orderState: 'waiting' } };
  if (holdMs > 0) result.expiresAt = isoTime(order.createdAtMs + holdMs);
  else if (codes) result.codes = [...codes];
  const seats = seatsIn(order);
  if (seats) result.seats = seats;
  return { userId, holdMs, metadata, result };
}

/** The order to store, with its placing if it no longer tells it. So no rule can change what a replay gives. */
export function keepingPlacing(order: Order, before: Order, isFormat1: boolean): Order {
  // The usual end of a hold changes nothing that its placing is told from.
  if (!isFormat1 && order.holdMs > 0 && order.lines === before.lines && order.total === before.total) return order;
  const keptOf = (placing: Placing) => (isFormat1 ? placing : { result: placing.result });
  const placing = keptOf(placingOf(before));
  return JSON.stringify(keptOf(placingOf(order))) === JSON.stringify(placing) ? order : { ...order, placing };
}
