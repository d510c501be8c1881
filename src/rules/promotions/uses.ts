import { type Draft, perDraft } from '../../store/draft.js';
import { promotionScope } from '../scopes.js';
import { addToAllowance, peekAllowance } from '../users/shoppers.js';
import { promotions, voucherKey, vouchers } from './tables.js';

const keys = perDraft(() => new Map<string, string>());

/** A command is peeked at several times, and its voucher is hashed once. */
export function keyOf(draft: Draft, code: string): string {
  let key = keys(draft).get(code);
  if (key === undefined) keys(draft).set(code, (key = voucherKey(code)));
  return key;
}

export function peekUse(draft: Draft, key: string, userId: string): void {
  const voucher = vouchers(draft).peek(key);
  if (!voucher) return;
  promotions(draft).peek(voucher.promotionId);
  peekAllowance(draft, userId, promotionScope(voucher.promotionId));
}

/** Adds to the uses of a voucher, its promotion and its user, and to the part of them that has no order behind it. */
export function addUses(draft: Draft, key: string, userId: string, uses: number, pruned = 0): void {
  const voucher = vouchers(draft).edit(key);
  for (const counted of [voucher, promotions(draft).edit(voucher.promotionId)]) {
    counted.uses += uses;
    counted.pruned += pruned;
  }
  addToAllowance(draft, userId, promotionScope(voucher.promotionId), uses, pruned);
}
