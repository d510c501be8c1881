import type { Draft } from '../../store/draft.js';
import { addToTotal } from '../../store/totals.js';
import { type Order, payerOf, PRUNED_LONE_ORDERS, PRUNED_ORDERS } from '../../tables/orders.js';
import { promotions, usedVoucher } from '../../tables/promotions.js';
import { freeIn, quotas } from '../../tables/quotas.js';
import { campaigns, NO_QUOTAS, type Sale, sales } from '../../tables/sales.js';
import { quotaScope, saleScope } from '../../tables/scopes.js';
import { setSeats } from '../quotas/seats.js';
import { quotasOf } from '../sales/sale.js';
import { addToAllowance } from '../users/allowances.js';
import { countAsHeld } from '../users/wallets.js';
import { beforeFreeing, countWaiting, isStep, wakeWaiting } from '../waiting/list.js';
import { footprintOf, heldFundsOf, partsOf, voucherUsedBy } from './footprint.js';
import { recount } from './listing.js';

/** The net change to what one user has of one sale. */
interface Change extends ReturnType<typeof footprintOf> {
  userId: string;
  sale: Sale;
}

/** Adds what an order accounts for to some changes, or takes it out. */
function tally(draft: Draft, changes: Change[], order: Order, sign: 1 | -1): void {
  for (const part of partsOf(order)) {
    const { userId } = part;
    for (const line of part.lines) {
      let change: Change | undefined;
      for (const it of changes) if (it.sale.saleId === line.saleId && it.userId === userId) change = it;
      if (!change) {
        const sale = sales(draft).require(line.saleId);
        changes.push((change = { userId, sale, held: 0, sold: 0, soldInQuota: 0, revenue: 0, used: 0 }));
      }
      const { held, sold, soldInQuota, revenue, used } = footprintOf(part, line, change.sale);
      change.held += sign * held;
      change.sold += sign * sold;
      change.soldInQuota += sign * soldInQuota;
      change.revenue += sign * revenue;
      change.used += sign * used;
    }
  }
}

function addToAllowances(draft: Draft, userId: string, { limitId, campaignId }: Sale, used: number, pruned = 0) {
  addToAllowance(draft, userId, limitId, used, pruned);
  if (campaignId !== undefined)
    addToAllowance(draft, userId, campaigns(draft).require(campaignId).limitId, used, pruned);
}

/** Adds to the uses of a voucher, its promotion and its user, and to the part of them that has no order behind it. */
function addUses(draft: Draft, order: Order, uses: number, pruned = 0): void {
  const { row, rows } = usedVoucher(draft, order.promotionId!, order.voucher!);
  const promotion = promotions(draft).edit(row.promotionId);
  rows.set({ ...row, uses: row.uses + uses, pruned: row.pruned + pruned });
  promotion.uses += uses;
  promotion.pruned += pruned;
  addToAllowance(draft, payerOf(order), promotion.limitId, uses, pruned);
}

/** Marks an order's seats as held or sold to `orderId`, or as `free`. */
function markSeats(draft: Draft, order: Order, orderId: string | undefined, free = false): void {
  for (const part of partsOf(order)) {
    for (const line of part.lines) {
      if (!line.seats) continue;
      const sale = sales(draft).require(line.saleId);
      const { held, soldInQuota } = footprintOf(part, line, sale);
      const state = free ? 'free' : held ? 'held' : 'sold';
      if (held + soldInQuota > 0) draft.runOn(() => setSeats(draft, sale.seatQuotaId!, line.seats!, state, orderId));
    }
  }
}

/**
 * The only place where orders take or give back stock, seats, allowances and vouchers: what an order accounted for is
 * taken out, and what it now accounts for is put in. A transfer may leave a `remainder` beside it.
 */
export function account(draft: Draft, before: Order | undefined, order: Order, remainder?: Order): void {
  const changes: Change[] = [];
  if (before) tally(draft, changes, before, -1);
  tally(draft, changes, order, 1);
  if (remainder) tally(draft, changes, remainder, 1);
  for (const { sale, held, soldInQuota } of before && isStep(draft) ? changes : []) {
    if (held + soldInQuota >= 0 && sale.seatQuotaId === undefined) continue;
    beforeFreeing(draft, saleScope(sale.saleId), sale);
    for (const quota of quotasOf(draft, sale)) beforeFreeing(draft, quotaScope(quota.quotaId), quota);
  }

  let taken = 0;
  for (const { userId, sale: known, held, sold, soldInQuota, revenue, used } of changes) {
    if (held === 0 && sold === 0 && soldInQuota === 0 && revenue === 0 && used === 0) continue;
    const sale = sales(draft).edit(known.saleId);
    sale.held += held;
    sale.sold += sold;
    sale.revenue += revenue;
    for (const quotaId of sale.quotaIds ?? NO_QUOTAS) {
      const quota = quotas(draft).edit(quotaId);
      quota.held += held;
      quota.sold += soldInQuota;
    }
    addToAllowances(draft, userId, sale, used);
    taken += held + soldInQuota;
  }
  // The rules have checked. This is a last guard against overselling, in case one forgets to.
  for (const { sale: known } of taken > 0 ? changes : []) {
    const sale = sales(draft).require(known.saleId);
    if (freeIn(sale) < 0 || (sale.quotaIds && quotasOf(draft, sale).some((quota) => freeIn(quota) < 0))) {
      throw new Error(`${sales.describe(sale.saleId)} would be oversold`);
    }
  }

  const [used, uses] = [voucherUsedBy(before), voucherUsedBy(remainder ?? order)];
  if (used !== uses) addUses(draft, before ?? order, uses === undefined ? -1 : 1);
  if (before?.state === 'waiting') countWaiting(draft, before, -1);
  if (order.state === 'waiting') countWaiting(draft, order, 1);
  countAsHeld(draft, order.userId, heldFundsOf(order) - heldFundsOf(before));

  const keepsSeats = order.state === 'confirmed' && order.lines === before?.lines;
  if (before && !keepsSeats) markSeats(draft, before, undefined, true);
  markSeats(draft, order, order.orderId);
  if (remainder) markSeats(draft, remainder, remainder.orderId);
  if (taken < 0) for (const { saleId } of before!.lines) wakeWaiting(draft, saleScope(saleId));
}

/** Its sale was cancelled, and its refund has yet to run or has met a full wallet. */
export const isOwedRefund = (draft: Draft, { state, lines }: Order) =>
  state === 'confirmed' && lines.some(({ saleId }) => sales(draft).require(saleId).cancelled);

/** For an order that is being pruned. What it sold and used up stays counted, marked as having no order behind it. */
export function accountForPruned(draft: Draft, order: Order): void {
  for (const part of partsOf(order)) {
    for (const line of part.lines) {
      const sale = sales(draft).require(line.saleId);
      const { sold, soldInQuota, revenue, used } = footprintOf(part, line, sale);
      const before = sale.pruned ?? { sold: 0, revenue: 0, refunded: 0 };
      const refunded = before.refunded + (part.state === 'refunded' ? sold : 0);
      sales(draft).update(sale, { pruned: { sold: before.sold + sold, revenue: before.revenue + revenue, refunded } });
      addToAllowances(draft, part.userId, sale, 0, used);
      for (const quota of quotasOf(draft, sale)) quotas(draft).update(quota, { pruned: quota.pruned + soldInQuota });
    }
  }
  markSeats(draft, order, undefined);
  recount(draft, order, undefined);
  if (voucherUsedBy(order) !== undefined) addUses(draft, order, 0, 1);
  addToTotal(draft, PRUNED_ORDERS, 1);
  if (order.digest === undefined) addToTotal(draft, PRUNED_LONE_ORDERS, 1);
}
