import type { OrderEventType } from '../../contract/events.js';
import type { OrderState } from '../../contract/subjects/orders.js';
import { objectIn } from '../../store/codecs.js';
import { eventLetters } from '../../store/letters.js';
import { type Order, payerOf } from './order.js';
import { packOrder, unpackOrder } from './packed-order.js';
import { viewOrder } from './views.js';

/*
 * In the journal, the facts of an order's event are these, separated by vertical tabs:
 *   its id, the change to its payer's wallet, that wallet's balance, and the packed order
 * Then, as far as they are needed:
 *   further facts as JSON, the order as it was before, and the id and the packed remainder of an order that was split
 */

/** The position of the order's id in a line. */
const FIRST = 3;

/** The state that an event usually starts from. If it does, and only the state changes, the order before is not stored. */
export const USUALLY_FROM: Partial<Record<OrderEventType, OrderState>> = {
  'order.extended': 'held',
  'order.confirmed': 'held',
  'order.cancelled': 'held',
  'order.expired': 'held',
  'order.refunded': 'confirmed',
};

export interface Unusual {
  facts?: object | undefined;
  remainder?: Order | undefined;
}

/** What follows the packed order. The order before is only for the audit, and so has no metadata. */
export function packUnusual(type: OrderEventType, before: Order, { facts, remainder }: Unusual): string {
  const parts = [facts ? JSON.stringify(facts) : ''];
  if (before.state !== USUALLY_FROM[type])
    parts.push(packOrder({ ...before, metadata: undefined, placing: undefined }));
  if (remainder) parts.push(remainder.orderId, packOrder(remainder));
  return facts || parts.length > 1 ? `\v${parts.join('\v')}` : '';
}

/** The order as an event left it, if the event is about one. */
export function orderOfLine(line: string): Order | undefined {
  const [orderId = '', , , packed] = line.split('\v').slice(FIRST);
  return packed === undefined ? undefined : unpackOrder(orderId, packed);
}

/** What an event did to orders. `before` has the right lines, state and user, but not always the right times. */
export function changeOfLine(line: string): { before?: Order; order: Order; remainder?: Order } | undefined {
  const parts = line.split('\v');
  const [orderId = '', , , packed, , packedBefore, remainderId, packedRemainder = ''] = parts.slice(FIRST);
  if (packed === undefined) return undefined;
  const order = unpackOrder(orderId, packed);
  const remainder = remainderId === undefined ? undefined : unpackOrder(remainderId, packedRemainder);
  if (packedBefore) return { before: unpackOrder(remainderId ?? orderId, packedBefore), order, remainder };
  const state = USUALLY_FROM[eventLetters.nameOf(parts[0]) as OrderEventType];
  return state === undefined || (state === 'held' && order.holdMs === 0)
    ? { order }
    : { before: { ...order, state }, order };
}

/** An order's event as it is read, given the parts of its line. */
export function orderFactsIn(order: Order, parts: readonly string[]): object {
  const [, change, balance, , facts, , remainderId, packedRemainder = ''] = parts.slice(FIRST);
  const assetId = order.more?.currency;
  const wallet = change && { userId: payerOf(order), change: Number(change), balance: Number(balance) };
  return {
    order: viewOrder(order),
    ...(wallet && { wallets: [assetId === undefined ? wallet : { ...wallet, assetId }] }),
    ...(facts && objectIn(facts)),
    ...(remainderId !== undefined && { remainder: viewOrder(unpackOrder(remainderId, packedRemainder)) }),
  };
}

/** A line with its order and any remainder changed, if the event is about one. `edit` may return what it was given. */
export function editOrdersOfLine(line: string, edit: (order: Order) => Order): string | undefined {
  const { order, remainder } = changeOfLine(line) ?? {};
  if (!order) return undefined;
  const parts = line.split('\v');
  const repack = (stored: Order, at: number) => {
    const edited = edit(stored);
    if (edited !== stored) parts[at] = packOrder(edited);
  };
  repack(order, FIRST + 3);
  if (remainder) repack(remainder, parts.length - 1);
  return parts.join('\v');
}
