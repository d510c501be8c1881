import { limits } from '../../contract/limits.js';
import type { Draft } from '../../store/draft.js';
import { contentsOf, newStatus } from '../../tables/order-views.js';
import { type Line, metadataOf, type Order, orders, totalOf, unitsOf } from '../../tables/orders.js';
import { sales } from '../../tables/sales.js';
import { saleScope } from '../../tables/scopes.js';
import { addsMetadata } from '../changes.js';
import { coverAdded } from '../promotions/redeem.js';
import { areTogether } from '../quotas/rows.js';
import { reject, Rejection, type Rule } from '../rule.js';
import { checkNotFrozen } from '../users/wallets.js';
import { wakeWaiting } from '../waiting/list.js';
import { account } from './accounting.js';
import { checkSeats, checkStock, fillSeats, giveWayToDue, seatTogether } from './availability.js';
import {
  type CartLine,
  cartOf,
  checkLimits,
  checkMaxTotal,
  checkOpen,
  checkSize,
  checkTakings,
  checkWallet,
  costOfCart,
  currencyOf,
  fillCart,
  linesOf,
} from './cart.js';
import { checkOrderMetadata, checkSalesLive, currentOrder } from './current.js';
import { listForSales } from './listing.js';
import { changeOrder, checkChange } from './transitions.js';
import { countWork, isAlike, lineOf, linesFor, seatsOf, walletTotalOf, withSeats } from './units.js';

/*
 * An amendment works in two steps, as a transaction would: the order gives up what it no longer wants, and then takes
 * what it lacks. So it can swap a tier or a seat however full the hall is, and the waiting list gets only what is left.
 */

/** The first units of each sale that are still wanted, at their prices and without their seats. */
function keptOf(lines: readonly Line[], wanted: CartLine[]): Line[] {
  const kept: Line[] = [];
  for (const { saleId, quantity: asked } of wanted) {
    let left = asked;
    for (const line of lines) {
      if (line.saleId !== saleId || left === 0) continue;
      const quantity = Math.min(line.quantity, left);
      const uncovered = Math.max((line.uncovered ?? 0) - (line.quantity - quantity), 0) || undefined;
      kept.push(lineOf({ saleId, quantity, price: line.price, uncovered }));
      left -= quantity;
    }
  }
  return kept;
}

/** The kept units and the added ones, in the order of the sales that are wanted and with their seats. */
function joinLines(wanted: CartLine[], kept: Line[], added: Line[]): Line[] {
  const lines: Line[] = [];
  for (const { saleId, seats } of wanted) {
    const its = linesFor(kept, saleId);
    for (const line of linesFor(added, saleId)) {
      const at = its.findIndex((it) => isAlike(it, line));
      const like = at < 0 ? undefined : its[at];
      const quantity = line.quantity + (like?.quantity ?? 0);
      const uncovered = (line.uncovered ?? 0) + (like?.uncovered ?? 0) || undefined;
      its[like ? at : its.length] = lineOf({ saleId, quantity, price: line.price, uncovered });
    }
    for (const line of seats ? withSeats(its, seats) : its) lines.push(line);
  }
  return lines;
}

/** Gives the units that name no seat the order's own: first those of their sale, and then any of their quota. */
function seatAgain(draft: Draft, { lines }: Order, wanted: CartLine[]) {
  const seated = wanted.filter(({ sale }) => sale.seatQuotaId !== undefined);
  if (seated.length === 0) return undefined;
  /** By quota, the order's seats that no line has yet. */
  const spare = new Map(seated.map(({ sale }) => [sale.seatQuotaId, new Set<string>()]));
  for (const { saleId, seats = [] } of lines) {
    const ofQuota = spare.get(sales(draft).require(saleId).seatQuotaId);
    for (const seat of seats) ofQuota?.add(seat);
  }
  const spareFor = ({ sale }: CartLine) => spare.get(sale.seatQuotaId)!;
  const ownOf = (line: CartLine) => seatsOf(linesFor(lines, line.saleId)).filter((seat) => spareFor(line).has(seat));
  const claim = (line: CartLine) => line.seats?.forEach((seat) => spareFor(line).delete(seat));
  function keep(line: CartLine, seats: string[]) {
    const lacking = line.quantity - (line.seats?.length ?? 0);
    const own = seats.slice(0, lacking);
    if (own.length === 0) return;
    if (line.together && !(own.length === lacking && areTogether(draft, line.sale.seatQuotaId!, own))) return;
    line.seats = [...(line.seats ?? []), ...own];
    line.together = false;
    claim(line);
  }

  seated.forEach(claim);
  for (const line of seated) keep(line, ownOf(line));
  const apart = seatTogether(draft, seated, (line) => [ownOf(line), [...spareFor(line)]]);
  if (apart) return apart;
  seated.forEach(claim);
  for (const line of seated) keep(line, [...spareFor(line)]);
  fillSeats(draft, seated);
  return undefined;
}

/** An order keeps its currency, unless all that it had was free. */
function currencyAfter(draft: Draft, order: Order, added: CartLine[]) {
  const differs = added.some(({ sale }) => sale.payment && sale.currency !== order.currency);
  return differs ? currencyOf([...cartOf(draft, order.lines), ...added]) : order.currency;
}

const isSame = (one: Line, other: Line | undefined) =>
  other !== undefined &&
  isAlike(one, other) &&
  one.quantity === other.quantity &&
  one.seats?.join('\t') === other.seats?.join('\t');

export const amendOrder: Rule<'amend-order'> = (draft, command) => {
  const order = currentOrder(draft, command);
  if (order instanceof Rejection) return order;
  countWork(draft, order);
  const { userId } = order;
  const wanted =
    checkSalesLive(draft, order) ??
    checkChange(order, 'amend') ??
    checkOrderMetadata(draft, order) ??
    fillCart(draft, command.lines);
  if (wanted instanceof Rejection) return wanted;

  const kept = keptOf(order.lines, wanted);
  const added: CartLine[] = [];
  for (const line of wanted) {
    const quantity = line.quantity - unitsOf(linesFor(kept, line.saleId));
    if (quantity > 0) added.push({ ...line, quantity, seats: undefined });
  }
  const currency =
    (added.length > 0 ? checkNotFrozen(draft, userId) : undefined) ??
    checkOpen(draft, added) ??
    currencyAfter(draft, order, added);
  if (currency instanceof Rejection) return currency;
  const uncovered = coverAdded(draft, order, kept, added);
  const total = totalOf(kept) + costOfCart(added);
  const tooDear = uncovered ?? checkMaxTotal(total, command.maxTotal, currency);
  if (tooDear) return tooDear;

  giveWayToDue(draft, wanted);
  const hasSeats = order.lines.some(({ seats }) => seats);
  const givesUp = hasSeats || unitsOf(kept) < unitsOf(order.lines);
  const reduced = givesUp
    ? Object.assign(orders.copy(order), { lines: kept, placed: order.placed ?? contentsOf(order) })
    : order;
  if (givesUp) account(draft, order, reduced);
  for (const line of added) line.sale = sales(draft).require(line.saleId);

  const walletTotal = walletTotalOf(draft, kept) + costOfCart(added, 'wallet');
  const rejection =
    checkLimits(draft, userId, added) ??
    checkSeats(draft, wanted) ??
    checkStock(draft, added) ??
    checkSize(wanted) ??
    seatAgain(draft, order, wanted) ??
    checkWallet(draft, userId, added, Math.max(walletTotal - order.walletTotal, 0), currency) ??
    checkTakings(added, total);
  if (rejection) return rejection;

  const lines = joinLines(wanted, kept, linesOf(added));
  const changes = lines.length !== order.lines.length || !lines.every((line, i) => isSame(line, order.lines[i]));
  if (!changes && !addsMetadata(draft, metadataOf(order))) {
    if (givesUp) account(draft, reduced, order);
    return { ...newStatus(order), unchanged: true };
  }
  const listed = order.formerSaleIds?.slice() ?? [];
  for (const { saleId } of order.lines) if (saleId !== listed.at(-1)) listed.push(saleId);
  const former = listed.filter((saleId) => !wanted.some((line) => line.saleId === saleId));
  const limit = limits.linesPerAmendedOrder;
  if (lines.length + former.length > limit) return reject('too_many_lines', { limit });

  const relisted = { ...reduced };
  listForSales(draft, relisted, lines, listed);
  const formerSaleIds = former.length > 0 ? former : undefined;
  const amended = changeOrder(draft, relisted, 'amend', { lines, walletTotal, currency, formerSaleIds });
  // Other seats may leave a run that an order waits for.
  for (const { saleId, seats } of order.lines) if (seats) wakeWaiting(draft, saleScope(saleId));
  return newStatus(amended);
};
