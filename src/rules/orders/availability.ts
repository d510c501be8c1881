import { pair } from '../../store/codecs.js';
import type { Draft } from '../../store/draft.js';
import { anyDue } from '../due.js';
import { giveWay } from '../give-way.js';
import { checkSeatFree, pickSeats } from '../quotas/seats.js';
import { freeIn, quotas } from '../quotas/tables.js';
import { reject } from '../rule.js';
import { peekSale, sales, stockScopesOf } from '../sales/tables.js';
import { quotaScope, saleScope } from '../scopes.js';
import { giveWayForWaiting } from '../waiting/list.js';
import { serveSome, spokenFor } from '../waiting/serve.js';
import type { CartLine } from './cart.js';

/* Whether the units and seats that a cart asks for are there to be had. */

/**
 * Mostly a due hold matters only to an order that would be rejected. But it comes first if it decides which seats
 * are the first free ones, or what a waiting order could use, or whether this order `mayWait` itself.
 */
export function giveWayToDue(draft: Draft, cart: CartLine[], mayWait = false): void {
  if (!anyDue(draft)) return;
  for (const { saleId, sale } of cart) {
    giveWayForWaiting(draft, saleScope(saleId));
    if (mayWait) for (const scope of stockScopesOf(saleId, sale)) giveWay(draft, scope);
    else if (sale.seatQuotaId !== undefined) giveWay(draft, quotaScope(sale.seatQuotaId));
  }
}

export function checkSeats(draft: Draft, cart: CartLine[]) {
  let named: Set<string> | undefined;
  for (const { saleId, seats, sale } of cart) {
    if (!seats) continue;
    const quotaId = sale.seatQuotaId;
    if (quotaId === undefined) return reject('unknown_seat', { saleId, seat: seats[0]! });
    for (const seat of seats) {
      const rejection = checkSeatFree(draft, quotaId, seat);
      if (rejection) return rejection;
      if (named?.has(pair(quotaId, seat))) return reject('seat_taken', { quotaId, seat });
      (named ??= new Set()).add(pair(quotaId, seat));
    }
  }
  return undefined;
}

/** What a line can have, once the waiting orders that are about to be served and the lines before it have theirs. */
function availableTo(draft: Draft, line: CartLine, cart: CartLine[]): number {
  const { saleId, sale } = line;
  let available = freeIn(sale) - (sale.waiting ? spokenFor(draft, saleId) : 0);
  if (!sale.quotaIds) return available;
  for (const quotaId of sale.quotaIds) {
    const quota = quotas(draft).require(quotaId);
    let left = freeIn(quota);
    if (left > 0) {
      for (const waitingSale of quota.waitingSales) peekSale(draft, waitingSale);
      for (const waitingSale of quota.waitingSales) left -= spokenFor(draft, waitingSale);
    }
    for (let i = 0; cart[i] !== line; i++) if (cart[i]!.sale.quotaIds?.includes(quotaId)) left -= cart[i]!.quantity;
    available = Math.min(available, left);
  }
  return Math.max(available, 0);
}

/** It runs once the command is undone, which may have been the transaction that made the sale. */
const servingOf = (saleId: string) => (draft: Draft) =>
  sales(draft).get(saleId) !== undefined && serveSome(draft, saleScope(saleId)).served > 0;

export function checkStock(draft: Draft, cart: CartLine[]) {
  for (const line of cart) {
    const { saleId, quantity, sale } = line;
    const available = availableTo(draft, line, cart);
    if (quantity <= available) continue;
    if (!sale.quotaIds && !sale.waiting) return reject('sold_out', { saleId, available }, saleScope(saleId));
    return reject('sold_out', { saleId, available }, ...stockScopesOf(saleId, sale), servingOf(saleId));
  }
  return undefined;
}

/** Gives each unit that has no seat yet, and needs one, the first that is free and that no line names. */
export function fillSeats(draft: Draft, cart: CartLine[]): void {
  for (const line of cart) {
    const quotaId = line.sale.seatQuotaId;
    const lacking = line.quantity - (line.seats?.length ?? 0);
    if (quotaId === undefined || lacking === 0) continue;
    let named: readonly string[] = [];
    for (const { sale, seats } of cart) if (seats && sale.seatQuotaId === quotaId) named = named.concat(seats);
    const picked = pickSeats(draft, quotaId, lacking, named);
    line.seats = line.seats?.concat(picked) ?? picked;
  }
}
