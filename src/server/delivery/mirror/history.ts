import type { ShopEvent } from '../../../contract/events.js';
import type { OrderView } from '../../../contract/subjects/orders.js';
import type { Query } from '../../../postgres/transaction.js';
import { numberOf } from '../../../store/cursors.js';
import { isRefund, storable } from './rows.js';
import { CONFIRM_AT, CONFIRM_LIKE, HISTORY, LAST_REFUNDED, TAKE_IN_REFUNDS, USE_INDEXES } from './statements.js';

/* What no one event tells: which units a refund took, and when an order that is split off was confirmed. */

const EVENTS_PER_STEP = 2_000;

type Refund = Extract<ShopEvent, { type: 'order.reduced' | 'order.refunded' }>;

/**
 * The units of a refund. A partial one adds them to the order's `refundedLines`, whose entries keep their places, so
 * they are not known if the refund before it was pruned.
 */
function unitsOf({ type, order, refunded }: Refund, before: OrderView | undefined): OrderView['lines'] | undefined {
  if (type === 'order.refunded') return order.lines;
  if ((before?.refunded ?? 0) + refunded !== order.refunded) return undefined;
  return order.refundedLines!.flatMap((line, i) => {
    const earlier = before?.refundedLines?.[i]?.quantity ?? 0;
    return line.quantity > earlier
      ? { ...line, quantity: line.quantity - earlier, seats: line.seats?.slice(earlier) }
      : [];
  });
}

function rowsOfRefund(refund: Refund, before: OrderView | undefined): object[] {
  const { cursor, at, order, payment } = refund;
  const common = {
    orderId: order.orderId,
    eventNumber: numberOf(cursor),
    refundedAt: at,
    currency: order.currency,
    reason: refund.type === 'order.reduced' ? refund.reason : order.reason,
    paymentRef: payment?.ref,
  };
  const units = unitsOf(refund, before);
  if (!units) return [{ ...common, line: 1, amount: refund.refunded, paymentAmount: payment?.amount }];
  return units.map(({ saleId, quantity, price, seats }, i) => {
    const amount = quantity * price;
    return { ...common, line: i + 1, saleId, quantity, seats, amount, paymentAmount: amount };
  });
}

async function takeInRefunds(query: Query, shop: string, refunds: Refund[]): Promise<void> {
  const reduced = new Set(refunds.filter(({ type }) => type === 'order.reduced').map(({ order }) => order.orderId));
  const first = numberOf(refunds[0]!.cursor);
  const stored = await query<{ order: OrderView }>(LAST_REFUNDED, [shop, [...reduced], first]);
  const last = new Map(stored.map(({ order }) => [order.orderId, order]));
  const rows = refunds.flatMap((refund) => {
    const before = last.get(refund.order.orderId);
    last.set(refund.order.orderId, refund.order);
    return rowsOfRefund(refund, before);
  });
  await query(TAKE_IN_REFUNDS, [shop, storable(rows)]);
}

async function confirm(query: Query, sql: string, shop: string, byOrder: Map<string, string>): Promise<void> {
  if (byOrder.size > 0) await query(sql, [shop, [...byOrder.keys()], JSON.stringify(Object.fromEntries(byOrder))]);
}

/** For events whose own rows, orders and sales are there. Doing it again changes nothing. */
export async function takeInDependent(query: Query, shop: string, events: ShopEvent[]): Promise<void> {
  if (events.length === 0) return;
  await query(USE_INDEXES);
  const ancestors = new Map<string, string>();
  for (const event of events) {
    const parentId = event.type === 'order.transferred' && event.remainder?.orderId;
    if (parentId) ancestors.set(event.order.orderId, ancestors.get(parentId) ?? parentId);
  }
  await confirm(query, CONFIRM_LIKE, shop, ancestors);
  const refunds = events.filter(isRefund);
  if (refunds.length > 0) await takeInRefunds(query, shop, refunds);
}

/** One step through the events that the tables have. It gives the number of its last, or null once all are done. */
export async function backfill(query: Query, shop: string, after: number): Promise<number | null> {
  type Row = { number: number; type: string; orderId: string; at: string; data: ShopEvent | null };
  await query(USE_INDEXES);
  const rows = await query<Row>(HISTORY, [shop, after, EVENTS_PER_STEP]);
  const confirmed = rows.filter(({ type }) => type === 'order.confirmed');
  await confirm(query, CONFIRM_AT, shop, new Map(confirmed.map(({ orderId, at }) => [orderId, at])));
  await takeInDependent(
    query,
    shop,
    rows.flatMap(({ data }) => data ?? []),
  );
  return rows.length < EVENTS_PER_STEP ? null : rows.at(-1)!.number;
}
