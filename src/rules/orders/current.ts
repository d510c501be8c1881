import { limits } from '../../contract/limits.js';
import { fitsAsJson } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import { prunedIds } from '../../store/id-sets.js';
import { totals } from '../../store/totals.js';
import { expiryOf, metadataOf, type Order, orders, PRUNED_LONE_ORDERS, prunedLoneId } from '../../tables/orders.js';
import { sales } from '../../tables/sales.js';
import { saleScope } from '../../tables/scopes.js';
import { checkMetadata } from '../changes.js';
import { Overdue, whenDue } from '../due.js';
import { reject } from '../rule.js';
import { endedBefore } from '../waiting/closing.js';
import { giveWayForWaiting } from '../waiting/list.js';
import { changeOrder, scopesIfNear } from './transitions.js';

/* Finding the order that a command names, and expiring one that has run out. */

/** When an order ran out, if it has and is not expired yet. */
function dueSince(draft: Draft, order: Order): number | undefined {
  if (order.state === 'held') return expiryOf(order) <= draft.nowMs ? expiryOf(order) : undefined;
  const sale = order.state === 'waiting' && sales(draft).require(order.lines[0]!.saleId);
  return sale && endedBefore(draft, sale) ? sale.endsAtMs : undefined;
}

export function expireIfDue(draft: Draft, order: Order | undefined): boolean {
  const expiresAtMs = order && dueSince(draft, order);
  if (expiresAtMs === undefined) return false;
  changeOrder(draft, order!, 'expire', order!.state === 'waiting' ? { expiresAtMs } : undefined);
  return true;
}

// This also runs shortly before a long hold is due, and then indexes its deadline under its scopes.
whenDue(orders, (draft, orderId) => {
  const order = orders(draft).get(orderId);
  if (!order || expireIfDue(draft, order) || order.scopes) return;
  const scopes = scopesIfNear(draft, order);
  if (scopes) orders(draft).update(order, { scopes });
});

/** An id stays taken when its order is pruned. */
const wasPruned = (draft: Draft, orderId: string) =>
  prunedIds.has(draft, orderId) ||
  (totals(draft).get(PRUNED_LONE_ORDERS) && prunedIds.has(draft, prunedLoneId(orderId)));

export const checkOrderId = (draft: Draft, orderId: string) =>
  orders(draft).get(orderId) || wasPruned(draft, orderId) ? reject('order_exists', { orderId }) : undefined;

/** The order that a command names. If it is due and clean-up has not reached it, it expires before the command. */
export function currentOrder(
  draft: Draft,
  { orderId, ifVersion }: { orderId: string; ifVersion?: number | undefined },
) {
  const order = orders(draft).get(orderId);
  if (!order) return reject('unknown_order', wasPruned(draft, orderId) ? { orderId, pruned: true } : { orderId });
  if (dueSince(draft, order) !== undefined) throw new Overdue(() => expireIfDue(draft, orders(draft).get(orderId)));
  if (order.state === 'waiting') giveWayForWaiting(draft, saleScope(order.lines[0]!.saleId));
  const { version } = order;
  return (ifVersion ?? version) === version ? order : reject('version_changed', { orderId, version });
}

export const checkOwner = ({ orderId, userId }: Order, owner = userId) =>
  owner === userId ? undefined : reject('not_owner', { orderId });

export function checkSalesLive(draft: Draft, { lines }: Pick<Order, 'lines'>) {
  for (const { saleId } of lines)
    if (sales(draft).require(saleId).cancelled) return reject('sale_cancelled', { saleId });
  return undefined;
}

/** Skips the merge if the order has only its first, short metadata, to which no command can add too much. */
export function checkOrderMetadata(draft: Draft, order: Order) {
  const isShort = !order.laterMetadata && fitsAsJson(order.metadata ?? {}, limits.keptMetadataBytes / 2);
  return isShort ? undefined : checkMetadata(draft, metadataOf(order));
}
