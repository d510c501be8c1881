import type { Draft } from '../../store/draft.js';
import { checkMetadata } from '../metadata.js';
import { Rejection, type Rule } from '../rule.js';
import { checkCredit } from '../users/wallets.js';
import { currentOrder, peekCurrent } from './current.js';
import { type More, type Order, payerOf, type RefundedLine, totalOf } from './order.js';
import { changeOrder, checkChange } from './transitions.js';
import { checkInOrder, fieldsWith, type Split, splitUnits, type Units } from './units.js';
import { orderStatus } from './views.js';

const joined = (earlier: readonly string[] | undefined, more: readonly string[] | undefined) =>
  more && [...(earlier ?? []), ...more];

/** Refunds that are alike share a line, so that an order stays small however often it is reduced. */
function withRefunded({ userId, more }: Order, taken: Units[], restock: boolean): RefundedLine[] {
  const lines = [...(more?.refundedLines ?? [])];
  for (const { saleId, quantity, price, seats, codes } of taken) {
    const at = lines.findIndex((line) => line.saleId === saleId && line.userId === userId && line.restock === restock);
    const earlier = lines[at];
    lines[earlier ? at : lines.length] = {
      saleId,
      quantity: (earlier?.quantity ?? 0) + quantity,
      price,
      ...(seats && { seats: joined(earlier?.seats, seats) }),
      ...(codes && { codes: joined(earlier?.codes, codes) }),
      userId,
      restock,
    };
  }
  return lines;
}

export function checkRefund(draft: Draft, order: Order, { taken }: Split) {
  const { walletTotal } = fieldsWith(draft, taken);
  return walletTotal > 0 ? checkCredit(draft, payerOf(order), walletTotal, order.more?.currency) : undefined;
}

/** The last units stay on the order as its lines. */
export function refund(draft: Draft, order: Order, { taken, kept }: Split, restock: boolean, reason?: More['reason']) {
  const refunded = totalOf(taken);
  const inAll = (order.more?.refunded ?? 0) + refunded;
  if (kept.length > 0) {
    const more = { ...order.more, refunded: inAll, refundedLines: withRefunded(order, taken, restock) };
    return changeOrder(draft, order, 'reduce', { ...fieldsWith(draft, kept), more }, { refunded, reason });
  }
  let { more } = order;
  if (more?.refundedLines) more = { ...more, refunded: inAll };
  if (reason) more = { ...more, reason };
  return changeOrder(draft, order, 'refund', { restocked: restock, more }, { refunded });
}

export const refundOrder: Rule<'refund-order'> = {
  peek: peekCurrent,
  decide(draft, { orderId, restock, lines }) {
    const order = currentOrder(draft, orderId);
    if (order instanceof Rejection) return order;
    const rejection =
      checkChange(order, 'refund') ?? checkMetadata(draft, order.metadata) ?? (lines && checkInOrder(order, lines));
    if (rejection) return rejection;

    const split = splitUnits(draft, order, lines ?? order.lines);
    return (
      checkRefund(draft, order, split) ?? {
        ...orderStatus(refund(draft, order, split, restock)),
        refunded: totalOf(split.taken),
      }
    );
  },
};
