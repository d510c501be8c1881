import type { Sale } from '../sales/tables.js';
import { campaignScope, saleScope, type Scope } from '../scopes.js';
import type { Line, Order, RefundedLine } from './order.js';

/** An order, or what a partial refund took out of one. */
export type Part = Pick<Order, 'userId' | 'state' | 'restocked' | 'lines'>;

export function partsOf(order: Order): Part[] {
  const refunded = order.more?.refundedLines;
  return refunded ? [order, ...refunded.map(asPart)] : [order];
}

const asPart = (line: RefundedLine): Part => ({
  userId: line.userId,
  state: 'refunded',
  restocked: line.restock,
  lines: [line],
});

/** What a line adds to the counters of its sale and of that sale's quotas, and to its user's allowances. */
export function footprintOf({ state, restocked }: Part, { quantity, price }: Line, sale: Readonly<Sale>) {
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

/** The key of the voucher of which an order counts as a use. A refund does not give it back. */
export const voucherUsedBy = ({ state, more }: Order) =>
  state === 'cancelled' || state === 'expired' ? undefined : more?._voucher;

/** The allowances that a sale's units count against. */
export function scopesOf(saleId: string, { campaignId }: Readonly<Sale>): Scope[] {
  return campaignId === undefined ? [saleScope(saleId)] : [saleScope(saleId), campaignScope(campaignId)];
}
