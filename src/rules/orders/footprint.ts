import type { Line, Order, RefundedLine } from '../../tables/orders.js';
import type { Sale } from '../../tables/sales.js';

/*
 * What an order accounts for, as it stands. The rules keep the counters in step with this, and the audit checks them.
 */

/** An order, or what a partial refund took out of one. */
export type Part = Pick<Order, 'userId' | 'state' | 'restocked' | 'lines'>;

const asPart = (line: RefundedLine): Part => ({
  userId: line.userId,
  state: 'refunded',
  restocked: line.restock || undefined,
  lines: [line],
});

export const partsOf = (order: Order): Part[] =>
  order.refundedLines ? [order, ...order.refundedLines.map(asPart)] : [order];

/** What a line adds to the counters of its sale and of that sale's quotas, and to its user's allowances. */
export function footprintOf({ state, restocked }: Part, { quantity, price }: Line, sale: Pick<Sale, 'kind'>) {
  const inQuota = state === 'confirmed' || (state === 'refunded' && !restocked);
  // An issued code cannot be taken back, so it stays sold and counts against the limit.
  const keepsCodes = state === 'refunded' && sale.kind === 'codes';
  return {
    held: state === 'held' ? quantity : 0,
    sold: inQuota || keepsCodes ? quantity : 0,
    soldInQuota: inQuota ? quantity : 0,
    revenue: state === 'confirmed' ? quantity * price : 0,
    used: state === 'held' || state === 'confirmed' || state === 'waiting' || keepsCodes ? quantity : 0,
  };
}

export const paidByWallet = (order: Order | undefined) =>
  order?.state === 'held' || order?.state === 'confirmed' ? order.walletTotal : 0;

export const heldFundsOf = (order: Order | undefined) =>
  order?.state === 'held' && order.currency === undefined ? order.walletTotal : 0;

/** The key of the voucher of which an order counts as a use. A refund does not give it back. */
export const voucherUsedBy = (order: Order | undefined) =>
  order?.state === 'cancelled' || order?.state === 'expired' ? undefined : order?.voucher;
