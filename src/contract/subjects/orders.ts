import { z } from 'zod';
import { command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { flag, holdMs, id, listOf, quantity } from '../values.js';
import { unknownSale } from './sales.js';
import { insufficientFunds, overflow, unknownUser, wallets } from './users.js';

const notStarted = reason('not_started', 'The sale has not started.', { saleId: text, startsAt: text });
const ended = reason('ended', 'The sale is over.', { saleId: text, endsAt: text });
const paused = reason('paused', 'The sale is paused.', { saleId: text });
const limitReached = reason(
  'limit_reached',
  "The order would pass the sale's limit, or with `campaignId` the campaign's.",
  { saleId: text, limit: number, used: number, campaignId: text.optional() },
);
const soldOut = reason('sold_out', 'Too few units are available.', { saleId: text, available: number });
const tooManyCodes = reason('too_many_codes', 'The order asks for more codes than one command may carry.', {
  limit: number,
});
const unknownOrder = reason(
  'unknown_order',
  'The shop has no such order. With `pruned`, the id was accepted once and pruned.',
  { orderId: text, pruned: z.literal(true).optional() },
);
const held = reason('order_held', 'The order is still held.', { orderId: text });
const confirmed = reason('order_confirmed', 'The order is confirmed.', { orderId: text });
const cancelled = reason('order_cancelled', 'The order was cancelled.', { orderId: text });
const expired = reason('order_expired', 'The hold ran out.', { orderId: text });
const refunded = reason('order_refunded', 'The order was refunded.', { orderId: text });

export const orderState = z.enum(['held', 'confirmed', 'cancelled', 'expired', 'refunded']);
export type OrderState = z.output<typeof orderState>;

const orderView = view('Order', {
  orderId: text,
  userId: text,
  state: orderState,
  lines: z.array(z.object({ saleId: text, quantity: number, price: number })).describe('One line per sale.'),
  total: number,
  walletTotal: number.describe('The part of the total that the wallet pays.'),
  createdAt: text,
  updatedAt: text,
  expiresAt: text.optional().describe('While held, and once expired.'),
  restocked: z.boolean().optional().describe('Once refunded: whether any units went on sale again. Codes never do.'),
  codes: z.array(text).optional().describe('Once issued, in the order of the lines.'),
  metadata: z.record(text, text).optional(),
});
export type OrderView = z.output<typeof orderView>;

const line = z.strictObject({ saleId: id, quantity }, 'must be an object with saleId and quantity');
const status = {
  orderId: text,
  orderState,
  total: number,
  expiresAt: text.optional(),
  codes: z.array(text).optional(),
};
const changed = { order: orderView, wallets: wallets.optional() };

export const orders = [
  command('place-order', {
    summary: 'Order from one or more sales, all lines or none.',
    scope: 'order',
    fields: {
      userId: id,
      lines: listOf(line, limits.linesPerOrder, 'lines'),
      holdMs: holdMs.optional().describe('Hold the order this long. Confirmed at once if absent.'),
    },
    accepted: status,
    // prettier-ignore
    reasons: [
      unknownSale, notStarted, ended, paused, limitReached, soldOut,
      unknownUser, insufficientFunds, tooManyCodes, overflow,
    ],
    countsAsOrder: true,
  }),
  command('confirm-order', {
    summary: 'Confirm a held order. Confirming a confirmed order changes nothing.',
    scope: 'order',
    fields: { orderId: id },
    accepted: status,
    reasons: [unknownOrder, expired, cancelled, refunded],
    settles: true,
  }),
  command('extend-hold', {
    summary: 'Keep a hold for longer. It is never shortened.',
    scope: 'order',
    fields: { orderId: id, holdMs: holdMs.describe('Counted from the moment of the decision.') },
    accepted: status,
    reasons: [unknownOrder, confirmed, cancelled, expired, refunded],
    settles: true,
  }),
  command('cancel-order', {
    summary: 'Cancel a held order, giving back its stock, allowance and funds.',
    scope: 'order',
    fields: { orderId: id },
    accepted: status,
    reasons: [unknownOrder, confirmed, cancelled, expired, refunded],
    settles: true,
  }),
  command('refund-order', {
    summary: 'Refund a confirmed order, giving back its allowance and funds.',
    scope: 'manage',
    fields: { orderId: id, restock: flag.describe('Whether its units go on sale again. Codes never do.') },
    accepted: status,
    reasons: [unknownOrder, held, cancelled, expired, refunded, overflow],
    settles: true,
  }),

  event('order.held', '`place-order` with `holdMs`', changed),
  event('order.extended', '`extend-hold`', changed),
  event('order.confirmed', '`place-order`, `confirm-order`', changed),
  event('order.cancelled', '`cancel-order`', changed),
  event('order.expired', 'A hold that ran out', changed),
  event('order.refunded', '`refund-order`', changed),

  lookUp('order', { summary: 'Read one order.', view: orderView }),
  list('orders', { summary: "List a user's orders, newest first.", fields: { userId: id }, view: orderView }),
];
