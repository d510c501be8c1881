import type { Draft } from '../../store/draft.js';
import { reject } from '../rule.js';
import { type Sale, sales } from './tables.js';

export const checkSale = (draft: Draft, saleId: string) =>
  sales(draft).get(saleId) ? undefined : reject('unknown_sale', { saleId });

export const checkNotCancelled = (draft: Draft, saleId: string) =>
  sales(draft).require(saleId).cancelled && reject('sale_cancelled', { saleId });

export const checkLive = (draft: Draft, saleId: string) => checkSale(draft, saleId) ?? checkNotCancelled(draft, saleId);

export function checkKind(draft: Draft, saleId: string, wanted: Sale['kind']) {
  const { kind } = sales(draft).require(saleId);
  return kind === wanted ? undefined : reject('wrong_sale_kind', { saleId, kind });
}
