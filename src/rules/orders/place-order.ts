import type { Command } from '../../contract/commands.js';
import { limits } from '../../contract/limits.js';
import { isoTime } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import { anyDue, peekDue } from '../due.js';
import { reject, Rejection, type Rule } from '../rule.js';
import { availableIn, campaigns, type Sale, sales } from '../sales/tables.js';
import { campaignScope, saleScope, userScope } from '../scopes.js';
import { usedAllowance } from '../users/shoppers.js';
import { checkDebit, checkUser } from '../users/wallets.js';

import type { Line } from './order.js';
import { peekOrder } from './tables.js';
import { createOrder, peekLines } from './transitions.js';
import { orderStatus } from './views.js';

interface CartLine extends Line {
  sale: Readonly<Sale>;
}

/** One priced line per sale. */
function fillCart(draft: Draft, lines: Command<'place-order'>['lines']) {
  const cart: CartLine[] = [];
  for (const { saleId, quantity } of lines) {
    const sale = sales(draft).get(saleId);
    if (!sale) return reject('unknown_sale', { saleId });
    const earlier = cart.find((line) => line.saleId === saleId);
    if (earlier) earlier.quantity += quantity;
    else cart.push({ saleId, quantity, price: sale.price, sale });
  }
  return cart;
}

// Each check runs over the whole cart before the next, so the reason does not depend on the order of lines.
function checkOpen({ nowMs }: Draft, cart: CartLine[]) {
  for (const { saleId, sale } of cart) {
    if (sale.startsAtMs !== undefined && nowMs < sale.startsAtMs) {
      return reject('not_started', { saleId, startsAt: isoTime(sale.startsAtMs) });
    }
  }
  for (const { saleId, sale } of cart) {
    if (sale.endsAtMs !== undefined && nowMs >= sale.endsAtMs) {
      return reject('ended', { saleId, endsAt: isoTime(sale.endsAtMs) });
    }
  }
  for (const { saleId, sale } of cart) if (sale.paused) return reject('paused', { saleId });
  return undefined;
}

function checkLimits(draft: Draft, userId: string, cart: CartLine[]) {
  for (const { saleId, quantity, sale } of cart) {
    const { perUserLimit, campaignId } = sale;
    const usedInSale = usedAllowance(draft, userId, saleScope(saleId));
    if (perUserLimit !== undefined && usedInSale + quantity > perUserLimit) {
      return reject('limit_reached', { saleId, limit: perUserLimit, used: usedInSale }, userScope(userId));
    }
    if (campaignId === undefined) continue;

    const limit = campaigns(draft).require(campaignId);
    const used = usedAllowance(draft, userId, campaignScope(campaignId));
    const wanted = cart.reduce((sum, line) => sum + (line.sale.campaignId === campaignId ? line.quantity : 0), 0);
    if (used + wanted > limit) return reject('limit_reached', { saleId, limit, used, campaignId }, userScope(userId));
  }
  return undefined;
}

function checkStock(cart: CartLine[]) {
  for (const { saleId, quantity, sale } of cart) {
    const available = availableIn(sale);
    if (quantity > available) return reject('sold_out', { saleId, available }, saleScope(saleId));
  }
  return undefined;
}

function checkWallet(draft: Draft, userId: string, cart: CartLine[], walletTotal: number) {
  if (!cart.some((line) => line.sale.payment === 'wallet')) return undefined;
  // A total that cannot be stated exactly is left to the overflow check.
  return checkUser(draft, userId) ?? (walletTotal > limits.amount ? undefined : checkDebit(draft, userId, walletTotal));
}

function checkSize(cart: CartLine[], total: number) {
  let codes = 0;
  for (const { quantity, sale } of cart) if (sale.kind === 'codes') codes += quantity;
  if (codes > limits.codesPerCommand) return reject('too_many_codes', { limit: limits.codesPerCommand });

  for (const { saleId, quantity, price, sale } of cart) {
    // Held units count, so that confirming them can never overflow.
    if ((sale.held + quantity) * price > limits.amount - sale.revenue) {
      return reject('overflow', { saleId }, saleScope(saleId));
    }
  }
  return total > limits.amount ? reject('overflow', {}) : undefined;
}

export const placeOrder: Rule<'place-order'> = {
  peek(draft, { userId, lines }, id) {
    peekOrder(draft, id);
    peekLines(draft, userId, lines);
    if (anyDue(draft)) peekDue(draft, userScope(userId));
  },

  decide(draft, { userId, lines, holdMs = 0 }) {
    const { id: orderId, metadata } = draft.cause;
    const cart = fillCart(draft, lines);
    if (cart instanceof Rejection) return cart;
    let total = 0;
    let walletTotal = 0;
    for (const { quantity, price, sale } of cart) {
      total += quantity * price;
      if (sale.payment === 'wallet') walletTotal += quantity * price;
    }
    const rejection =
      checkOpen(draft, cart) ??
      checkLimits(draft, userId, cart) ??
      checkStock(cart) ??
      checkWallet(draft, userId, cart, walletTotal) ??
      checkSize(cart, total);
    if (rejection) return rejection;

    return orderStatus(createOrder(draft, { orderId, userId, lines: cart, total, walletTotal, holdMs, metadata }));
  },
};
