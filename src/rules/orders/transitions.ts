import type { OrderEventType } from '../../contract/events.js';
import { orderState, type OrderState } from '../../contract/subjects/orders.js';
import { NEAR_MS } from '../../store/deadlines.js';
import type { Draft } from '../../store/draft.js';
import type { Mutable } from '../../store/packer.js';
import { versionOf } from '../../tables/events.js';
import { contentsOf } from '../../tables/order-views.js';
import { expiryOf, firstStateOf, type Line, NO_STRETCHES, type Order, orders, payerOf } from '../../tables/orders.js';
import { sales } from '../../tables/sales.js';
import { promotionScope, type Scope, userScope } from '../../tables/scopes.js';
import { userOrders } from '../../tables/users.js';
import { gathered } from '../changes.js';
import { addEvent, noteEvent } from '../emit.js';
import { reject, type Rejection } from '../rule.js';
import { stockScopesOf } from '../sales/sale.js';
import { issueCodes } from '../sales/stock.js';
import { editUser, moveFunds } from '../users/wallets.js';
import { account } from './accounting.js';
import { paidByWallet } from './footprint.js';
import { listForSales, recount } from './listing.js';

/** The event of an order that begins in each state. */
const beginnings = { waiting: 'order.waitlisted', held: 'order.held', confirmed: 'order.confirmed' } as const;

/** Every way in which an order changes. */
const transitions = {
  serve: { from: ['waiting'], to: 'held', event: 'order.held' },
  amend: { from: ['held'], to: 'held', event: 'order.amended' },
  extend: { from: ['held'], to: 'held', event: 'order.extended' },
  confirm: { from: ['held'], to: 'confirmed', event: 'order.confirmed' },
  cancel: { from: ['waiting', 'held'], to: 'cancelled', event: 'order.cancelled' },
  expire: { from: ['waiting', 'held'], to: 'expired', event: 'order.expired' },
  revive: { from: ['expired'], to: 'confirmed', event: 'order.confirmed' },
  fulfil: { from: ['confirmed'], to: 'confirmed', event: 'order.fulfilled' },
  unfulfil: { from: ['confirmed'], to: 'confirmed', event: 'order.unfulfilled' },
  reduce: { from: ['confirmed'], to: 'confirmed', event: 'order.reduced' },
  transfer: { from: ['confirmed'], to: 'confirmed', event: 'order.transferred' },
  refund: { from: ['confirmed'], to: 'refunded', event: 'order.refunded' },
  update: { from: orderState.options, to: undefined, event: 'order.updated' },
} as const satisfies Record<string, { from: readonly OrderState[]; to?: OrderState; event: OrderEventType }>;

/** These change nothing that an order accounts for. */
const UNACCOUNTED = new Set<OrderEventType>(['order.fulfilled', 'order.unfulfilled', 'order.updated']);

type Change = keyof typeof transitions;

/** Rejects a change that cannot start from the order's state. */
export function checkChange<C extends Change>({ orderId, state }: Order, change: C) {
  if ((transitions[change].from as readonly OrderState[]).includes(state)) return undefined;
  type From = (typeof transitions)[C]['from'][number];
  return reject(`order_${state}`, { orderId }) as Rejection<`order_${Exclude<OrderState, From>}`>;
}

/** An order that is not stored yet. */
type Unsaved = Mutable<Order>;

type NewOrder = Pick<Order, 'orderId' | 'userId' | 'lines' | 'walletTotal' | 'holdMs'> & Partial<Order>;

/** Lists an order as its user's newest, and returns its ordinal. */
function listForUser(draft: Draft, { orderId, userId }: Order): number {
  const user = editUser(draft, userId);
  user.orders = userOrders.with(draft, user, user.orderCount, orderId);
  return user.orderCount++;
}

function newOrder(draft: Draft, fields: NewOrder): Unsaved {
  const { nowMs, cause } = draft;
  const order = orders.copy(fields as Order);
  order.state = firstStateOf(fields);
  order.version = 1;
  order.ordinal = listForUser(draft, order);
  order.createdAtMs = order.updatedAtMs = nowMs;
  order.metadata = cause.metadata;
  if (cause.type === 'place-order' && cause.id === order.orderId) order.digest = cause.digest;
  order.stretches = NO_STRETCHES;
  listForSales(draft, order, order.lines);
  return order;
}

/** Makes an order that its rule has checked, under an id that no order has. It waits if it has a place. */
export function createOrder(draft: Draft, fields: NewOrder): Order {
  const order = newOrder(draft, fields);
  if (order.state === 'confirmed') order.codes = codesFor(draft, order.lines);
  return apply(draft, beginnings[firstStateOf(order)], undefined, order);
}

function changed(draft: Draft, before: Order, change: Change, fields?: Partial<Order>): Unsaved {
  if (checkChange(before, change)) throw new Error(`An order that is ${before.state} cannot ${change}`);
  const order = orders.copy(before);
  if (fields) Object.assign(order, fields);
  order.state = transitions[change].to ?? before.state;
  order.version++;
  order.updatedAtMs = draft.nowMs;
  if (order.state !== 'waiting') order.unranked = order.rank = undefined;
  if (order.lines !== before.lines || order.userId !== before.userId) order.placed ??= contentsOf(before);
  if (order.userId !== before.userId) order.ordinal = listForUser(draft, order);
  if (order.state === 'confirmed' && before.state !== 'confirmed') order.codes = codesFor(draft, order.lines);
  return order;
}

export function changeOrder(draft: Draft, before: Order, change: Change, fields?: Partial<Order>, facts?: object) {
  const order = changed(draft, before, change, fields);
  order.laterMetadata = gathered(draft, before.laterMetadata);
  return apply(draft, transitions[change].event, before, order, facts);
}

/** Moves some units of an order into a new one, which alone gets the command's metadata and is returned. */
export function splitOrder(draft: Draft, before: Order, kept: Partial<Order>, moved: NewOrder): Order {
  const [remainder, order] = [changed(draft, before, 'transfer', kept), newOrder(draft, moved)];
  return apply(draft, transitions.transfer.event, before, order, { fromId: before.userId }, remainder);
}

function codesFor(draft: Draft, lines: readonly Line[]): string[] | undefined {
  let codes: string[] | undefined;
  for (const { saleId, quantity } of lines) {
    if (sales(draft).require(saleId).kind === 'codes') (codes ??= []).push(...issueCodes(draft, saleId, quantity));
  }
  return codes;
}

/** Once a hold is about to expire, commands may have to wait for it: those of its user, promotion, sales and quotas. */
export function scopesIfNear(draft: Draft, order: Order): Scope[] | undefined {
  if (order.state !== 'held' || expiryOf(order) > draft.nowMs + NEAR_MS) return undefined;
  const { userId, lines, promotionId } = order;
  const ofStock = new Set(lines.flatMap(({ saleId }) => stockScopesOf(sales(draft).require(saleId))));
  return [userScope(userId), ...ofStock, ...(promotionId === undefined ? [] : [promotionScope(promotionId)])];
}

/** Accounts for a change, moves the funds that go with it, and stores and journals it. */
function apply(
  draft: Draft,
  type: OrderEventType,
  before: Order | undefined,
  order: Unsaved,
  facts?: object,
  remainder?: Unsaved,
): Order {
  const { id, metadata, caller, traceparent } = draft.cause;
  const payerId = payerOf(order);
  if (!UNACCOUNTED.has(type)) account(draft, before, order, remainder);
  if (before && before.state !== order.state) recount(draft, before, order.state);
  const change = paidByWallet(before) - paidByWallet(order) - paidByWallet(remainder);
  const wallets = change === 0 ? undefined : [moveFunds(draft, payerId, change, order.currency)];

  order.scopes = scopesIfNear(draft, order);
  order.lastEvent = draft.events.lastNumber + 1;
  draft.dryRun?.ordersBefore.set(order.lastEvent, before);
  orders(draft).set(order);
  if (remainder) orders(draft).set(Object.assign(remainder, { lastEvent: order.lastEvent }));

  // An event that no command asked for is shown with its order's id and metadata.
  const sharesMetadata = id === '' || !before || remainder !== undefined;
  addEvent(draft, {
    type,
    commandId: id === '' || id === order.orderId ? undefined : id,
    order: versionOf(order, metadata),
    metadata: sharesMetadata || metadata,
    wallets,
    facts,
    caller,
    offer: undefined,
    remainder: remainder && versionOf(remainder, undefined),
    traceparent,
  });
  noteEvent(draft, order.userId);
  if (payerId !== order.userId) noteEvent(draft, payerId);
  if (before && before.userId !== order.userId && before.userId !== payerId) noteEvent(draft, before.userId);
  return order;
}
