import type { Draft } from '../../store/draft.js';
import { itemsIn } from '../../store/list.js';
import { type Order, orders } from '../../tables/orders.js';
import { promotions } from '../../tables/promotions.js';
import { type Sale, saleOrders, sales } from '../../tables/sales.js';
import { tasks } from '../../tables/scopes.js';
import { partOfTask, startTask, TASK_PART, whenDue } from '../due.js';
import { emit } from '../emit.js';
import { expireIfDue } from '../orders/current.js';
import { checkRefund, refund } from '../orders/refund.js';
import { changeOrder } from '../orders/transitions.js';
import { splitUnits } from '../orders/units.js';
import { Rejection, type Rule } from '../rule.js';
import { currentView, liveSale } from './sale.js';

/** The task that ends the orders of a cancelled sale. */
const SWEEP = 'cancellation';

/** With ids like UUIDs, these hold about one part's worth of orders. */
const PAGES_PER_PART = 40;

const hasUnitsOf = (order: Order | undefined, saleId: string): order is Order =>
  (order?.state === 'confirmed' || order?.state === 'held' || order?.state === 'waiting') &&
  order.lines.some((line) => line.saleId === saleId);

/** Cancels a held or waiting order whole. Of a confirmed one, it refunds the units of this sale. */
function endOrder(draft: Draft, order: Order, saleId: string): void {
  const reason = 'sale_cancelled';
  if (expireIfDue(draft, order)) return;
  if (order.state !== 'confirmed') {
    changeOrder(draft, order, 'cancel', { reason });
    return;
  }
  const ofSale = order.lines.filter((line) => line.saleId === saleId);
  const split = splitUnits(draft, order, ofSale);
  // A wallet that is too full for its refund leaves the order confirmed, for `refund-order` later.
  if (!checkRefund(draft, order, split)) refund(draft, order, split, true, reason);
}

whenDue(SWEEP, (draft, saleId) => {
  const sale = sales(draft).require(saleId);
  const { atMs, sweptTo: from } = sale.cancelled!;
  if (from === undefined) return false;

  const { items, isAll } = saleOrders.next(draft, sale, from, PAGES_PER_PART);
  for (const { id } of items.slice(0, TASK_PART.things)) orders(draft).prefetch(id);
  let swept = 0;
  for (const hasRoom = partOfTask(draft); swept < items.length && hasRoom(); swept++) {
    const order = orders(draft).get(items[swept]!.id);
    if (hasUnitsOf(order, saleId)) draft.runOn(() => endOrder(draft, order, saleId));
  }
  const isDone = isAll && swept === items.length;
  sales(draft).update(sale, { cancelled: { atMs, sweptTo: isDone ? undefined : items[swept - 1]!.number } });
  return !isDone;
});

/**
 * The confirmed units of pruned orders. The prune of version 0.2.0 did not count apart the units that were refunded and
 * stayed sold. The takings tell them apart if every unit had one price, and otherwise they are included.
 */
function prunedUnits(draft: Draft, { saleId, pruned, price, topPrice }: Sale): number {
  if (!pruned) return 0;
  const hasOnePrice = price > 0 && topPrice === undefined && !promotions.indexes.bySale(draft).first(saleId);
  return hasOnePrice ? pruned.revenue / price : pruned.sold - pruned.refunded;
}

/** Asks for what the sweep of a sale with few orders reads. */
export function prefetchSweep(draft: Draft, { saleId }: { saleId: string }): void {
  tasks(draft).prefetch(SWEEP, saleId);
  saleOrders.pages.indexes.inOrder(draft).prefetch(saleId, 0);
  for (const { id } of itemsIn(saleOrders.tailOf(sales(draft).prefetch(saleId)))) orders(draft).prefetch(id);
}

export const cancelSale: Rule<'cancel-sale'> = (draft, { saleId }) => {
  const before = liveSale(draft, saleId);
  if (before instanceof Rejection) return before;
  const sale = sales(draft).update(before, { cancelled: { atMs: draft.nowMs, sweptTo: 0 } });
  const unrefunded = prunedUnits(draft, sale);
  const facts = { saleId, ...(unrefunded > 0 && { unrefunded }) };
  emit(draft, 'sale.cancelled', { ...facts, sale: currentView(draft, sale) });
  startTask(draft, SWEEP, saleId);
  return facts;
};
