import type { Draft } from '../../store/draft.js';
import { pair } from '../../store/ids.js';
import { freeIn, longestRunIn, type Quota, quotas } from '../../tables/quotas.js';
import { NO_QUOTAS, sales } from '../../tables/sales.js';
import { quotaScope, saleScope } from '../../tables/scopes.js';
import { giveWay } from '../due.js';
import { markInRows, takeRun } from '../quotas/rows.js';
import { checkSeatFree, pickSeats, seatsNamed } from '../quotas/seats.js';
import { checkEach, reject } from '../rule.js';
import { stockScopesOf } from '../sales/sale.js';
import { giveWayForWaiting, salesNamed, spokenFor } from '../waiting/list.js';
import { serveSome } from '../waiting/serve.js';
import type { CartLine } from './cart.js';

/* Whether the units and seats that a cart asks for are there to be had. */

/**
 * An overdue hold mostly matters only to an order that would be rejected. But it must expire first if that decides
 * which seats are the first free ones, what a waiting order gets, or whether an order that `mayWait` has to.
 */
export function giveWayToDue(draft: Draft, cart: CartLine[], mayWait = false): void {
  if (!draft.anyDue) return;
  for (const { saleId, sale } of cart) {
    giveWayForWaiting(draft, saleScope(saleId));
    if (mayWait) for (const scope of stockScopesOf(sale)) giveWay(draft, scope);
    else if (sale.seatQuotaId !== undefined) giveWay(draft, quotaScope(sale.seatQuotaId));
  }
}

export function checkSeats(draft: Draft, cart: CartLine[]) {
  let named: Set<string> | undefined;
  return checkEach(draft, cart, ({ saleId, seats, sale: { seatQuotaId: quotaId } }) => {
    if (!seats) return undefined;
    if (quotaId === undefined) return reject('unknown_seat', { saleId, seat: seats[0]! });
    return checkEach(draft, seats, (seat) => {
      const isRepeat = (named ??= new Set()).size === named.add(pair(quotaId, seat)).size;
      return checkSeatFree(draft, quotaId, seat) ?? (isRepeat ? reject('seat_taken', { quotaId, seat }) : undefined);
    });
  });
}

/** What waiting orders are about to take of a quota. `known` spares going over each sale's list for each line. */
function claimOn(draft: Draft, { waitingSales }: Quota, known = new Map<string, number>()): number {
  let units = 0;
  for (const sale of salesNamed(draft, waitingSales)) {
    if (!known.has(sale.saleId)) known.set(sale.saleId, spokenFor(draft, sale));
    units += known.get(sale.saleId)!;
  }
  return units;
}

/** What a line can have, once the waiting orders that are about to be served and the lines before it have theirs. */
function availableTo(draft: Draft, line: CartLine, cart: CartLine[], claims?: Map<string, number>): number {
  const { sale } = line;
  let available = freeIn(sale) - (sale.waiting ? spokenFor(draft, sale) : 0);
  for (const quotaId of sale.quotaIds ?? NO_QUOTAS) {
    const quota = quotas(draft).require(quotaId);
    let left = freeIn(quota);
    if (left > 0 && quota.waitingSales.length > 0) left -= claimOn(draft, quota, claims);
    for (let i = 0; cart[i] !== line; i++) if (cart[i]!.sale.quotaIds?.includes(quotaId)) left -= cart[i]!.quantity;
    available = Math.min(available, left);
  }
  return Math.max(available, 0);
}

/** Serves a sale's waiting list. It runs after the command is undone, so a sale that a transaction made may be gone. */
const servingOf = (saleId: string) => (draft: Draft) =>
  sales(draft).get(saleId) !== undefined && serveSome(draft, saleScope(saleId)).served > 0;

export function checkStock(draft: Draft, cart: CartLine[]) {
  const claims = cart.length > 1 ? new Map<string, number>() : undefined;
  for (const line of cart) {
    const { saleId, quantity, sale } = line;
    const available = availableTo(draft, line, cart, claims);
    if (quantity <= available) continue;
    if (!sale.quotaIds && !sale.waiting) return reject('sold_out', { saleId, available }, saleScope(saleId));
    return reject('sold_out', { saleId, available }, ...stockScopesOf(sale), servingOf(saleId));
  }
  return undefined;
}

/** Gives a run to each line that needs one, if it can around some seats that it would `rather` have. */
export function seatTogether(draft: Draft, cart: CartLine[], rather?: (line: CartLine) => string[][]) {
  if (!cart.some(({ together }) => together)) return undefined;
  // This keeps the seats that lines have out of the runs. The order then marks them all as its own.
  for (const { seats, sale } of cart) if (seats) markInRows(draft, seatsNamed(draft, sale.seatQuotaId!, seats), false);
  return checkEach(draft, cart, (line) => {
    const { saleId, quantity, seats = [], together, sale } = line;
    if (!together) return undefined;
    const quota = quotas(draft).require(sale.seatQuotaId!);
    const [lacking, longest] = [quantity - seats.length, longestRunIn(quota)];
    if (lacking > longest) return reject('not_together', { saleId, longest });
    line.seats = seats.concat(draft.runOn(() => takeRun(draft, quota.quotaId, lacking, rather?.(line))) ?? []);
    return undefined;
  });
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
