import type { Draft } from '../../store/draft.js';
import { checkMetadata } from '../metadata.js';
import { checkUses } from '../promotions/redeem.js';
import { Rejection, type Rule } from '../rule.js';
import { checkDebit, checkNotFrozen } from '../users/wallets.js';
import { cartOf, checkLimits, checkTakings } from './cart.js';
import { checkSalesLive, currentOrder, peekCurrent } from './current.js';
import type { Order } from './order.js';
import { checkSeats, checkStock, giveWayToDue } from './supply.js';
import { changeOrder, checkChange } from './transitions.js';
import { orderStatus } from './views.js';

const wasHeld = ({ more }: Order) => more?._place === undefined || more._served;

/** Like a hold, a revived order does not mind that its sale or promotion has since been paused or has ended. */
function checkRevival(draft: Draft, { userId, lines, total, walletTotal, more }: Order) {
  const cart = cartOf(draft, lines);
  const overLimit =
    (more?._voucher === undefined ? undefined : checkUses(draft, more._voucher, userId)) ??
    checkLimits(draft, userId, cart);
  if (overLimit) return overLimit;
  giveWayToDue(draft, cart);
  return (
    checkSeats(draft, cart) ??
    checkStock(draft, cart) ??
    (walletTotal > 0 ? checkDebit(draft, userId, walletTotal, more?.currency) : undefined) ??
    checkTakings(cart, total)
  );
}

export const confirmOrder: Rule<'confirm-order'> = {
  peek: peekCurrent,
  decide(draft, { orderId, revive }) {
    const order = currentOrder(draft, orderId);
    if (order instanceof Rejection) return order;
    const cancelled = checkSalesLive(draft, order);
    if (cancelled) return cancelled;
    const revives = revive && order.state === 'expired' && wasHeld(order);
    const wrongState = revives ? undefined : checkChange(order, 'confirm');
    if (wrongState?.reason === 'order_confirmed') return orderStatus(order);
    const rejection =
      (wrongState as Rejection<Exclude<NonNullable<typeof wrongState>['reason'], 'order_confirmed'>> | undefined) ??
      checkNotFrozen(draft, order.userId) ??
      checkMetadata(draft, order.metadata) ??
      (revives ? checkRevival(draft, order) : undefined);
    return rejection ?? orderStatus(changeOrder(draft, order, revives ? 'revive' : 'confirm'));
  },
};
