import type { Draft } from '../../store/draft.js';
import { quotas } from '../../tables/quotas.js';
import { NO_QUOTAS, type Sale, sales, viewSale } from '../../tables/sales.js';
import { quotaScope, saleScope } from '../../tables/scopes.js';
import { reject } from '../rule.js';

/* A sale as the rules look at it. */

export const checkSale = (draft: Draft, saleId: string) =>
  sales(draft).get(saleId) ? undefined : reject('unknown_sale', { saleId });

/** The sale, if it exists and is not cancelled. */
export function liveSale(draft: Draft, saleId: string) {
  const sale = sales(draft).get(saleId);
  if (!sale) return reject('unknown_sale', { saleId });
  return sale.cancelled ? reject('sale_cancelled', { saleId }) : sale;
}

export const quotasOf = (draft: Draft, { quotaIds = NO_QUOTAS }: Sale) =>
  quotaIds.map((quotaId) => quotas(draft).require(quotaId));

/** The scopes in which an overdue hold may be keeping units from a sale. */
export const stockScopesOf = ({ saleId, quotaIds = NO_QUOTAS }: Sale) => [
  saleScope(saleId),
  ...quotaIds.map(quotaScope),
];

export const currentView = (draft: Draft, sale: Sale) => viewSale(sale, quotasOf(draft, sale));

export function stockLevel(draft: Draft, sale: Sale) {
  const { saleId, stock, available } = currentView(draft, sale);
  return { saleId, stock, available };
}
