import type { Account } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { promotionUses, voucherUses } from '../promotions/audit.js';
import type { TakenSeat } from '../quotas/audit-seats.js';
import { heldInQuota, soldInQuota } from '../quotas/audit.js';
import { allowance } from '../sales/audit-limits.js';
import type { Sales } from '../sales/audit-values.js';
import { held, revenue, sold, waitingCount } from '../sales/audit.js';
import { campaignScope, promotionScope, saleScope } from '../scopes.js';
import { heldFunds, deadlineCount } from '../users/audit.js';
import type { Line, Order } from './order.js';

/* What an order accounts for. This shares no code with the rules' accounting, which it checks. */

interface AuditedLine extends Pick<Order, 'state' | 'userId'> {
  line: Line;
  /** Whether its units are paid for, or were refunded and not put back. */
  isGone: boolean;
}

function auditedLinesOf({ lines, state, userId, restocked, more }: Order): AuditedLine[] {
  const isGone = state === 'confirmed' || (state === 'refunded' && !restocked);
  const audited = lines.map((line): AuditedLine => ({ line, state, userId, isGone }));
  for (const line of more?.refundedLines ?? []) {
    audited.push({ line, state: 'refunded', userId: line.userId, isGone: !line.restock });
  }
  return audited;
}

export const allLinesOf = ({ lines, more }: Order): readonly Line[] =>
  more?.refundedLines ? [...lines, ...more.refundedLines] : lines;

/** Visits each counter that an order is part of. */
export function eachCount(order: Order, sales: Sales, visit: (account: Account, key: string, amount: number) => void) {
  for (const { line, state, userId, isGone } of auditedLinesOf(order)) {
    const { saleId, quantity, price } = line;
    const sale = sales.get(saleId);
    if (!sale) continue;
    const keepsCodes = state === 'refunded' && sale.kind === 'codes';
    if (state === 'waiting') visit(waitingCount, pair(saleId, quantity), 1);
    if (state === 'held') visit(held, saleId, quantity);
    if (isGone || keepsCodes) visit(sold, saleId, quantity);
    if (state === 'confirmed') visit(revenue, saleId, quantity * price);
    if (state === 'held' || isGone) {
      for (const quotaId of sale.quotaIds ?? []) visit(isGone ? soldInQuota : heldInQuota, quotaId, quantity);
    }
    if (state !== 'waiting' && state !== 'held' && state !== 'confirmed' && !keepsCodes) continue;
    visit(allowance, pair(userId, saleScope(saleId)), quantity);
    if (sale.campaignId !== undefined) visit(allowance, pair(userId, campaignScope(sale.campaignId)), quantity);
  }

  const { userId, state, more } = order;
  if (more?._voucher !== undefined && state !== 'cancelled' && state !== 'expired') {
    const { promotionId = '', payerId = userId } = more;
    visit(promotionUses, promotionId, 1);
    visit(voucherUses, pair(promotionId, more._voucher), 1);
    visit(allowance, pair(payerId, promotionScope(promotionId)), 1);
  }
  if (state !== 'held') return;
  visit(deadlineCount, userId, 1);
  if (more?.currency === undefined) visit(heldFunds, userId, order.walletTotal);
}

export function seatsTakenBy(order: Order, sales: Sales): TakenSeat[] {
  if (!allLinesOf(order).some((line) => line.seats)) return [];
  return auditedLinesOf(order).flatMap(({ line: { saleId, seats = [] }, state, isGone }) => {
    const quotaId = sales.get(saleId)?.seatQuotaId;
    if (quotaId === undefined || (state !== 'held' && !isGone)) return [];
    return seats.map((seat) => ({ key: pair(quotaId, seat), state: isGone ? 'sold' : 'held', orderId: order.orderId }));
  });
}
