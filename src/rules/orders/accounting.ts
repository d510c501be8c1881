import type { Draft } from '../../store/draft.js';
import { deadlines } from '../due.js';
import { addUses } from '../promotions/uses.js';
import { type Seat, setSeat } from '../quotas/seats.js';
import { quotas } from '../quotas/tables.js';
import { sales } from '../sales/tables.js';
import { saleScope } from '../scopes.js';
import { addToAllowance, editShopper } from '../users/shoppers.js';
import { countWaiting, offerToWaiting } from '../waiting/list.js';
import { eachLine, footprintOf, scopesOf, voucherUsedBy } from './footprint.js';
import { holdEntries } from './holds.js';
import { hasSeats, type Order, payerOf } from './order.js';

/**
 * The only place where orders take or give back stock, seats, allowances and vouchers: what an order accounted for is
 * taken out, and what it now accounts for is put in. A transfer may leave a `remainder` beside it.
 */
export function account(draft: Draft, before: Order | undefined, order: Order, remainder?: Order): void {
  let taken = before ? count(draft, before, -1) : 0;
  taken += count(draft, order, 1);
  if (remainder) taken += count(draft, remainder, 1);

  if (order.lines.some(hasSeats) || before?.lines.some(hasSeats)) moveSeats(draft, before, [order, remainder]);
  if (taken < 0) for (const { saleId } of before!.lines) offerToWaiting(draft, saleScope(saleId));
}

/** Returns the change in the units that are held or sold. */
function count(draft: Draft, order: Order, sign: 1 | -1): number {
  let taken = 0;
  eachLine(order, (line, state, restock, userId) => {
    const sale = sales(draft).edit(line.saleId);
    const { held, sold, soldInQuota, revenue, used } = footprintOf(state, restock, line, sale);
    sale.held += sign * held;
    sale.sold += sign * sold;
    sale.revenue += sign * revenue;
    taken += sign * (held + soldInQuota);
    if (used > 0) for (const scope of scopesOf(line.saleId, sale)) addToAllowance(draft, userId, scope, sign * used);
    if (!sale.quotaIds) return;
    for (const quotaId of sale.quotaIds) {
      const quota = quotas(draft).edit(quotaId);
      quota.held += sign * held;
      quota.sold += sign * soldInQuota;
    }
  });
  const voucher = voucherUsedBy(order);
  if (voucher !== undefined) addUses(draft, voucher, payerOf(order), sign);
  if (order.state === 'waiting') countWaiting(draft, order, sign);
  if (order.state === 'held') countHold(draft, order, sign);
  return taken;
}

function countHold(draft: Draft, order: Order, sign: 1 | -1): void {
  for (const entry of holdEntries(order, (saleId) => sales(draft).require(saleId))) {
    deadlines(draft)[sign > 0 ? 'add' : 'remove'](entry);
  }
  const shopper = editShopper(draft, order.userId);
  shopper.holdCount += sign;
  if (order.more?.currency === undefined) shopper.heldFunds += sign * order.walletTotal;
}

/** Visits each seat that an order holds or has bought. */
export function eachSeat(
  draft: Draft,
  order: Order,
  visit: (quotaId: string, seat: string, state: Seat['state']) => void,
) {
  eachLine(order, (line, state, restock) => {
    const sale = sales(draft).require(line.saleId);
    const { held, soldInQuota } = footprintOf(state, restock, line, sale);
    if (held + soldInQuota > 0)
      for (const seat of line.seats ?? []) visit(sale.seatQuotaId!, seat, held ? 'held' : 'sold');
  });
}

function moveSeats(draft: Draft, before: Order | undefined, after: (Order | undefined)[]): void {
  if (before) eachSeat(draft, before, (quotaId, seat) => setSeat(draft, quotaId, seat, 'free', ''));
  for (const order of after) {
    if (order) eachSeat(draft, order, (quotaId, seat, state) => setSeat(draft, quotaId, seat, state, order.orderId));
  }
}
