import type { Draft } from '../../store/draft.js';
import { holdings } from '../assets/tables.js';
import { anyDue, peekScopes } from '../due.js';
import { peekUse } from '../promotions/uses.js';
import { freeSeats, seats } from '../quotas/seats.js';
import { campaigns, peekSale, stockScopesOf } from '../sales/tables.js';
import { campaignScope, saleScope } from '../scopes.js';
import { peekAllowance, shoppers } from '../users/shoppers.js';
import { funds } from '../users/wallets.js';
import { type Line, type Order, payerOf } from './order.js';
import { peekOrder } from './tables.js';

/** Announces everything that an order of these lines reads when it is made or changed. */
export function peekLines(draft: Draft, userId: string, lines: readonly Pick<Line, 'saleId' | 'seats'>[]): void {
  shoppers(draft).peek(userId);
  for (const line of lines) {
    const sale = peekSale(draft, line.saleId);
    if (!sale) continue;
    peekAllowance(draft, userId, saleScope(line.saleId));
    if (anyDue(draft)) peekScopes(draft, stockScopesOf(line.saleId, sale));
    if (sale.payment === 'wallet') funds(draft).peek(userId);
    if (sale.currency !== undefined) holdings(draft).peek(userId, sale.currency);
    if (sale.campaignId !== undefined) {
      campaigns(draft).peek(sale.campaignId);
      peekAllowance(draft, userId, campaignScope(sale.campaignId));
    }
    if (sale.seatQuotaId === undefined) continue;
    if (line.seats) for (const seat of line.seats) seats(draft).peek(sale.seatQuotaId, seat);
    else freeSeats(draft).peekStored(sale.seatQuotaId, 0);
  }
}

export function peekAccounts(draft: Draft, order: Order): void {
  const { userId, lines, more } = order;
  peekLines(draft, userId, lines);
  if (!more) return;
  if (more.payerId !== undefined) peekLines(draft, more.payerId, lines);
  if (more._voucher !== undefined) peekUse(draft, more._voucher, payerOf(order));
  for (const line of more.refundedLines ?? []) peekLines(draft, line.userId, [line]);
}

export function peekChange(draft: Draft, orderId: string): Order | undefined {
  const order = peekOrder(draft, orderId);
  if (order) peekAccounts(draft, order);
  return order;
}
