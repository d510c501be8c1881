import { z } from 'zod';
import { type Blame, command, event, list, lookUp, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { choice, count, flag, holdMs, id, idSet, listOf, money, option, quantity } from '../values.js';
import {
  mixedCurrency,
  typedVoucher,
  unknownVoucher,
  voucherNotApplicable,
  voucherRequired,
  voucherUsedUp,
} from './promotions.js';
import { seatTaken, unknownSeat } from './quotas.js';
import { ended, metadataFull, notStarted, saleCancelled, unknownSale } from './sales.js';
import { insufficientFunds, overflow, unknownUser, userFrozen, wallets } from './users.js';

const orderExists = reason('order_exists', 'An order has this id, or had it and was pruned.', { orderId: text });
const paused = reason('paused', 'The sale is paused.', { saleId: text });
const waitRequired = reason('wait_required', 'The sale is a raffle, and takes only orders with `wait`.', {
  saleId: text,
});
const totalAboveMax = reason('total_above_max', 'The order costs more than `maxTotal`.', {
  total: number,
  maxTotal: number,
  currency: text.optional(),
});
const limitReached = reason(
  'limit_reached',
  "The order would pass the sale's limit, or with `campaignId` the campaign's.",
  { saleId: text, limit: number, used: number, campaignId: text.optional() },
);
const soldOut = reason('sold_out', 'Too few units are available.', { saleId: text, available: number });
const tooManyCodes = reason('too_many_codes', 'The order asks for more codes than one command may carry.', {
  limit: number,
});
const tooManySeats = reason('too_many_seats', 'The order asks for more seats than one command may carry.', {
  limit: number,
});
const unknownOrder = reason(
  'unknown_order',
  'The shop has no such order. With `pruned`, the id was accepted once and pruned.',
  { orderId: text, pruned: z.literal(true).optional() },
);
const waiting = reason('order_waiting', 'The order is still waiting.', { orderId: text });
const held = reason('order_held', 'The order is still held.', { orderId: text });
const confirmed = reason('order_confirmed', 'The order is confirmed.', { orderId: text });
const cancelled = reason('order_cancelled', 'The order was cancelled.', { orderId: text });
const expired = reason('order_expired', 'The hold ran out, or the sale ended while it waited.', { orderId: text });
const refunded = reason('order_refunded', 'The order was refunded.', { orderId: text });
const notInOrder = reason('not_in_order', 'The order has only `quantity` units of the sale, or lacks the `seat`.', {
  orderId: text,
  saleId: text,
  quantity: number,
  seat: text.optional(),
});
const ownOrder = reason('own_order', 'The order already belongs to the receiver.', { orderId: text });
const notOwner = reason('not_owner', 'The order belongs to another user.', { orderId: text });
const versionChanged = reason('version_changed', 'The order is at `version`, and not at `ifVersion`.', {
  orderId: text,
  version: number,
});
const alreadyPaid = reason('already_paid', 'Another charge has paid the order. Release this one.', { orderId: text });
const wrongAmount = reason('wrong_amount', 'The payment is not `due`, the part of the total that no wallet pays.', {
  amount: number,
  due: number,
});
const notTogether = reason('not_together', 'The `longest` run of free seats in a row is too short.', {
  saleId: text,
  longest: number,
});
const unitsAt = { orderId: text, saleId: text, seat: text.optional() };
const alreadyFulfilled = reason('already_fulfilled', 'One of the units is fulfilled.', unitsAt);
const notFulfilled = reason('not_fulfilled', 'One of the units is not fulfilled.', unitsAt);
const tooManyLines = reason('too_many_lines', 'The order would have had too many lines, over all its changes.', {
  limit: number,
});

export const orderState = choice('waiting', 'held', 'confirmed', 'cancelled', 'expired', 'refunded');
export type OrderState = z.output<typeof orderState>;

const units = { saleId: text, quantity: number, seats: z.array(text).optional() };

const pricedLine = {
  ...units,
  price: number,
  fulfilled: number.optional().describe('How many of its units are, if any.'),
  fulfilledSeats: z.array(text).optional(),
};

const charge = z.object({ ref: text, amount: number });

const orderView = view('Order', {
  orderId: text,
  userId: text,
  state: orderState,
  version: number.describe('1 at first, and one more with each change.'),
  lines: z
    .array(z.object(pricedLine))
    .describe('One line per sale and price. A partial refund or transfer takes units out.'),
  total: number.describe('Of its lines.'),
  walletTotal: number.describe('The part of the total that the wallet pays.'),
  createdAt: text,
  updatedAt: text,
  expiresAt: text.optional().describe('While held, and once expired.'),
  position: number.optional().describe("While it waits: its place in its sale's list, from 1. Only reads have it."),
  payment: charge.optional().describe('The charge that paid it, or the order that it was split from.'),
  restocked: z.boolean().optional().describe('Once refunded: whether any units went on sale again. Codes never do.'),
  codes: z.array(text).optional().describe('Once issued, in the order of the lines.'),
  currency: text.optional().describe("The asset that it is paid in, unless that is the shop's funds."),
  promotionId: text.optional().describe('That of its voucher.'),
  payerId: text.optional().describe('Who placed it and gets any refund, if it now belongs to someone else.'),
  fromOrderId: text.optional().describe('The order from which a transfer split it.'),
  refunded: number.optional().describe('From its first partial refund on: the amount of all its refunds.'),
  refundedLines: z
    .array(z.object({ ...pricedLine, codes: z.array(text).optional(), userId: text, restock: z.boolean() }))
    .optional()
    .describe('What partial refunds took out, and whose it was.'),
  reason: z
    .enum(['sale_cancelled', 'insufficient_funds', 'user_frozen'])
    .optional()
    .describe('Why it was cancelled or refunded, if no command asked for that.'),
  metadata: z
    .record(text, text)
    .optional()
    .describe('That of each command that changed it, the later over the earlier.'),
});
export type OrderView = z.output<typeof orderView>;

const named = { saleId: id, quantity, seats: idSet(limits.seatsPerCommand, 'seats').optional() };
const NOT_A_LINE = 'must be an object with saleId and quantity';
const line = z.strictObject({ ...named, together: option }, NOT_A_LINE);
export type AskedLine = z.output<typeof line>;

const cart = listOf(line, limits.linesPerOrder, 'lines');
const lines = listOf(z.strictObject(named, NOT_A_LINE), limits.linesPerOrder, 'lines');

const payment = z
  .strictObject({ ref: id, amount: money }, 'must be an object with ref and amount')
  .optional()
  .describe("Your provider's charge. Its `amount` must be the part of the total that no wallet pays.");
export type Charge = NonNullable<z.output<typeof payment>>;

const ifVersion = count.optional().describe('Change the order only if this is its `version`.');
const maxTotal = money.optional().describe('The most that the buyer will pay.');

function checkSeats({ lines = [] }: { lines?: AskedLine[] }): Blame {
  for (let at = 0; at < lines.length; at++) {
    const { seats, quantity, together } = lines[at]!;
    if (seats && seats.length !== quantity) return [['lines', at, 'seats'], 'must name as many seats as the quantity'];
    if (seats && together) return [['lines', at, 'together'], 'cannot be given with seats'];
  }
  return undefined;
}

function checkWait({ lines, holdMs }: { lines: AskedLine[]; holdMs?: number }): Blame {
  if (holdMs === undefined) return ['holdMs', 'is required with wait'];
  if (lines.length > 1) return ['lines', 'must be one line with wait'];
  if (lines[0]!.seats) return [['lines', 0, 'seats'], 'cannot be given with wait'];
  const most = limits.unitsPerWaitingOrder;
  return lines[0]!.quantity > most ? [['lines', 0, 'quantity'], `must be at most ${most} with wait`] : undefined;
}

const status = {
  orderId: text,
  orderState,
  total: number,
  expiresAt: text.optional(),
  codes: z.array(text).optional(),
  seats: z.array(text).optional(),
};
const newStatus = { ...status, version: number };
const unchanged = z.literal(true).optional();
const repeat = unchanged.describe('It was done already. Only a key with `read` then gets the codes.');
const payBack = charge.optional().describe('If a charge paid the order: how much to give back on it.');
const fulfilledUnits = z.array(z.object(units)).describe('The units that it was about.');

const changed = { order: orderView, wallets: wallets.optional() };

export const orders = [
  /**
   * In a `sold_out` rejection, `available` is what the order's earlier lines would leave. A hold that has run out
   * expires within about a quarter of a second, or sooner if a command needs its stock, seat or voucher.
   *
   * An order with `wait` names no seats, and follows these rules:
   *
   * - While it waits it keeps its price, counts against the user's limits and uses its voucher, but pays nothing.
   * - Freed units go to the oldest order that fits, also across the sales of a quota. One that wants more is passed
   *   over, and keeps its place.
   * - When it is served, it gets the first free seats and its wallet pays. If that cannot pay, or the user is frozen,
   *   it is cancelled with that `reason`, and the next is tried.
   * - When the sale ends, it expires, with that end as its `expiresAt`. It then blocks no other command, except that in
   *   a list of over 10,000, vouchers and campaign allowances come back only as the list is expired.
   * - Serving or expiring a list begins in the commit of the command that caused it, which takes about 1,000 small
   *   orders. The rest follow in short commits. Meanwhile each sale keeps back enough available units for the waiting
   *   orders that would each fit. Outside a transaction and a draw, the list is served before a newcomer is rejected.
   */
  command('place-order', {
    summary: 'Order from one or more sales, all lines or none.',
    scope: 'order',
    fields: {
      userId: id,
      lines: cart.describe('A line that names no seats gets the first free ones, or with `together` the first run.'),
      holdMs: holdMs.optional().describe('Hold the order this long. Confirmed at once if absent.'),
      orderId: id.optional().describe('By default the id of the command or its transaction.'),
      maxTotal,
      voucher: typedVoucher.optional().describe('A code of a promotion, in any case. Space around it is ignored.'),
      wait: option.describe('Join the waiting list rather than be sold out. Needs one line and `holdMs`.'),
      payment,
    },
    check(order) {
      if (order.payment && order.holdMs !== undefined) return ['payment', 'cannot be given with holdMs'];
      return (order.wait && checkWait(order)) || checkSeats(order);
    },
    accepted: { ...status, unchanged: repeat },
    // prettier-ignore
    reasons: [
      alreadyPaid, orderExists, userFrozen, unknownSale, saleCancelled, notStarted, ended, paused, waitRequired,
      mixedCurrency, unknownVoucher, voucherNotApplicable, voucherRequired, voucherUsedUp, totalAboveMax,
      limitReached, unknownSeat, seatTaken, soldOut, notTogether, unknownUser, insufficientFunds,
      tooManyCodes, tooManySeats, overflow, wrongAmount,
    ],
    countsAsOrder: true,
  }),
  /**
   * It keeps its voucher and deadline, and the units, prices and seats that are still wanted, whoever is waiting. It is
   * rejected whole if it cannot have the rest.
   *
   * - Added units are taken as a new order would take them: from a sale that is open, within its limits, at its present
   *   price. The order's voucher covers them while its promotion is open. In a `sold_out` rejection, `available` is how
   *   many could be added.
   * - A line that shrinks gives up its last units. The order's other lines can use those first, so it can swap a tier
   *   or a seat in a full hall. The waiting list gets the rest.
   * - Units that name no seat keep the order's: those of their own sale first, and then others of the same quota.
   * - A line with `together` stays where it is or grows around its seats if it can, and otherwise moves.
   * - A wallet pays, or gets back, the difference. The currency stays, unless all that the order had was free.
   */
  command('amend-order', {
    summary: 'Set the lines of a held order. It keeps what it has, and takes or gives back only the difference.',
    scope: 'order',
    fields: { orderId: id, lines: cart.describe('All that it is to have.'), maxTotal, ifVersion },
    check: checkSeats,
    accepted: { ...newStatus, unchanged },
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, saleCancelled, waiting, confirmed, cancelled, expired, refunded, metadataFull,
      unknownSale, userFrozen, notStarted, ended, paused, waitRequired, mixedCurrency, voucherRequired, totalAboveMax,
      limitReached, unknownSeat, seatTaken, soldOut, tooManyCodes, tooManySeats, notTogether,
      unknownUser, insufficientFunds, overflow, tooManyLines,
    ],
  }),
  /**
   * - `revive` needs the order's stock, seats, allowance, voucher and funds. It works even if the sale or promotion has
   *   since been paused or has ended. It never takes what a waiting order could use, and an order that expired while it
   *   waited stays expired.
   * - One charge may pay for several orders. Give each its own share as the `amount`, since Stockade does not know the
   *   charge's size.
   * - Without a `payment`, confirming again is accepted with `unchanged: true`. If the command has metadata that the
   *   order lacks, it may be a second charge, and is rejected with `order_confirmed`. So is a `payment` for an order
   *   that was confirmed without one.
   * - A payment outlives an erasure, but not a prune. A new command then gets `unknown_order` with `pruned`, or
   *   `order_exists`. Look the order up in your export or the mirror before you release its charge.
   */
  command('confirm-order', {
    summary: 'Confirm a held order. A repeat changes nothing, and is rejected if it has another charge.',
    scope: 'order',
    fields: {
      orderId: id,
      revive: option.describe(
        'If the hold has expired, confirm it at its old prices and seats, if all it needs is free.',
      ),
      payment,
      ifVersion,
    },
    accepted: { ...newStatus, unchanged: repeat },
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, alreadyPaid, saleCancelled, waiting, confirmed, expired, cancelled, refunded,
      userFrozen, metadataFull, wrongAmount,
      voucherUsedUp, limitReached, unknownSeat, seatTaken, soldOut, insufficientFunds, overflow,
    ],
    settles: true,
  }),
  command('extend-hold', {
    summary: 'Keep a hold for longer. It is never shortened.',
    scope: 'order',
    fields: { orderId: id, holdMs: holdMs.describe('Counted from the moment of the decision.'), ifVersion },
    accepted: newStatus,
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, saleCancelled, waiting, confirmed, cancelled, expired, refunded, metadataFull,
    ],
    settles: true,
  }),
  command('cancel-order', {
    summary: 'Cancel a held or waiting order, giving back its stock, allowance, voucher and funds.',
    scope: 'order',
    fields: { orderId: id, ifVersion },
    accepted: newStatus,
    reasons: [unknownOrder, versionChanged, confirmed, cancelled, expired, refunded, metadataFull],
    settles: true,
  }),
  command('update-order', {
    summary: "Lay the command's `metadata` over that of an order in any state.",
    scope: 'order',
    fields: { orderId: id, ifVersion },
    accepted: { orderId: text, orderState, version: number, unchanged },
    reasons: [unknownOrder, versionChanged, metadataFull],
  }),
  /**
   * A unit that was refunded or split off is `not_in_order`, and an order with none left is `order_refunded`. A
   * fulfilled unit can be refunded, but not transferred.
   */
  command('fulfil-order', {
    summary: 'Mark units of a confirmed order as shipped or admitted. Each is fulfilled once.',
    scope: 'order',
    fields: {
      orderId: id,
      lines: lines.optional().describe('Only these units. By default, all that are left.'),
      undo: option.describe('Mark fulfilled units as no longer so.'),
      userId: id.optional().describe('Only if the order belongs to this user.'),
      ifVersion,
    },
    check: checkSeats,
    accepted: { orderId: text, orderState, version: number, lines: fulfilledUnits },
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, notOwner, waiting, held, cancelled, expired, refunded, metadataFull,
      notInOrder, alreadyFulfilled, notFulfilled, saleCancelled,
    ],
    settles: true,
  }),
  /**
   * The result's `refunded` is the amount of this refund. Its `payment` says what to give back on which charge. Those
   * add up to what was paid once everything is refunded, across all the orders that were split from it.
   *
   * - After a partial refund the order stays `confirmed`. Its `total` falls, and the units move with their seats and
   *   codes from `lines` to `refundedLines`, where refunds that are alike share an entry.
   * - Refunding its last units makes it `refunded`, and those stay in `lines`.
   * - `restock` gives the units back to their sale, quotas and seats. An issued code stays sold and counts against the
   *   user's limit, though its quotas and seat are freed.
   */
  command('refund-order', {
    summary: 'Refund a confirmed order or some of its units, giving back allowance and funds.',
    scope: 'manage',
    fields: {
      orderId: id,
      restock: flag.describe('Whether its units go on sale again. Codes never do.'),
      lines: lines.optional().describe('Only these units. Unless seats are named, the last ones that are unfulfilled.'),
      ifVersion,
    },
    check: checkSeats,
    accepted: { ...newStatus, refunded: number.describe('The amount of this refund.'), payment: payBack },
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, waiting, held, cancelled, expired, refunded, metadataFull, notInOrder, overflow,
    ],
    settles: true,
  }),
  /**
   * The receiver's limits apply, and they need no wallet. The giver's allowance comes back. A new order has
   * `fromOrderId` and no voucher, and alone gets the command's metadata. Either way there is one `order.transferred`
   * event, and refunds still go to whoever paid. Codes move with their units, but the giver has seen them.
   */
  command('transfer-order', {
    summary: 'Give a confirmed order to another user, or some of its units as a new order.',
    scope: 'trade',
    fields: {
      orderId: id,
      toId: id,
      lines: lines.optional().describe('Only these units. If they are all that it has, the order itself moves.'),
      newOrderId: id
        .optional()
        .describe('For the units that move, if others stay. By default the id of the command or its transaction.'),
      fromId: id.optional().describe('Only if the order belongs to this user.'),
      ifVersion,
    },
    check: checkSeats,
    accepted: newStatus,
    // prettier-ignore
    reasons: [
      unknownOrder, versionChanged, notOwner, saleCancelled, waiting, held, cancelled, expired, refunded,
      userFrozen, ownOrder, notInOrder, alreadyFulfilled, metadataFull, orderExists, limitReached,
    ],
  }),

  event('order.waitlisted', 'A `place-order` that has to wait', changed),
  event('order.held', '`place-order` with `holdMs`, or a waiting order that is served', changed),
  event('order.amended', '`amend-order`', changed),
  event('order.extended', '`extend-hold`', changed),
  event('order.confirmed', '`place-order`, `confirm-order`', changed),
  event('order.cancelled', '`cancel-order`, `cancel-sale`, or a waiting order that cannot be served', changed),
  event('order.expired', 'A hold that ran out, or a waiting order whose sale ended', changed),
  event('order.updated', '`update-order`', { order: orderView }),
  event('order.fulfilled', '`fulfil-order`', { order: orderView, lines: fulfilledUnits }),
  event('order.unfulfilled', '`fulfil-order` with `undo`', { order: orderView, lines: fulfilledUnits }),
  event('order.reduced', '`refund-order` or `cancel-sale`, for some units', {
    ...changed,
    refunded: number,
    payment: payBack,
    reason: z.literal('sale_cancelled').optional(),
  }),
  event('order.refunded', '`refund-order`, `cancel-sale`', {
    ...changed,
    refunded: number.optional(),
    payment: payBack,
  }),
  event('order.transferred', '`transfer-order`', {
    order: orderView,
    fromId: text,
    remainder: orderView.optional().describe('The order that it was split from, as that now is.'),
  }),

  lookUp('order', { summary: 'Read one order.', view: orderView }),
  list('orders', {
    summary:
      "List a user's or a sale's orders, newest first, or those that a charge paid. A sale's `waiting` ones come in the order of its list.",
    fields: { userId: id.optional(), saleId: id.optional(), state: orderState.optional(), paymentRef: id.optional() },
    check: ({ userId, saleId, paymentRef }) =>
      (userId ?? saleId ?? paymentRef) ? undefined : ['userId', 'is required unless there is a saleId or a paymentRef'],
    view: orderView,
  }),
];
