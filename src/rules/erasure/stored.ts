import { digestIn } from '../../store/digest.js';
import { objectIn } from '../../store/codecs.js';
import { SENT_BY } from '../../store/journal.js';
import type { Step } from '../../store/step.js';
import { records } from '../../store/records.js';
import { offerFactsIn } from '../offers/offer-events.js';
import { editOrdersOfLine } from '../orders/order-events.js';
import type { Order } from '../orders/order.js';
import { fieldsOfOrder, isFormat1Order, orderIn, orderRecord } from '../orders/tables.js';
import { sales } from '../sales/tables.js';
import { shoppers } from '../users/shoppers.js';
import { names } from '../users/wallets.js';
import type { Erasure } from './erasure.js';

/** The same object if it loses nothing. */
function eraseOrder(erasure: Erasure, order: Order, at?: number): Order {
  const { orderId, placing } = order;
  const metadata = erasure.kept(order, at);
  const first = placing && !erasure.names(placing) ? erasure.kept({ ...placing, orderId }, at) : undefined;
  if (metadata === order.metadata && first === placing?.metadata) return order;
  return { ...order, metadata, placing: placing && { ...placing, metadata: first } };
}

/** Names and metadata are only ever stored as JSON, which a plain order has none of. */
export const mayHoldText = (line: string) => line.includes('{');

/** The journal's line for event number `at`. */
export function eraseLine(erasure: Erasure, line: string, at: number): string {
  if (!mayHoldText(line)) return line;
  const withOrders = editOrdersOfLine(line, (order) => eraseOrder(erasure, order, at));
  const [type, cause = '', metadata, facts = '', ...rest] = (withOrders ?? line).split('\v');
  const isAbout = erasure.commands.has(cause.split(SENT_BY)[0]!);
  const erased =
    withOrders || offerFactsIn(type, facts) ? facts : JSON.stringify(erasure.eraseFacts(objectIn(facts), at));
  return [type, cause, isAbout ? '' : metadata, erased, ...rest].join('\v');
}

/* Each of these steps says whether it changed anything. */

export const eraseName = (userId: string): Step<boolean> => ({
  peek: (draft) => names(draft).peek(userId),
  decide(draft) {
    if (!names(draft).get(userId)) return false;
    names(draft).set('', userId);
    return true;
  },
});

export const eraseFromOrder = (erasure: Erasure, orderId: string): Step<boolean> => ({
  peek: (draft) => fieldsOfOrder(orderId).forEach((field) => records(draft).peek(field)),
  decide: (draft) =>
    fieldsOfOrder(orderId).some((field) => {
      const record = records(draft).get(field);
      const order = record && orderIn(field, record);
      const erased = order && eraseOrder(erasure, order);
      if (!erased || erased === order) return false;
      // The replay of an order of format 1 compares its metadata, and must know that it cannot.
      const more = isFormat1Order(field, record) ? { ...order.more, _erased: true } : order.more;
      records(draft).set(orderRecord({ ...erased, more }, digestIn(record)), field);
      return true;
    }),
});

export const eraseFromSale = (erasure: Erasure, saleId: string): Step<boolean> => ({
  peek: (draft) => sales(draft).peek(saleId),
  decide(draft) {
    const { metadata } = sales(draft).require(saleId);
    const kept = erasure.kept({ saleId, metadata });
    if (kept !== metadata) sales(draft).edit(saleId).metadata = kept;
    return kept !== metadata;
  },
});

/** Tells followers. Its outcome says instead whether the shop knew the user. */
export const announceErasure = (runId: string, userId: string): Step<boolean> => ({
  peek(draft) {
    names(draft).peek(userId);
    shoppers(draft).peek(userId);
  },
  decide(draft) {
    const isKnown = (names(draft).get(userId) ?? shoppers(draft).get(userId)) !== undefined;
    draft.cause = { id: runId };
    draft.emit('user.erased', { userId });
    return isKnown;
  },
});
