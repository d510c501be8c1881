import type { OrderEventType } from '../../contract/events.js';
import type { OrderState } from '../../contract/subjects/orders.js';
import type { Draft } from '../../store/draft.js';

import { deadlines } from '../due.js';
import { reject, Rejection } from '../rule.js';
import { issueCodes } from '../sales/codes.js';
import { campaigns, sales } from '../sales/tables.js';
import { campaignScope, saleScope } from '../scopes.js';
import { addToAllowance, editShopper, noteEvent, peekAllowance, shoppers } from '../users/shoppers.js';
import { funds, moveFunds } from '../users/wallets.js';
import { footprintOf, paidByWallet, scopesOf } from './footprint.js';
import { holdEntries } from './holds.js';
import type { Line, Order } from './order.js';
import { peekOrder, saveOrder } from './tables.js';

/** Every way in which an order comes to be, or changes. */
const transitions = {
  place: { from: undefined, to: 'confirmed', event: 'order.confirmed' },
  hold: { from: undefined, to: 'held', event: 'order.held' },
  extend: { from: 'held', to: 'held', event: 'order.extended' },
  confirm: { from: 'held', to: 'confirmed', event: 'order.confirmed' },
  cancel: { from: 'held', to: 'cancelled', event: 'order.cancelled' },
  expire: { from: 'held', to: 'expired', event: 'order.expired' },
  refund: { from: 'confirmed', to: 'refunded', event: 'order.refunded' },
} as const satisfies Record<string, { from: OrderState | undefined; to: OrderState; event: OrderEventType }>;

type Transitions = typeof transitions;
type Change = { [T in keyof Transitions]: Transitions[T]['from'] extends OrderState ? T : never }[keyof Transitions];

/** Rejects a change that cannot start from the order's state. */
export function checkChange<C extends Change>({ orderId, state }: Order, change: C) {
  if (state === transitions[change].from) return undefined;
  return reject(`order_${state}`, { orderId }) as Rejection<`order_${Exclude<OrderState, Transitions[C]['from']>}`>;
}

/** Announces everything that an order of these lines reads when it is made or changed. */
export function peekLines(draft: Draft, userId: string, lines: readonly { saleId: string }[]): void {
  shoppers(draft).peek(userId);
  for (const { saleId } of lines) {
    const sale = sales(draft).peek(saleId);
    if (!sale) continue;
    peekAllowance(draft, userId, saleScope(saleId));
    if (sale.payment === 'wallet') funds(draft).peek(userId);
    if (sale.campaignId !== undefined) {
      campaigns(draft).peek(sale.campaignId);
      peekAllowance(draft, userId, campaignScope(sale.campaignId));
    }
  }
}

export function peekChange(draft: Draft, orderId: string): void {
  const order = peekOrder(draft, orderId);
  if (order) peekLines(draft, order.userId, order.lines);
}

type NewOrder = Pick<Order, 'orderId' | 'userId' | 'lines' | 'total' | 'walletTotal' | 'holdMs' | 'metadata'>;

/** Makes an order that its rule has checked, under an id that no order has. It is held if it has a `holdMs`. */
export function createOrder(draft: Draft, { orderId, userId, lines, total, walletTotal, holdMs, metadata }: NewOrder) {
  const { nowMs } = draft;
  const { to, event } = holdMs > 0 ? transitions.hold : transitions.place;
  return apply(draft, event, undefined, {
    orderId,
    userId,
    state: to,
    lines,
    total,
    walletTotal,
    ordinal: shoppers(draft).get(userId)?.orderCount ?? 0,
    createdAtMs: nowMs,
    updatedAtMs: nowMs,
    holdMs,
    expiresAtMs: nowMs + holdMs,
    restocked: false,
    codes: to === 'confirmed' ? codesFor(draft, lines) : undefined,
    metadata,
  });
}

export function changeOrder(
  draft: Draft,
  before: Order,
  change: Change,
  fields?: Partial<Omit<Order, 'orderId' | 'userId' | 'state' | 'ordinal' | 'createdAtMs' | 'updatedAtMs'>>,
): Order {
  const { from, to, event } = transitions[change];
  if (before.state !== from) throw new Error(`An order that is ${before.state} cannot ${change}`);
  const codes = change === 'confirm' ? codesFor(draft, fields?.lines ?? before.lines) : before.codes;
  return apply(draft, event, before, { ...before, codes, ...fields, state: to, updatedAtMs: draft.nowMs });
}

function codesFor(draft: Draft, lines: readonly Line[]): string[] | undefined {
  let codes: string[] | undefined;
  for (const { saleId, quantity } of lines) {
    const sale = sales(draft).require(saleId);
    if (sale.kind === 'codes') (codes ??= []).push(...issueCodes(draft, saleId, sale.sold, quantity));
  }
  return codes;
}

/**
 * The only place where orders take or give back stock, allowances and funds: what the order accounted for is
 * taken out, and what it now accounts for is put in. It is then stored and journalled.
 */
function apply(draft: Draft, event: OrderEventType, before: Order | undefined, order: Order): Order {
  const { orderId, userId } = order;
  if (before) count(draft, before, -1);
  count(draft, order, 1);
  const change = (before ? paidByWallet(before) : 0) - paidByWallet(order);
  const moved = change === 0 ? '\v' : `${change}\v${moveFunds(draft, userId, change).balance}`;

  const packed = saveOrder(draft, order, !before);
  draft.journal.add(event, draft.cause, `${orderId}\v${moved}\v${packed}`, !before && draft.cause.id === orderId);
  noteEvent(draft, userId);
  return order;
}

function count(draft: Draft, order: Order, sign: 1 | -1): void {
  const { userId } = order;
  for (const line of order.lines) {
    const sale = sales(draft).edit(line.saleId);
    const { held, sold, revenue, used } = footprintOf(order, line, sale);
    sale.held += sign * held;
    sale.sold += sign * sold;
    sale.revenue += sign * revenue;
    if (used > 0) for (const scope of scopesOf(line.saleId, sale)) addToAllowance(draft, userId, scope, sign * used);
  }
  if (order.state !== 'held') return;
  for (const entry of holdEntries(order)) deadlines(draft)[sign > 0 ? 'add' : 'remove'](entry);
  const shopper = editShopper(draft, userId);
  shopper.holdCount += sign;
  shopper.heldFunds += sign * order.walletTotal;
}
