import type { Command } from '../contract/commands.js';
import { limits } from '../contract/limits.js';
import { isoTime } from '../contract/values.js';
import { peekDue } from './expiry.js';
import { nextCodes, peekLines, sell, useAllowance } from './order-effects.js';
import { Refusal, refuse, type Rule } from './rule.js';
import { campaignScope, type Line, type Order, type Sale, saleScope, type State, userScope } from './state.js';
import { availableIn, orderStatus } from './views.js';
import { checkDebit, checkUser, moveFunds } from './wallets.js';

interface CartLine extends Line {
  sale: Readonly<Sale>;
}

/** One priced line per sale. */
function fillCart(state: State, lines: Command<'place-order'>['lines']) {
  const cart: CartLine[] = [];
  for (const { saleId, quantity } of lines) {
    const sale = state.sales.get(saleId);
    if (!sale) return refuse('unknown_sale', { saleId });
    const earlier = cart.find((line) => line.saleId === saleId);
    if (earlier) earlier.quantity += quantity;
    else cart.push({ saleId, quantity, price: sale.price, sale });
  }
  return cart;
}

// Each check runs over the whole cart before the next, so the reason does not depend on the order of lines.
function checkOpen({ nowMs }: State, cart: CartLine[]) {
  for (const { saleId, sale } of cart) {
    if (sale.startsAtMs !== undefined && nowMs < sale.startsAtMs) {
      return refuse('not_started', { saleId, startsAt: isoTime(sale.startsAtMs) });
    }
  }
  for (const { saleId, sale } of cart) {
    if (sale.endsAtMs !== undefined && nowMs >= sale.endsAtMs) {
      return refuse('ended', { saleId, endsAt: isoTime(sale.endsAtMs) });
    }
  }
  for (const { saleId, sale } of cart) if (sale.paused) return refuse('paused', { saleId });
  return undefined;
}

function checkLimits(state: State, userId: string, cart: CartLine[]) {
  for (const { saleId, quantity, sale } of cart) {
    const { perUserLimit, campaignId } = sale;
    const usedInSale = state.shoppers.used(userId, saleScope(saleId));
    if (perUserLimit !== undefined && usedInSale + quantity > perUserLimit) {
      return refuse('limit_reached', { saleId, limit: perUserLimit, used: usedInSale }, userScope(userId));
    }
    if (campaignId === undefined) continue;

    const limit = state.campaigns.require(campaignId);
    const used = state.shoppers.used(userId, campaignScope(campaignId));
    const wanted = cart.reduce((sum, line) => sum + (line.sale.campaignId === campaignId ? line.quantity : 0), 0);
    if (used + wanted > limit) return refuse('limit_reached', { saleId, limit, used, campaignId }, userScope(userId));
  }
  return undefined;
}

function checkStock(cart: CartLine[]) {
  for (const { saleId, quantity, sale } of cart) {
    const available = availableIn(sale);
    if (quantity > available) return refuse('sold_out', { saleId, available }, saleScope(saleId));
  }
  return undefined;
}

function checkWallet(state: State, userId: string, cart: CartLine[], walletTotal: number) {
  if (!cart.some((line) => line.sale.payment === 'wallet')) return undefined;
  // A total that cannot be stated exactly is left to the overflow check.
  return checkUser(state, userId) ?? (walletTotal > limits.amount ? undefined : checkDebit(state, userId, walletTotal));
}

function checkSize(cart: CartLine[], total: number) {
  let codes = 0;
  for (const { quantity, sale } of cart) if (sale.kind === 'codes') codes += quantity;
  if (codes > limits.codesPerCommand) return refuse('too_many_codes', { limit: limits.codesPerCommand });

  for (const { saleId, quantity, price, sale } of cart) {
    // Held units count, so that confirming them can never overflow.
    if ((sale.held + quantity) * price > limits.amount - sale.revenue) {
      return refuse('overflow', { saleId }, saleScope(saleId));
    }
  }
  return total > limits.amount ? refuse('overflow', {}) : undefined;
}

export const placeOrder: Rule<'place-order'> = {
  peek(state, { userId, lines }) {
    peekLines(state, userId, lines);
    if (state.holds.anyDue) peekDue(state, userScope(userId));
  },

  decide(state, { id: orderId, userId, lines, holdMs = 0, metadata }) {
    const cart = fillCart(state, lines);
    if (cart instanceof Refusal) return cart;
    let total = 0;
    let walletTotal = 0;
    for (const { quantity, price, sale } of cart) {
      total += quantity * price;
      if (sale.payment === 'wallet') walletTotal += quantity * price;
    }
    const refusal =
      checkOpen(state, cart) ??
      checkLimits(state, userId, cart) ??
      checkStock(cart) ??
      checkWallet(state, userId, cart, walletTotal) ??
      checkSize(cart, total);
    if (refusal) return refusal;

    const held = holdMs > 0;
    const order: Order = {
      orderId,
      userId,
      state: held ? 'held' : 'confirmed',
      lines: cart,
      total,
      walletTotal,
      ordinal: state.orders.nextOrdinal(userId),
      createdAtMs: state.nowMs,
      updatedAtMs: state.nowMs,
      holdMs,
      expiresAtMs: state.nowMs + holdMs,
      restocked: false,
      codes: held ? undefined : nextCodes(state, cart),
      metadata,
    };
    for (const line of cart) {
      const sale = state.sales.edit(line.saleId);
      if (held) sale.held += line.quantity;
      else sell(state, sale, line);
      useAllowance(state, userId, line.saleId, sale, line.quantity);
    }
    const wallet = walletTotal > 0 ? moveFunds(state, userId, -walletTotal) : undefined;
    state.orders.save(order, held ? 'order.held' : 'order.confirmed', wallet);
    return orderStatus(order);
  },
};
