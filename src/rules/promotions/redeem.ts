import type { Draft } from '../../store/draft.js';
import { reject } from '../rule.js';
import { promotionScope } from '../scopes.js';
import { usedAllowance } from '../users/shoppers.js';
import { closeIfShort } from '../waiting/closing.js';
import { hasEnded, isEarly } from '../window.js';
import { CAPS, type Promotion, promotions, vouchers } from './tables.js';

/** In two parts, since a price times a percentage may be too large to be exact. */
const percentOf = (price: number, percent: number) =>
  ((price - (price % 100)) / 100) * percent + Math.floor(((price % 100) * percent) / 100);

export const priceWith = ({ amountOff, percentOff = 0 }: Readonly<Promotion>, price: number) =>
  Math.max(price - (amountOff ?? percentOf(price, percentOff)), 0);

export function whyNotFor(promotion: Readonly<Promotion>, lines: readonly { saleId: string }[], nowMs: number) {
  if (isEarly(promotion, nowMs)) return 'not_started';
  if (hasEnded(promotion, nowMs)) return 'ended';
  if (promotion.paused) return 'paused';
  return lines.some(({ saleId }) => promotion.saleIds.includes(saleId)) ? undefined : 'other_sales';
}

export function checkUses(draft: Draft, key: string, userId: string) {
  const { promotionId, uses } = vouchers(draft).require(key);
  const promotion = promotions(draft).require(promotionId);
  const scope = promotionScope(promotionId);
  const used = { usesPerCode: uses, maxUses: promotion.uses, perUserLimit: usedAllowance(draft, userId, scope) };
  const cap = CAPS.find((name) => used[name] >= (promotion[name] ?? Infinity));
  if (!cap) return undefined;
  return reject('voucher_used_up', { promotionId, cap, limit: promotion[cap]! }, scope, () =>
    closeIfShort(draft, promotion.saleIds),
  );
}
