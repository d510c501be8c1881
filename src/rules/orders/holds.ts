import { entriesOf, HOLD } from '../due.js';
import { NO_QUOTAS, type Sale } from '../sales/tables.js';
import { promotionScope, quotaScope, saleScope, userScope } from '../scopes.js';
import type { Order } from './order.js';

/** A hold is indexed by deadline for its user, its promotion, and each of its sales and their quotas. */
export function holdEntries(order: Order, saleOf: (saleId: string) => Readonly<Sale> | undefined): string[] {
  const scopes = [userScope(order.userId)];
  for (const { saleId } of order.lines) {
    scopes.push(saleScope(saleId));
    for (const quotaId of saleOf(saleId)?.quotaIds ?? NO_QUOTAS) {
      if (!scopes.includes(quotaScope(quotaId))) scopes.push(quotaScope(quotaId));
    }
  }
  if (order.more?.promotionId !== undefined) scopes.push(promotionScope(order.more.promotionId));
  return entriesOf(HOLD, order.orderId, order.expiresAtMs, scopes);
}
