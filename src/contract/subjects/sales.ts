import { z } from 'zod';
import { type Blame, command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import {
  choice,
  count,
  delta,
  flag,
  id,
  idPrefix,
  idSet,
  listOf,
  money,
  option,
  quantity,
  seed,
  sha256,
  time,
} from '../values.js';
import { stockInUse, unknownQuota } from './quotas.js';
import { overflow, unknownAsset } from './users.js';

const campaignExists = reason('campaign_exists', 'The campaign already exists.', { campaignId: text });
const unknownCampaign = reason('unknown_campaign', 'There is no such campaign.', { campaignId: text });
const saleExists = reason('sale_exists', 'The sale already exists.', { saleId: text });
export const unknownSale = reason('unknown_sale', 'There is no such sale.', { saleId: text });
export const saleCancelled = reason('sale_cancelled', 'The sale was cancelled.', { saleId: text });
export const notStarted = reason('not_started', 'The sale has not started.', { saleId: text, startsAt: text });
export const ended = reason('ended', 'The sale is over.', { saleId: text, endsAt: text });
const twoSeatQuotas = reason('two_seat_quotas', 'This is the second quota of seats that the sale names.', {
  quotaId: text,
});
const wrongSaleKind = reason('wrong_sale_kind', 'The command is for the other kind of sale.', {
  saleId: text,
  kind: text,
});
const noOwnStock = reason('no_own_stock', 'The sale has only its quotas: adjust those.', { saleId: text });
const noPayment = reason('no_payment', 'The sale was created without a `payment`, so it stays free.', { saleId: text });
export const invalidWindow = reason('invalid_window', 'The sale or promotion would end no later than it starts.', {
  saleId: text.optional(),
  promotionId: text.optional(),
  startsAt: text,
  endsAt: text,
});
export const duplicateCode = reason('duplicate_code', 'The code at `index` was added before, or repeats.', {
  saleId: text.optional(),
  promotionId: text.optional(),
  index: number,
});
export const unknownCode = reason(
  'unknown_code',
  'The sale or promotion does not have the code at `index`, or it repeats.',
  { saleId: text.optional(), promotionId: text.optional(), index: number },
);
const codeIssued = reason('code_issued', 'The code at `index` was issued.', { saleId: text, index: number });
const notRaffle = reason('not_a_raffle', 'The sale was not created as a raffle.', { saleId: text });
const alreadyDrawn = reason('already_drawn', 'The raffle was drawn.', { saleId: text });
const wrongSeed = reason('wrong_seed', "The seed does not have the raffle's `seedHash`.", { saleId: text });
export const metadataFull = reason('metadata_full', 'The order or sale would gather more metadata than it can keep.', {
  limit: number,
});

const saleView = view('Sale', {
  saleId: text,
  kind: z.enum(['counted', 'codes']),
  stock: number.describe('Without stock of its own: available, held and sold together.'),
  available: number.describe('What its own stock and each of its quotas have left. 0 once it is cancelled.'),
  held: number,
  sold: number,
  revenue: number.describe('The takings of confirmed orders, less refunds.'),
  price: number,
  payment: z.enum(['wallet', 'external']).nullable(),
  perUserLimit: number.nullable(),
  campaignId: text.nullable(),
  startsAt: text.nullable(),
  endsAt: text.nullable(),
  paused: z.boolean(),
  createdAt: text,
  currency: text.optional(),
  quotaIds: z.array(text).optional(),
  ownStock: z.boolean().optional().describe('With quotas: whether it also has stock or codes of its own.'),
  needsVoucher: z.literal(true).optional(),
  waiting: number.optional().describe('How many orders wait, if any do.'),
  raffle: z.literal(true).optional(),
  seedHash: text.optional(),
  draw: z.object({ seed: text, at: text }).optional().describe('Once the raffle is drawn.'),
  cancelledAt: text.optional(),
  busy: z.literal(true).optional().describe('While a draw is ranking entries, or a cancellation is ending orders.'),
  metadata: z.record(text, text).optional().describe('That of `create-sale`, and over it that of each `update-sale`.'),
});
export type SaleView = z.output<typeof saleView>;

const campaignFields = { campaignId: id, perUserLimit: quantity.describe('Units per user, over all its sales.') };
const campaignView = view('Campaign', { campaignId: text, perUserLimit: number });

const stockLevel = { saleId: text, stock: number, available: number };
const changed = { saleId: text, sale: saleView };
const unrefunded = number
  .optional()
  .describe('The confirmed units whose orders were pruned, if any: they get no refund.');
const codes = listOf(id, limits.codesPerCommand, 'codes');

export function checkWindow({ startsAt, endsAt }: { startsAt?: string | null; endsAt?: string | null }): Blame {
  return startsAt && endsAt && endsAt <= startsAt ? ['endsAt', 'must be later than startsAt'] : undefined;
}

export const sales = [
  command('create-campaign', {
    summary: 'Create a per-user limit that several sales share.',
    scope: 'manage',
    fields: campaignFields,
    accepted: { campaignId: text },
    reasons: [campaignExists],
  }),
  /** A user who is over a lower limit gets `limit_reached` until they are under it again. */
  command('update-campaign', {
    summary: "Change a campaign's limit. Orders that were placed stay, and count against the new one.",
    scope: 'manage',
    fields: campaignFields,
    accepted: { campaignId: text },
    reasons: [unknownCampaign],
  }),
  /** An order has one currency, and a sale without a `payment` goes with any. A sale has at most one quota of seats. */
  command('create-sale', {
    summary: 'Create a sale of counted units or of codes.',
    scope: 'manage',
    fields: {
      saleId: id,
      kind: choice('counted', 'codes').default('counted'),
      stock: count.optional().describe('Required for a counted sale without quotas. A sale of codes uses add-codes.'),
      price: money.optional().describe('Per unit. Free if absent.'),
      payment: choice('wallet', 'external')
        .optional()
        .describe('Required with a price: wallet takes it from funds, external only records it.'),
      perUserLimit: quantity.optional().describe('Units per user, over waiting, held and confirmed orders.'),
      campaignId: id.optional().describe('A campaign, whose limit per user it shares with its other sales.'),
      startsAt: time.optional().describe('The first moment at which orders are taken.'),
      endsAt: time
        .optional()
        .describe(
          'The first moment at which orders are refused, and waiting ones expire. Entries that await a draw stay.',
        ),
      paused: flag.default(false),
      currency: id.optional().describe("The asset that a wallet pays in. The shop's funds if absent."),
      quotaIds: idSet(limits.quotasPerSale, 'quotas')
        .optional()
        .describe('Each unit is also taken from each of these.'),
      needsVoucher: option.describe('Only an order with a voucher for this sale is taken.'),
      raffle: option.describe('Orders wait until draw-raffle ranks them.'),
      seedHash: sha256.optional().describe('Commits a raffle to the seed that has this SHA-256, in UTF-8.'),
    },
    check(sale) {
      if (sale.kind === 'counted' && sale.stock === undefined && !sale.quotaIds) {
        return ['stock', 'is required unless kind is "codes" or there are quotaIds'];
      }
      if (sale.kind === 'codes' && sale.stock !== undefined) return ['stock', 'cannot be given when kind is "codes"'];
      if (sale.price !== undefined && !sale.payment) return ['payment', 'is required with a price'];
      if (sale.price === undefined && sale.payment) return ['price', 'is required with a payment'];
      if (sale.currency !== undefined && sale.payment !== 'wallet')
        return ['payment', 'must be "wallet" with a currency'];
      if (sale.seedHash !== undefined && !sale.raffle) return ['raffle', 'must be true with a seedHash'];
      return checkWindow(sale);
    },
    accepted: stockLevel,
    reasons: [saleExists, unknownCampaign, unknownAsset, unknownQuota, twoSeatQuotas],
  }),
  /**
   * Each unit keeps the price at which it was taken, so refunds add up exactly. Pausing stops new orders, but the
   * waiting list is still served.
   */
  command('update-sale', {
    summary: 'Pause a sale, or change its price, limit or window. An absent field stays, and null clears.',
    scope: 'manage',
    fields: {
      saleId: id,
      paused: flag.nullish(),
      perUserLimit: quantity.nullish(),
      startsAt: time.nullish(),
      endsAt: time.nullish(),
      price: money.optional().describe('For later orders.'),
    },
    check: checkWindow,
    accepted: { saleId: text },
    reasons: [unknownSale, saleCancelled, invalidWindow, noPayment, metadataFull],
  }),
  /** It goes by the sale's own stock alone, as `remove-codes` does. `adjust-quota` changes a quota's. */
  command('adjust-stock', {
    summary: 'Add units to a counted sale, or remove available ones.',
    scope: 'manage',
    fields: { saleId: id, delta: delta.describe('Units to add; negative to remove.') },
    accepted: stockLevel,
    reasons: [unknownSale, saleCancelled, wrongSaleKind, noOwnStock, stockInUse, overflow],
  }),
  command('add-codes', {
    summary: 'Add codes to a sale of codes, all of them or none.',
    scope: 'manage',
    fields: { saleId: id, codes },
    accepted: stockLevel,
    reasons: [unknownSale, saleCancelled, wrongSaleKind, duplicateCode],
  }),
  command('remove-codes', {
    summary: 'Remove codes that are not issued, all of them or none. Enough must stay for the held orders.',
    scope: 'manage',
    fields: { saleId: id, codes },
    accepted: stockLevel,
    reasons: [unknownSale, wrongSaleKind, unknownCode, codeIssued, stockInUse],
  }),
  /**
   * The text is hashed in UTF-8, and the lowest hash comes first. One commit ranks 1,000 entries, and the sale shows
   * `busy: true` until all are ranked.
   *
   * - A second entry gains no better rank: a user's entries stay together, in their order. `perUserLimit` caps what one
   *   user can win.
   * - Before the draw, entries have no `position` and set nothing aside, so other sales can sell a shared quota's
   *   units.
   * - Those who lose become the waiting list. In a shared quota, they count as having joined at the draw.
   * - An `endsAt` before the draw only closes the entries. To end the list once the wins are paid, set `endsAt` again,
   *   to the present time.
   */
  command('draw-raffle', {
    summary: "Rank a raffle's entries by the SHA-256 of `<seed>:<userId>`, and serve them in that order.",
    scope: 'manage',
    fields: { saleId: id, seed: seed.describe('Text that no entrant could know while entries were taken.') },
    accepted: { saleId: text, entries: number },
    reasons: [unknownSale, saleCancelled, notRaffle, alreadyDrawn, notStarted, wrongSeed],
  }),
  /**
   * Orders, amendments, confirmations, extensions, transfers and fulfilment stop at once. It then goes through the
   * sale's orders, oldest first. A held or waiting order is cancelled whole. A confirmed one has its line of this sale
   * refunded and restocked. The `reason` on each is `sale_cancelled`.
   *
   * - The command's own commit takes about 1,000 small orders. The rest follow in short commits, while the sale shows
   *   `busy: true`.
   * - An order whose refund would overfill a wallet stays confirmed, for `refund-order` later.
   * - `unrefunded` counts the units of confirmed orders that were pruned. Pay those buyers back from your export or the
   *   mirror.
   */
  command('cancel-sale', {
    summary: 'Stop a sale for good, cancel its held and waiting orders, and refund its lines of confirmed ones.',
    scope: 'manage',
    fields: { saleId: id },
    accepted: { saleId: text, unrefunded },
    reasons: [unknownSale, saleCancelled],
  }),

  event('campaign.created', '`create-campaign`', campaignView.shape),
  event('campaign.updated', '`update-campaign`', campaignView.shape),
  event('sale.created', '`create-sale`', changed),
  event('sale.updated', '`update-sale`', changed),
  event('sale.cancelled', '`cancel-sale`', { ...changed, unrefunded }),
  event('stock.adjusted', '`adjust-stock`', { saleId: text, delta: number, stock: number }),
  event('codes.added', '`add-codes`', {
    saleId: text,
    count: number,
    stock: number,
    removed: number.optional().describe('How many codes the sale has had removed, if any.'),
  }),
  event('codes.removed', '`remove-codes`', {
    saleId: text,
    count: number,
    stock: number,
    positions: z.array(number).describe('Their places among all the codes that were added, from 0.'),
  }),
  event('raffle.drawn', '`draw-raffle`', { saleId: text, seed: text, entries: number }),

  lookUp('campaign', { summary: 'Read one campaign.', view: campaignView }),
  list('campaigns', { summary: 'List campaigns, in the order of their ids.', view: campaignView }),
  lookUp('sale', { summary: 'Read one sale.', view: saleView }),
  list('sales', {
    summary: 'List sales, in the order of their ids.',
    fields: {
      prefix: idPrefix.optional().describe('Only those whose ids begin with this.'),
      contains: idPrefix.optional().describe('Only those whose ids have this anywhere, in any case.'),
      quotaId: id.optional().describe('Only those that take from this quota.'),
      campaignId: id.optional().describe('Only those of this campaign.'),
    },
    check: ({ quotaId, campaignId }) =>
      quotaId !== undefined && campaignId !== undefined ? ['campaignId', 'cannot be given with quotaId'] : undefined,
    view: saleView,
  }),
];
