import { z } from 'zod';
import type { PromotionView } from '../contract/subjects/promotions.js';
import type { Cache } from '../store/cache.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';
import { viewWindow, windowFields } from './sales.js';

/** In the order in which they are checked. */
export const CAPS = ['usesPerCode', 'maxUses', 'perUserLimit'] as const;
const caps = {
  usesPerCode: field.count.optional(),
  maxUses: field.count.optional(),
  perUserLimit: field.count.optional(),
};

/** `pruned` is the part of `uses` whose orders were pruned. */
const uses = { uses: field.count, pruned: field.count };

export const promotions = table('promotions', {
  noun: 'The promotion',
  invariant: 'vouchers',
  row: z.object({
    promotionId: field.text,
    limitId: field.count,
    saleIds: field.texts,
    paused: z.boolean(),
    vouchers: field.count,
    ...uses,
    percentOff: field.count.optional(),
    amountOff: field.count.optional(),
    ...caps,
    ...windowFields,
    /** The `loosest` caps before the present ones. */
    formerCaps: z.object(caps).optional(),
    maxUnits: field.count.optional(),
    removedVouchers: field.count.optional(),
  }),
  key: ['promotionId'],
  indexes: { bySale: { group: ({ saleIds }) => saleIds } },
});

export type Promotion = RowOf<typeof promotions>;

/** A voucher's key is a hash of its text, so that no order, event or error holds the text. */
export const vouchers = table('vouchers', {
  noun: 'A voucher',
  invariant: 'vouchers',
  row: z.object({ key: field.text, promotionId: field.text, ...uses }),
  key: ['key'],
  secret: true,
  // One that many buyers share is worth keeping.
  transient: ({ uses }) => uses < 2,
  refers: ({ promotionId }, prefetch) => prefetch(promotions, promotionId),
});

/**
 * A voucher that was removed from a promotion. It goes on counting the orders that used it, and keeps an import from
 * adding it again. Another promotion is free to take its text.
 */
export const removedVouchers = table('removed-vouchers', {
  noun: 'A removed voucher of the promotion',
  invariant: 'vouchers',
  row: z.object({ key: field.text, promotionId: field.text, ...uses }),
  key: ['promotionId', 'key'],
  secret: true,
});

export function viewPromotion(promotion: Promotion): PromotionView {
  return {
    promotionId: promotion.promotionId,
    saleIds: [...promotion.saleIds],
    percentOff: promotion.percentOff ?? null,
    amountOff: promotion.amountOff ?? null,
    maxUses: promotion.maxUses ?? null,
    usesPerCode: promotion.usesPerCode ?? null,
    perUserLimit: promotion.perUserLimit ?? null,
    ...(promotion.maxUnits !== undefined && { maxUnits: promotion.maxUnits }),
    ...viewWindow(promotion),
    paused: promotion.paused,
    vouchers: promotion.vouchers,
    uses: promotion.uses,
  };
}

/** The row that counts the uses of an order's voucher, which may have been removed since, and the table that has it. */
export function usedVoucher(draft: Cache, promotionId: string, key: string) {
  const present = vouchers(draft).get(key);
  return present?.promotionId === promotionId
    ? { row: present, rows: vouchers(draft) }
    : { row: removedVouchers(draft).require(promotionId, key), rows: removedVouchers(draft) };
}
