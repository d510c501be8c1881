import type { AcceptedFacts } from '../../contract/commands.js';
import type { OrderView } from '../../contract/subjects/orders.js';
import { isoTime } from '../../contract/values.js';
import type { Order } from './order.js';

/** Each unit of a sale of codes has its code, once the order is confirmed. */
const hasCountedUnits = ({ lines, codes = [] }: Order) =>
  lines.reduce((units, { quantity }) => units + quantity, 0) > codes.length;

export function viewOrder(order: Order): OrderView {
  const { orderId, userId, state, total, walletTotal } = order;
  const view: OrderView = {
    orderId,
    userId,
    state,
    lines: order.lines.map(({ saleId, quantity, price, seats }) => ({
      saleId,
      quantity,
      price,
      ...(seats && { seats: [...seats] }),
    })),
    total,
    walletTotal,
    createdAt: isoTime(order.createdAtMs),
    updatedAt: isoTime(order.updatedAtMs),
  };
  if (state === 'held' || state === 'expired') view.expiresAt = isoTime(order.expiresAtMs);
  if (state === 'refunded') view.restocked = order.restocked && hasCountedUnits(order);
  if (order.codes) view.codes = [...order.codes];
  if (order.metadata) view.metadata = order.metadata;
  if (!order.more) return view;
  return { ...view, ...Object.fromEntries(Object.entries(order.more).filter(([name]) => !name.startsWith('_'))) };
}

export function seatsIn({ lines }: Order): string[] | undefined {
  let all: string[] | undefined;
  for (const { seats } of lines) if (seats) all = all ? all.concat(seats) : seats.slice();
  return all;
}

/** What a result says of an order. */
export function orderStatus(order: Order): AcceptedFacts<'place-order'> {
  const status: AcceptedFacts<'place-order'> = { orderId: order.orderId, orderState: order.state, total: order.total };
  if (order.state === 'held') status.expiresAt = isoTime(order.expiresAtMs);
  if (order.codes) status.codes = [...order.codes];
  const seats = seatsIn(order);
  if (seats) status.seats = seats;
  return status;
}
