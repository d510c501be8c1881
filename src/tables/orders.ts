import { z } from 'zod';
import type { AcceptedFacts } from '../contract/commands.js';
import { limits } from '../contract/limits.js';
import { isObject } from '../contract/parse.js';
import { orderState } from '../contract/subjects/orders.js';
import { sortable, WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { table } from '../store/table.js';
import { holdings } from './assets.js';
import { vouchers } from './promotions.js';
import { type Sale, sales } from './sales.js';
import { stretches } from './stretches.js';
import { users } from './users.js';

/** The totals that count the orders which were pruned, and those of them which had no `digest`. */
export const [PRUNED_ORDERS, PRUNED_LONE_ORDERS] = ['pruned-orders', 'pruned-lone-orders'];

const line = z.object({
  saleId: field.text,
  quantity: field.count,
  price: field.count,
  /** One for each unit, if the sale has seats and the order has been served. */
  seats: field.texts.optional(),
  /** How many units are fulfilled. Without seats, those count as the first ones. */
  fulfilled: field.count.optional(),
  fulfilledSeats: field.texts.optional(),
  /** If the order's voucher is for its sale: how many units it did nothing for. Those count as the last ones. */
  uncovered: field.count.optional(),
});
const refundedLine = z.object({
  ...line.shape,
  userId: field.text,
  restock: z.boolean(),
  codes: field.texts.optional(),
});

/** The fields that most orders keep unchanged for life. */
export const contents = z.object({
  userId: field.text,
  lines: z.array(line).readonly(),
  walletTotal: field.count,
  codes: field.texts.optional(),
  /** Who placed it, if it now belongs to someone else. */
  payerId: field.text.optional(),
  currency: field.text.optional(),
});

/** The fields that only later changes set, and that most orders never get. */
export const aftermath = {
  /** Unless it is `holdMs` after the order was placed. */
  expiresAtMs: field.time.optional(),
  /** Whether its refund asked for that. Codes stay sold either way. */
  restocked: field.mark,
  reason: z.enum(['sale_cancelled', 'insufficient_funds', 'user_frozen']).optional(),
  refunded: field.count.optional(),
  refundedLines: z.array(refundedLine).readonly().optional(),
};

const { userId, lines, walletTotal, ...rareContents } = contents.shape;

/** Common fields come first, since absent ones take no room at the end of a row. */
export const orderRow = z.object({
  orderId: field.text,
  userId,
  state: orderState,
  version: field.count,
  /** Its place among its user's orders, from 0. */
  ordinal: field.count,
  /** For each of its first lines: its stretch in the list of that sale. It is empty if they are all 0. */
  stretches: z.array(field.count).readonly(),
  lastEvent: field.count,
  createdAtMs: field.time,
  updatedAtMs: field.time,
  lines,
  walletTotal,
  /** As first asked for. 0 for an order that was confirmed at once. */
  holdMs: field.count.max(limits.holdMs),
  /** The digest of a `place-order` that has the order's id. That command's result is derived from the order. */
  digest: field.text.optional(),
  /** The metadata of the command that placed it, and what later commands have added. */
  metadata: field.metadata,
  laterMetadata: field.metadata,
  /** From its confirmation on. An order that is split from it has the same. */
  payment: z.object({ ref: field.text, amount: field.count }).optional(),
  ...rareContents,
  promotionId: field.text.optional(),
  /** The key of the voucher of which it is a use. */
  voucher: field.text.optional(),
  /** While it is held and will soon expire: where commands may have to wait for that. */
  scopes: field.texts.optional(),
  ...aftermath,
  /** If it ever waited: its place in the order of waiting, and whether it was then served. */
  place: field.count.optional(),
  served: field.mark,
  /** It waited for seats side by side. */
  together: field.mark,
  /** While it waits in a raffle: that the draw has yet to reach it, or else the position that the draw gave it. */
  unranked: field.mark,
  rank: field.text.optional(),
  fromOrderId: field.text.optional(),
  /** If it was split off: the order for which its payment was made. */
  paidOrderId: field.text.optional(),
  /** Its first contents, once they have changed. Its early events and its first result are derived from them. */
  placed: contents.optional(),
  /** Only on a converted order whose first contents are not known. */
  firstResult: z.custom<AcceptedFacts<'place-order'>>(isObject).optional(),
  /** An erasure has taken entries out of `metadata`. */
  erased: field.mark,
  /** The sales that amendments have taken out of it. Their lists still name it. */
  formerSaleIds: field.texts.optional(),
  /** Its stretches in the lists of the sales that it got later. */
  laterStretches: z
    .array(z.object({ saleId: field.text, stretch: field.count }))
    .readonly()
    .optional(),
});

export type Order = Readonly<z.output<typeof orderRow>>;
export type Line = Readonly<z.output<typeof line>>;
export type RefundedLine = z.output<typeof refundedLine>;

export function totalOf(lines: readonly Line[]): number {
  let total = 0;
  for (const { quantity, price } of lines) total += quantity * price;
  return total;
}

export const unitsOf = (lines: readonly Line[]) => lines.reduce((units, { quantity }) => units + quantity, 0);

/** The part of the total that no wallet pays. */
export const externalTotalOf = ({ lines, walletTotal }: Pick<Order, 'lines' | 'walletTotal'>) =>
  totalOf(lines) - walletTotal;

/** Who placed it: their wallet paid, and its voucher counts against them. */
export const payerOf = ({ userId, payerId }: Order) => payerId ?? userId;

export const firstLinesOf = (order: Order) => (order.placed ?? order).lines;

export const NO_STRETCHES: readonly never[] = [];

/** Visits the stretches that count it. */
export function eachStretch(order: Order, visit: (saleId: string, stretch: number) => void): void {
  const { stretches: first, laterStretches = NO_STRETCHES } = order;
  const lines = firstLinesOf(order);
  for (let i = 0; i < first.length; i++) if (first[i]! > 0 && lines[i]) visit(lines[i]!.saleId, first[i]!);
  for (const { saleId, stretch } of laterStretches) visit(saleId, stretch);
}

export const expiryOf = ({ expiresAtMs, createdAtMs, holdMs }: Order) => expiresAtMs ?? createdAtMs + holdMs;

export const metadataOf = ({ metadata, laterMetadata }: Order) =>
  metadata && laterMetadata ? { ...metadata, ...laterMetadata } : (laterMetadata ?? metadata);

export const firstStateOf = ({ place, holdMs }: Pick<Order, 'place' | 'holdMs'>) =>
  place !== undefined ? 'waiting' : holdMs > 0 ? 'held' : 'confirmed';

/*
 * A sale's waiting orders are queued by size, so the oldest that fits is at the front of some queue however many
 * do not fit. Positions compare across sales. Until they are ranked, a raffle's entries stand in a queue of their own.
 */
export const UNRANKED = 0;
/** Its units, and negative if their seats must be side by side. */
export const sizeOf = ({ lines, together }: Order) => (together ? -1 : 1) * unitsOf(lines);

export const queueOf = (saleId: string, size: number | string) => saleId + WITHIN + size;

/** What sorts a waiting order, within its queue and across queues. */
export const turnOf = ({ rank, place }: Order) => rank ?? sortable(place!);

/** Every queue in which a sale may have entries. */
export const queuesOf = ({ saleId, waiting, raffle }: Sale) =>
  [...(raffle ? [UNRANKED] : []), ...Object.keys(waiting?.bySize ?? {})].map((size) => queueOf(saleId, size));

/** The rest of an entry after its queue, which sorts as its position does and ends with its order's id. */
export const positionOf = (entry: string) => entry.slice(entry.indexOf('\t') + 1);
export const orderIdAt = (position: string) => position.slice(position.lastIndexOf('\t') + 1);

/** How an order is remembered among the pruned ids if its id is not also that of a command. */
export const prunedLoneId = (orderId: string) => WITHIN + orderId;

const personal = {
  fields: ['metadata' as const, 'laterMetadata' as const],
  usersOf: (order: Order) => [order.userId, payerOf(order)],
};

export const orders = table('orders', {
  noun: 'The order',
  invariant: 'orders',
  row: orderRow,
  key: ['orderId'],
  large: true,
  // A draw goes over each entry of its raffle once, and most never win.
  transient: ({ unranked, rank }) => (unranked ?? rank) !== undefined,
  indexes: {
    waiting: {
      invariant: 'waiting',
      when: ({ state }) => state === 'waiting',
      group: (order) => queueOf(order.lines[0]!.saleId, order.unranked ? UNRANKED : sizeOf(order)),
      order: turnOf,
    },
    byPayment: { when: ({ payment }) => payment, group: ({ payment }) => payment!.ref },
  },
  due: (order) => (order.state === 'held' ? { atMs: expiryOf(order), scopes: order.scopes } : undefined),
  refers(order, prefetch) {
    // Ranking an entry needs no other row.
    if (order.unranked) return;
    const { userId, payerId, lines, currency, voucher } = order;
    prefetch(users, userId);
    for (const { saleId } of lines) prefetch(sales, saleId);
    eachStretch(order, (saleId, stretch) => prefetch(stretches, saleId, String(stretch)));
    if (payerId !== undefined) prefetch(users, payerId);
    if (currency !== undefined) prefetch(holdings, payerId ?? userId, currency);
    if (voucher !== undefined) prefetch(vouchers, voucher);
  },
  settledAt: ({ state, updatedAtMs }) => (state === 'held' || state === 'waiting' ? undefined : updatedAtMs),
  prunedId: ({ orderId, digest }) => (digest === undefined ? prunedLoneId(orderId) : orderId),
  personal,
});

/**
 * Showing an event needs its order's row. So a pruned order stays here until a follower lets its events be pruned too.
 */
export const prunedOrders = table('pruned-orders', {
  noun: 'The pruned order',
  invariant: 'journal',
  row: orderRow,
  key: ['orderId'],
  large: true,
  transient: true,
  personal,
});
