import { z } from 'zod';
import { command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { count, delta, flag, id, listOf, money, quantity, time } from '../values.js';
import { overflow } from './users.js';

const campaignExists = reason('campaign_exists', 'The campaign already exists.', { campaignId: text });
const unknownCampaign = reason('unknown_campaign', 'There is no such campaign.', { campaignId: text });
const saleExists = reason('sale_exists', 'The sale already exists.', { saleId: text });
export const unknownSale = reason('unknown_sale', 'There is no such sale.', { saleId: text });
const wrongSaleKind = reason('wrong_sale_kind', 'The command is for the other kind of sale.', {
  saleId: text,
  kind: text,
});
const invalidWindow = reason('invalid_window', 'The sale would end no later than it starts.', {
  saleId: text,
  startsAt: text,
  endsAt: text,
});
const stockInUse = reason('stock_in_use', 'The units to remove are held or sold.', { saleId: text, available: number });
const duplicateCode = reason('duplicate_code', 'The code at `index` was added before, or repeats.', {
  saleId: text,
  index: number,
});

const saleView = view('Sale', {
  saleId: text,
  kind: z.enum(['counted', 'codes']),
  stock: number,
  available: number,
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
});
export type SaleView = z.output<typeof saleView>;

const stockLevel = { saleId: text, stock: number, available: number };

function checkWindow({ startsAt, endsAt }: { startsAt?: string | null; endsAt?: string | null }) {
  const empty = startsAt && endsAt && endsAt <= startsAt;
  return empty ? (['endsAt', 'must be later than startsAt'] as [string, string]) : undefined;
}

export const sales = [
  command('create-campaign', {
    summary: 'Create a per-user limit that several sales share.',
    scope: 'manage',
    fields: { campaignId: id, perUserLimit: quantity.describe('Units per user, over all its sales.') },
    accepted: { campaignId: text },
    reasons: [campaignExists],
  }),
  command('create-sale', {
    summary: 'Create a sale of counted units or of codes.',
    scope: 'manage',
    fields: {
      saleId: id,
      kind: z.enum(['counted', 'codes'], 'must be "counted" or "codes"').default('counted'),
      stock: count.optional().describe('Required for a counted sale. A sale of codes uses add-codes.'),
      price: money.optional().describe('Per unit, fixed for the life of the sale. Free if absent.'),
      payment: z
        .enum(['wallet', 'external'], 'must be "wallet" or "external"')
        .optional()
        .describe('Required with a price: wallet takes it from funds, external only records it.'),
      perUserLimit: quantity.optional().describe('Units per user, over held and confirmed orders.'),
      campaignId: id.optional(),
      startsAt: time.optional().describe('The first moment at which orders are taken.'),
      endsAt: time.optional().describe('The first moment at which orders are refused.'),
      paused: flag.default(false),
    },
    check(sale) {
      if (sale.kind === 'counted' && sale.stock === undefined) return ['stock', 'is required unless kind is "codes"'];
      if (sale.kind === 'codes' && sale.stock !== undefined) return ['stock', 'cannot be given when kind is "codes"'];
      if (sale.price !== undefined && !sale.payment) return ['payment', 'is required with a price'];
      if (sale.price === undefined && sale.payment) return ['price', 'is required with a payment'];
      return checkWindow(sale);
    },
    accepted: stockLevel,
    reasons: [saleExists, unknownCampaign],
  }),
  command('update-sale', {
    summary: 'Pause a sale, or change its limit or window. An absent field stays, and null clears.',
    scope: 'manage',
    fields: {
      saleId: id,
      paused: flag.nullish(),
      perUserLimit: quantity.nullish(),
      startsAt: time.nullish(),
      endsAt: time.nullish(),
    },
    check: checkWindow,
    accepted: { saleId: text },
    reasons: [unknownSale, invalidWindow],
  }),
  command('adjust-stock', {
    summary: 'Add units to a counted sale, or remove available ones.',
    scope: 'manage',
    fields: { saleId: id, delta: delta.describe('Units to add; negative to remove.') },
    accepted: stockLevel,
    reasons: [unknownSale, wrongSaleKind, stockInUse, overflow],
  }),
  command('add-codes', {
    summary: 'Add codes to a sale of codes, all of them or none.',
    scope: 'manage',
    fields: { saleId: id, codes: listOf(id, limits.codesPerCommand, 'codes') },
    accepted: stockLevel,
    reasons: [unknownSale, wrongSaleKind, duplicateCode],
  }),

  event('campaign.created', '`create-campaign`', { campaignId: text, perUserLimit: number }),
  event('sale.created', '`create-sale`', { saleId: text, sale: saleView }),
  event('sale.updated', '`update-sale`', { saleId: text, sale: saleView }),
  event('stock.adjusted', '`adjust-stock`', { saleId: text, delta: number, stock: number }),
  event('codes.added', '`add-codes`', { saleId: text, count: number, stock: number }),

  lookUp('sale', { summary: 'Read one sale.', view: saleView }),
  list('sales', { summary: 'List sales, in the order of their ids.', view: saleView }),
];
