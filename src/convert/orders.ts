import { isDeepStrictEqual } from 'node:util';
import type { OrderState } from '../contract/subjects/orders.js';
import { listForSale } from '../rules/orders/listing.js';
import { rankAfter } from '../rules/waiting/raffle.js';
import type { Draft } from '../store/draft.js';
import { lastNumberIn } from '../store/list.js';
import type { Mutable } from '../store/packer.js';
import { addToTotal, totals } from '../store/totals.js';
import { FORMAT_1_DIGEST_LENGTH } from '../tables/format-1-digest.js';
import { contentsOf } from '../tables/order-views.js';
import { type Line, type Order, orders, PRUNED_LONE_ORDERS, totalOf } from '../tables/orders.js';
import { saleOrders, sales } from '../tables/sales.js';
import { stretchAt } from '../tables/stretches.js';
import { type Change, checked, letters, objectIn, wholeNumber } from './values.js';

/*
 * An old order is tab-separated: its state, user, ordinal, time, the time of its last change from then, `holdMs`, its
 * expiry from then, `walletTotal`, anything else as JSON, and a sale, quantity and price for each line.
 */

const STATES = letters('h held, c confirmed, x cancelled, e expired, r refunded, R refunded');
const RESTOCKED = 'R';

/** It began the field of an order whose id was not that of a `place-order`. */
const LONE = '\x1f';

export const orderIdIn = (field: string) => (field.startsWith(LONE) ? field.slice(1) : field);

type Named = 'codes' | 'metadata' | 'currency' | 'promotionId' | 'payerId' | 'fromOrderId' | 'reason';

interface Extras extends Partial<Pick<Order, Named | 'refunded' | 'refundedLines'>> {
  _seats?: (string[] | null)[];
  _voucher?: string;
  _place?: number;
  _served?: true;
  _erased?: true;
  /** Its first result, once the order no longer told it, and for one of format 1 also how it was asked for. */
  placing?: Partial<Pick<Order, 'userId' | 'metadata'>> & { result: Order['firstResult'] };
}

const NO_EXTRAS: Extras = {};

/** The order is not checked yet. */
export function orderIn(orderId: string, packed: string): { order: Mutable<Order>; extras: Extras } {
  const parts = packed.split('\t');
  const extras: Extras = parts[8] ? objectIn(parts[8]) : NO_EXTRAS;
  const lines: Line[] = [];
  for (let i = 9; i < parts.length; i += 3) {
    const seats = extras._seats?.[lines.length] ?? undefined;
    lines.push({ saleId: parts[i]!, quantity: wholeNumber(parts[i + 1]), price: wholeNumber(parts[i + 2]), seats });
  }
  const [createdAtMs, holdMs, expiresInMs] = [wholeNumber(parts[3]), wholeNumber(parts[5]), Number(parts[6])];
  const order = orders.copy({
    orderId,
    userId: parts[1]!,
    state: (STATES.get(parts[0]!) ?? parts[0]) as OrderState,
    version: 1,
    ordinal: wholeNumber(parts[2]),
    stretches: [],
    // No converted event rests on the row.
    lastEvent: 0,
    createdAtMs,
    updatedAtMs: createdAtMs + Number(parts[4]),
    lines,
    walletTotal: wholeNumber(parts[7]),
    holdMs,
    metadata: extras.metadata,
    codes: extras.codes,
    payerId: extras.payerId,
    currency: extras.currency,
    promotionId: extras.promotionId,
    voucher: extras._voucher,
    expiresAtMs: expiresInMs === holdMs ? undefined : createdAtMs + expiresInMs,
    restocked: parts[0] === RESTOCKED || undefined,
    reason: extras.reason,
    refunded: extras.refunded,
    refundedLines: extras.refundedLines,
    place: extras._place,
    served: extras._served,
    fromOrderId: extras.fromOrderId,
  });
  // JSON would turn a time that is not a number into an absent one.
  if (lines.length === 0 || Number.isNaN(expiresInMs)) throw new Error('A stored order is damaged');
  return { order, extras };
}

/** Makes the order stand for its `place-order`, with the result and the conflicts that it gave before. */
function keepPlacing(order: Mutable<Order>, digest: string, { placing, _erased }: Extras): void {
  const { orderId, lines, metadata } = order;
  order.digest = digest;
  order.erased = _erased;
  order.firstResult = placing?.result;
  if (order.place !== undefined && lines.some(({ seats }) => seats)) {
    order.firstResult ??= { orderId, orderState: 'waiting', total: totalOf(lines) };
  }
  if (placing?.userId === undefined) return;
  if (placing.userId !== order.userId)
    order.placed = { ...contentsOf(order), userId: placing.userId, payerId: undefined };
  if (!_erased && !isDeepStrictEqual(placing.metadata, metadata))
    [order.metadata, order.laterMetadata] = [placing.metadata, metadata];
}

/** A draw that was still ranking starts again. */
function withRank(draft: Draft, order: Order): Order {
  const { raffle, draw } = sales(draft).get(order.lines[0]!.saleId) ?? {};
  if (!raffle || (draw && order.place! > draw.place)) return order;
  return draw && !draw.ranking ? { ...order, rank: rankAfter(draw, order) } : { ...order, unranked: true };
}

/** The old key of each sale's orders, oldest first. An entry is a sale, a position and some orders' fields. */
export const SALE_ORDERS = 'sale-orders';

/** Format 1 had no such list. These are the entries that format 2 added for it, or had yet to add. */
function listFormat1Order(draft: Draft, { orderId, createdAtMs, lines }: Order): void {
  const position = `${createdAtMs.toString(36).padStart(9, '0')}.${orderId}`;
  const args = lines.flatMap(({ saleId }) => ['0', `${saleId}\t${position}\t${orderId}`]);
  draft.write({ command: 'ZADD', keys: [draft.keys.prefix + SALE_ORDERS], args });
}

export function convertOrder(field: string, digest: string, packed: string): Change {
  const isLone = field.startsWith(LONE);
  const { order: unchecked, extras } = orderIn(orderIdIn(field), packed);
  if (!isLone) keepPlacing(unchecked, digest, extras);
  const order = checked(orders, unchecked);
  if (order.state === 'waiting' && order.place === undefined) throw new Error('A waiting order has no place');
  return (draft) => {
    orders(draft).insert(order.state === 'waiting' ? withRank(draft, order) : order);
    if (order.digest?.length === FORMAT_1_DIGEST_LENGTH) listFormat1Order(draft, order);
    // That total begins as the count of all lone orders, and each that is found was not pruned.
    if (isLone && addToTotal(draft, PRUNED_LONE_ORDERS, -1) <= 0n) totals(draft).delete(PRUNED_LONE_ORDERS);
  };
}

/** The orders are numbered from 1. Each has had an event, so the numbers stay below those of later orders. */
export function convertSaleOrders(entry: string): Change {
  const [saleId = '', , ...fields] = entry.split('\t');
  return (draft) => {
    const sale = { ...sales(draft).require(saleId) };
    let number = sale.orders ? lastNumberIn(sale.orders) : 0;
    for (const orderId of fields.map(orderIdIn)) {
      // Only an order that a stretch will count has to be read. One that was pruned is just listed.
      const order = stretchAt(sale.listed) > 0 && orders(draft).get(orderId) && orders(draft).edit(orderId);
      if (order) listForSale(draft, sale, ++number, order);
      else sale.orders = saleOrders.with(draft, sale, ++number, orderId);
      if (stretchAt(sale.listed) === 0) sale.listed++;
    }
    sales(draft).set(sale);
  };
}
