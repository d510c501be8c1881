import type { Draft } from '../../store/draft.js';
import { newStatus } from '../../tables/order-views.js';
import { expiryOf, externalTotalOf, metadataOf, type Order, orders, payerOf } from '../../tables/orders.js';
import { addsMetadata } from '../changes.js';
import { checkUses } from '../promotions/redeem.js';
import { reject, Rejection, rules } from '../rule.js';
import { checkNotFrozen } from '../users/wallets.js';
import { amendOrder } from './amend-order.js';
import { checkSeats, checkStock, giveWayToDue } from './availability.js';
import { cartOf, checkCanPay, checkLimits, checkTakings } from './cart.js';
import { checkOrderId, checkOrderMetadata, checkOwner, checkSalesLive, currentOrder } from './current.js';
import { fulfilOrder } from './fulfil-order.js';
import { checkAmount, checkUnpaid, isPaidBy } from './payment.js';
import { placeOrder } from './place-order.js';
import { checkRefund, refund } from './refund.js';
import { changeOrder, checkChange, splitOrder } from './transitions.js';
import { checkInOrder, checkUnfulfilled, countWork, fieldsWith, splitUnits } from './units.js';

/** Like a hold, a revived order does not mind that its sale or promotion has since been paused or has ended. */
function checkRevival(draft: Draft, order: Order) {
  const { userId, lines, voucher } = order;
  const cart = cartOf(draft, lines);
  const overLimit =
    (voucher === undefined ? undefined : checkUses(draft, order.promotionId!, voucher, userId)) ??
    checkLimits(draft, userId, cart);
  if (overLimit) return overLimit;
  giveWayToDue(draft, cart);
  return checkSeats(draft, cart) ?? checkStock(draft, cart) ?? checkCanPay(draft, order) ?? checkTakings(cart);
}

export const orderRules = rules({
  'place-order': placeOrder,
  'amend-order': amendOrder,
  'fulfil-order': fulfilOrder,

  'confirm-order'(draft, command) {
    const { orderId, revive, payment } = command;
    const paid = payment && orders(draft).get(orderId);
    if (isPaidBy(paid, payment)) return { ...newStatus(paid), unchanged: true };
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    const closed = checkUnpaid(order, payment) ?? checkSalesLive(draft, order);
    if (closed) return closed;
    // New metadata may stand for a second charge. That is rejected below, so its sender learns that it bought nothing.
    if (order.state === 'confirmed' && !payment && !addsMetadata(draft, metadataOf(order))) {
      return { ...newStatus(order), unchanged: true };
    }

    const revives = revive && order.state === 'expired' && (order.place === undefined || order.served);
    const rejection =
      (revives || order.state === 'held' ? undefined : reject(`order_${order.state}`, { orderId })) ??
      checkNotFrozen(draft, order.userId) ??
      checkOrderMetadata(draft, order) ??
      (payment && checkAmount(payment, externalTotalOf(order))) ??
      (revives ? checkRevival(draft, order) : undefined);
    return rejection ?? newStatus(changeOrder(draft, order, revives ? 'revive' : 'confirm', payment && { payment }));
  },

  'extend-hold'(draft, command) {
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    const rejection = checkSalesLive(draft, order) ?? checkChange(order, 'extend') ?? checkOrderMetadata(draft, order);
    if (rejection) return rejection;

    const expiresAtMs = Math.max(draft.nowMs + command.holdMs, expiryOf(order));
    const changes = expiresAtMs > expiryOf(order) || addsMetadata(draft, metadataOf(order));
    return newStatus(changes ? changeOrder(draft, order, 'extend', { expiresAtMs }) : order);
  },

  'cancel-order'(draft, command) {
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    const rejection = checkChange(order, 'cancel') ?? checkOrderMetadata(draft, order);
    return rejection ?? newStatus(changeOrder(draft, order, 'cancel'));
  },

  'update-order'(draft, command) {
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    const { orderId, state: orderState, version } = order;
    if (!addsMetadata(draft, metadataOf(order))) return { orderId, orderState, version, unchanged: true };
    return (
      checkOrderMetadata(draft, order) ?? { orderId, orderState, version: changeOrder(draft, order, 'update').version }
    );
  },

  'refund-order'(draft, command) {
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    countWork(draft, order);
    const { restock, lines } = command;
    const unfit =
      checkChange(order, 'refund') ?? checkOrderMetadata(draft, order) ?? (lines && checkInOrder(order, lines));
    if (unfit) return unfit;

    const split = splitUnits(draft, order, lines ?? order.lines);
    return checkRefund(draft, order, split) ?? refund(draft, order, split, restock);
  },

  'transfer-order'(draft, command) {
    const order = currentOrder(draft, command);
    if (order instanceof Rejection) return order;
    countWork(draft, order);
    const { orderId, toId, lines, newOrderId = draft.cause.id } = command;
    const { userId: fromId, currency, payment } = order;
    const unfit =
      checkOwner(order, command.fromId) ??
      checkSalesLive(draft, order) ??
      checkChange(order, 'transfer') ??
      checkNotFrozen(draft, fromId) ??
      (fromId === toId ? reject('own_order', { orderId }) : lines && checkInOrder(order, lines));
    if (unfit) return unfit;

    const { taken, kept } = splitUnits(draft, order, lines ?? order.lines);
    const rejection =
      checkUnfulfilled(order, taken) ??
      (kept.length > 0 ? checkOrderId(draft, newOrderId) : checkOrderMetadata(draft, order)) ??
      checkLimits(draft, toId, cartOf(draft, taken));
    if (rejection) return rejection;

    const owners = { userId: toId, payerId: payerOf(order) === toId ? undefined : payerOf(order) };
    if (kept.length === 0) return newStatus(changeOrder(draft, order, 'transfer', owners, { fromId }));
    const origin = { orderId: newOrderId, holdMs: 0, currency, payment, fromOrderId: orderId };
    const paidOrderId = payment && (order.paidOrderId ?? orderId);
    const moved = { ...origin, paidOrderId, ...owners, ...fieldsWith(draft, taken) };
    return newStatus(splitOrder(draft, order, fieldsWith(draft, kept), moved));
  },
});
