import { z } from 'zod';
import { bounded, command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { flag, id, idSet, listOf, money, quantity, time } from '../values.js';
import { checkWindow, duplicateCode, invalidWindow, unknownCode, unknownSale } from './sales.js';

const promotionExists = reason('promotion_exists', 'The promotion already exists.', { promotionId: text });
const unknownPromotion = reason('unknown_promotion', 'There is no such promotion.', { promotionId: text });

export const mixedCurrency = reason(
  'mixed_currency',
  'The sale is paid in another currency than an earlier one, or than the `amountOff` of the voucher.',
  { saleId: text },
);
export const unknownVoucher = reason('unknown_voucher', 'The shop has no such voucher.', {});
export const voucherNotApplicable = reason(
  'voucher_not_applicable',
  'Its promotion is not open now, or is for none of the sales in the order.',
  { promotionId: text, because: z.enum(['not_started', 'ended', 'paused', 'other_sales']) },
);
export const voucherRequired = reason('voucher_required', 'The sale needs a voucher that is for it.', { saleId: text });
export const voucherUsedUp = reason('voucher_used_up', "One more use would pass the promotion's `cap`.", {
  promotionId: text,
  cap: z.enum(['usesPerCode', 'maxUses', 'perUserLimit']),
  limit: number,
});

/** It may be pasted with line breaks around it. Text that is an id already stays as it is, and so does its digest. */
export const typedVoucher = z
  .custom<z.input<typeof id>>()
  .transform((typed) => (typeof typed === 'string' && !id.safeParse(typed).success ? typed.trim() : typed))
  .pipe(id)
  .meta(id.meta()!);

const promotionView = view('Promotion', {
  promotionId: text,
  saleIds: z.array(text),
  percentOff: number.nullable(),
  amountOff: number.nullable(),
  maxUses: number.nullable(),
  usesPerCode: number.nullable(),
  perUserLimit: number.nullable(),
  maxUnits: number.optional().describe('The units of one order that it covers, unless it covers all.'),
  startsAt: text.nullable(),
  endsAt: text.nullable(),
  paused: z.boolean(),
  vouchers: number.describe('How many it has.'),
  uses: number.describe('Its orders, except those that were cancelled or expired.'),
});
export type PromotionView = z.output<typeof promotionView>;

const codes = listOf(id, limits.codesPerCommand, 'codes');
const counted = { promotionId: text, count: number, vouchers: number };
const changed = { promotionId: text, promotion: promotionView };

export const promotions = [
  /**
   * - A voucher lowers the unit price of each line whose sale is in the promotion. The order must have such a line.
   * - With `maxUnits` it covers first the units that need a voucher, and then those that save the most. The others cost
   *   the full price, or if they need a voucher the order is rejected. A unit that neither needs it nor saves anything
   *   does not count.
   * - Each order is one use, from the moment that it is accepted. The use comes back if the order is cancelled or
   *   expires, but not if it is refunded. After a transfer it still counts against whoever placed the order.
   * - The caps are checked in the order `usesPerCode`, `maxUses`, `perUserLimit`.
   */
  command('create-promotion', {
    summary: 'Create a discount, or a way into sales that need a voucher.',
    scope: 'manage',
    fields: {
      promotionId: id,
      saleIds: idSet(limits.salesPerPromotion, 'sales'),
      percentOff: bounded(0, 100).optional().describe("Off each unit's price. The discount is rounded down."),
      amountOff: money
        .optional()
        .describe("Off each unit's price, which stays at least 0. The sales must have one currency."),
      maxUses: quantity.optional().describe('Orders in all. No cap if absent.'),
      usesPerCode: quantity.optional().describe('Orders for each voucher. No cap if absent.'),
      perUserLimit: quantity.optional().describe('Orders for each user. No cap if absent.'),
      startsAt: time.optional(),
      endsAt: time.optional(),
      maxUnits: quantity.optional().describe('The units of one order that it covers. All if absent.'),
    },
    check: (promotion) =>
      promotion.percentOff !== undefined && promotion.amountOff !== undefined
        ? ['amountOff', 'cannot be given with percentOff']
        : checkWindow(promotion),
    accepted: { promotionId: text },
    reasons: [promotionExists, unknownSale, mixedCurrency],
  }),
  command('update-promotion', {
    summary: 'Pause a promotion, or change its caps or window. An absent field stays, and null clears.',
    scope: 'manage',
    fields: {
      promotionId: id,
      paused: flag.nullish(),
      maxUses: quantity.nullish(),
      usesPerCode: quantity.nullish(),
      perUserLimit: quantity.nullish(),
      startsAt: time.nullish(),
      endsAt: time.nullish(),
      maxUnits: quantity.nullish().describe('For later orders.'),
    },
    check: checkWindow,
    accepted: { promotionId: text },
    reasons: [unknownPromotion, invalidWindow],
  }),
  /**
   * `İNDİRİM` matches `indirim`, and `ΔΩΡΟ` matches `δώρο`. Spaces and line breaks around a voucher are ignored, as are
   * invisible characters. Other accents count, so `AÑO` is not `ANO`.
   *
   * Only their hashes are stored, and no result, order, event or page shows one. A command's job does hold its voucher,
   * for as long as the job is kept.
   */
  command('add-vouchers', {
    summary: 'Add vouchers to a promotion, all of them or none. Each is unique in the shop, whatever its case.',
    scope: 'manage',
    fields: { promotionId: id, codes },
    accepted: { promotionId: text, vouchers: number },
    reasons: [unknownPromotion, duplicateCode],
  }),
  /**
   * New orders with one get `unknown_voucher`. Orders that have used it can still be confirmed, revived, cancelled and
   * refunded, but it covers no units that an amendment adds. `add-vouchers` can bring it back with the uses that it
   * had, or give it to another promotion as new. An import does not bring it back.
   */
  command('remove-vouchers', {
    summary: 'Remove vouchers from a promotion, all of them or none. Orders that have used one keep their prices.',
    scope: 'manage',
    fields: { promotionId: id, codes },
    accepted: { promotionId: text, vouchers: number },
    reasons: [unknownPromotion, unknownCode],
  }),

  event('promotion.created', '`create-promotion`', changed),
  event('promotion.updated', '`update-promotion`', changed),
  event('vouchers.added', '`add-vouchers`', counted),
  event('vouchers.removed', '`remove-vouchers`', counted),

  lookUp('promotion', { summary: 'Read one promotion.', view: promotionView }),
  list('promotions', {
    summary: "List a sale's promotions, in the order of their ids.",
    fields: { saleId: id },
    view: promotionView,
  }),
];
