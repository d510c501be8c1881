import type { CommandOrStep } from '../../contract/commands.js';
import type { Draft } from '../../store/draft.js';
import { CAPS, promotions, removedVouchers, viewPromotion, vouchers } from '../../tables/promotions.js';
import { checkWindow, loosest, newLimitId, windowAfter } from '../changes.js';
import { emit } from '../emit.js';
import { checkEach, reject, rules } from '../rule.js';
import { checkSale } from '../sales/sale.js';
import { checkOneCurrency, findVoucher } from './redeem.js';
import { MOST_GUESSES, voucherKey } from './spelling.js';

/** How many old spellings are tried for each code. A command's codes share one bound, so a long list stays quick. */
const guessesFor = (codes: readonly string[]) => Math.ceil(MOST_GUESSES / codes.length);

/** Asks whether the vouchers that are to be added were once removed, if the promotion ever removed any. */
export function prefetchRemoved(draft: Draft, { promotionId, codes }: CommandOrStep<'add-vouchers'>): void {
  if (promotions(draft).prefetch(promotionId)?.removedVouchers === undefined) return;
  for (const code of codes) removedVouchers(draft).prefetch(promotionId, voucherKey(code));
}

export const promotionRules = rules({
  'create-promotion'(draft, command) {
    const { promotionId, saleIds, percentOff, amountOff, maxUses, usesPerCode, perUserLimit, maxUnits } = command;
    if (promotions(draft).get(promotionId)) return reject('promotion_exists', { promotionId });
    const rejection =
      checkEach(draft, saleIds, (saleId) => checkSale(draft, saleId)) ??
      (amountOff === undefined ? undefined : checkOneCurrency(draft, saleIds));
    if (rejection) return rejection;

    const terms = { saleIds, percentOff, amountOff, maxUses, usesPerCode, perUserLimit, maxUnits };
    const unused = { paused: false, vouchers: 0, uses: 0, pruned: 0 };
    const promotion = { promotionId, limitId: newLimitId(draft), ...terms, ...windowAfter(command), ...unused };
    promotions(draft).set(promotion);
    emit(draft, 'promotion.created', { promotionId, promotion: viewPromotion(promotion) });
    return { promotionId };
  },

  'update-promotion'(draft, command) {
    const { promotionId, paused, maxUnits } = command;
    const before = promotions(draft).get(promotionId);
    if (!before) return reject('unknown_promotion', { promotionId });
    const rejection = checkWindow(command, before, { promotionId });
    if (rejection) return rejection;

    const promotion = { ...before, ...windowAfter(command, before) };
    if (paused !== undefined) promotion.paused = paused ?? false;
    if (maxUnits !== undefined) promotion.maxUnits = maxUnits ?? undefined;
    for (const cap of CAPS) {
      if (command[cap] === undefined) continue;
      promotion.formerCaps = { ...promotion.formerCaps, [cap]: loosest(before.formerCaps?.[cap], before[cap]) };
      promotion[cap] = command[cap] ?? undefined;
    }
    promotions(draft).set(promotion);
    emit(draft, 'promotion.updated', { promotionId, promotion: viewPromotion(promotion) });
    return { promotionId };
  },

  'add-vouchers'(draft, { promotionId, codes }) {
    const promotion = promotions(draft).get(promotionId);
    if (!promotion) return reject('unknown_promotion', { promotionId });
    const guesses = guessesFor(codes);
    let removed = promotion.removedVouchers;
    const rejection = checkEach(draft, codes, (code, index) => {
      if (findVoucher(code, (key) => vouchers(draft).get(key), guesses))
        return reject('duplicate_code', { promotionId, index });
      // One that comes back has the uses that it had, so that removing it does not reset `usesPerCode`.
      const former = removed
        ? findVoucher(code, (key) => removedVouchers(draft).get(promotionId, key), guesses)
        : undefined;
      vouchers(draft).set(former ?? { key: voucherKey(code), promotionId, uses: 0, pruned: 0 });
      if (former) {
        removedVouchers(draft).delete(promotionId, former.key);
        removed = removed! - 1;
      }
      return undefined;
    });
    if (rejection) return rejection;

    const total = promotion.vouchers + codes.length;
    promotions(draft).update(promotion, { vouchers: total, removedVouchers: removed });
    emit(draft, 'vouchers.added', { promotionId, count: codes.length, vouchers: total });
    return { promotionId, vouchers: total };
  },

  'remove-vouchers'(draft, { promotionId, codes }) {
    const promotion = promotions(draft).get(promotionId);
    if (!promotion) return reject('unknown_promotion', { promotionId });
    const rejection = checkEach(draft, codes, (code, index) => {
      const voucher = findVoucher(code, (key) => vouchers(draft).get(key), guessesFor(codes));
      if (voucher?.promotionId !== promotionId) return reject('unknown_code', { promotionId, index });
      vouchers(draft).delete(voucher.key);
      removedVouchers(draft).insert(voucher);
      return undefined;
    });
    if (rejection) return rejection;

    const count = codes.length;
    const total = promotion.vouchers - count;
    promotions(draft).update(promotion, { vouchers: total, removedVouchers: (promotion.removedVouchers ?? 0) + count });
    emit(draft, 'vouchers.removed', { promotionId, count, vouchers: total });
    return { promotionId, vouchers: total };
  },
});
