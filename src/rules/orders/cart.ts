import type { ReasonFacts } from '../../contract/commands.js';
import { limits } from '../../contract/limits.js';
import { isoTime } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import type { Line, Order } from '../../tables/orders.js';
import { campaigns, type Sale, sales } from '../../tables/sales.js';
import { campaignScope, saleScope, userScope } from '../../tables/scopes.js';
import { hasEnded, isEarly } from '../changes.js';
import { reject } from '../rule.js';
import { usedAllowance } from '../users/allowances.js';
import { checkDebit, checkUser } from '../users/wallets.js';
import { closeIfShort, closeIfShortIn } from '../waiting/closing.js';
import { type Asked, lineOf, mergeLines, withSeats } from './units.js';

/*
 * The checks on whoever takes units, by ordering, reviving or receiving them. Each runs over the whole cart before the
 * next, so the reason does not depend on the order of lines.
 */

/** What is asked of one sale. */
export interface CartLine {
  saleId: string;
  quantity: number;
  price: number;
  seats: readonly string[] | undefined;
  /** Whether the seats that it lacks must be side by side. */
  together: boolean;
  /** How many of its units a voucher for its sale does not cover. They cost the sale's price. */
  uncovered: number;
  sale: Sale;
}

function cartLine({ saleId, quantity, seats, together }: Asked, sale: Sale, price = sale.price): CartLine {
  const needsRun = together === true && sale.seatQuotaId !== undefined && quantity - (seats?.length ?? 0) > 1;
  return { saleId, quantity, price, seats, together: needsRun, uncovered: 0, sale };
}

/** A cart of the lines that are asked for, at the sales' prices. */
export function fillCart(draft: Draft, lines: readonly Asked[]) {
  const cart: CartLine[] = [];
  for (const line of mergeLines(lines)) {
    const sale = sales(draft).get(line.saleId);
    if (sale) cart.push(cartLine(line, sale));
    else if (!draft.missed) return reject('unknown_sale', { saleId: line.saleId });
  }
  return cart;
}

/** A cart of an order's lines, at their own prices. Where those differ within a sale, the highest stands for all. */
export const cartOf = (draft: Draft, lines: readonly Line[]): CartLine[] =>
  mergeLines(lines).map((line) => {
    const price = Math.max(...lines.map((it) => (it.saleId === line.saleId ? it.price : 0)));
    return cartLine(line, sales(draft).require(line.saleId), price);
  });

/** An order's lines: one for each sale, and a second for the units that cost more for want of the voucher. */
export function linesOf(cart: CartLine[]): Line[] {
  const lines: Line[] = [];
  for (const { saleId, quantity, price, seats, uncovered, sale } of cart) {
    if (uncovered === 0) lines.push(lineOf({ saleId, quantity, price, seats }));
    else {
      // A voucher that saves nothing covers all of a line or none.
      const covered = uncovered < quantity ? [lineOf({ saleId, quantity: quantity - uncovered, price })] : [];
      const rest = lineOf({ saleId, quantity: uncovered, price: sale.price, uncovered });
      lines.push(...withSeats([...covered, rest], seats));
    }
  }
  return lines;
}

const costOf = ({ quantity, price, uncovered, sale }: CartLine) =>
  (quantity - uncovered) * price + uncovered * sale.price;

/** The cost of all its lines, or of those that a wallet pays. */
export function costOfCart(cart: CartLine[], payment?: 'wallet'): number {
  let total = 0;
  for (const line of cart) if (!payment || line.sale.payment === payment) total += costOf(line);
  return total;
}

export function checkOpen({ nowMs }: Draft, cart: CartLine[], wait?: boolean) {
  for (const { saleId, sale } of cart) if (sale.cancelled) return reject('sale_cancelled', { saleId });
  for (const { saleId, sale } of cart) {
    if (isEarly(sale, nowMs)) return reject('not_started', { saleId, startsAt: isoTime(sale.startsAtMs!) });
  }
  for (const { saleId, sale } of cart) {
    if (hasEnded(sale, nowMs)) return reject('ended', { saleId, endsAt: isoTime(sale.endsAtMs!) });
  }
  for (const { saleId, sale } of cart) if (sale.paused) return reject('paused', { saleId });
  for (const { saleId, sale } of cart) if (sale.raffle && !wait) return reject('wait_required', { saleId });
  return undefined;
}

/** A sale without a `payment` is free, and goes with any currency. */
export function currencyOf(cart: CartLine[]) {
  let first: CartLine | undefined;
  for (const line of cart) {
    if (!line.sale.payment) continue;
    if (line.sale.currency !== (first ??= line).sale.currency) return reject('mixed_currency', { saleId: line.saleId });
  }
  return first?.sale.currency;
}

/** Here and for a wallet, a total that cannot be stated exactly is left to the overflow check. */
export function checkMaxTotal(total: number, maxTotal: number | undefined, currency: string | undefined) {
  if (maxTotal === undefined || total <= maxTotal || total > limits.amount) return undefined;
  return reject('total_above_max', { total, maxTotal, ...(currency !== undefined && { currency }) });
}

export function checkWallet(draft: Draft, userId: string, cart: CartLine[], due: number, currency: string | undefined) {
  if (!cart.some((line) => line.sale.payment === 'wallet')) return undefined;
  return checkUser(draft, userId) ?? (due > limits.amount ? undefined : checkDebit(draft, userId, due, currency));
}

const unitsIn = (cart: CartLine[], campaignId: string) =>
  cart.reduce((sum, line) => sum + (line.sale.campaignId === campaignId ? line.quantity : 0), 0);

/** Two things may lift it: expiring the user's overdue holds, and their orders that wait for a sale which has ended. */
function limitReached(userId: string, facts: ReasonFacts<'limit_reached'>) {
  const { saleId, campaignId } = facts;
  return reject('limit_reached', facts, userScope(userId), (draft) =>
    campaignId === undefined ? closeIfShort(draft, [saleId]) : closeIfShortIn(draft, campaignScope(campaignId)),
  );
}

export function checkLimits(draft: Draft, userId: string, cart: CartLine[]) {
  for (const { saleId, quantity, sale } of cart) {
    const { perUserLimit, campaignId } = sale;
    const usedInSale = usedAllowance(draft, userId, sale.limitId);
    if (perUserLimit !== undefined && usedInSale + quantity > perUserLimit) {
      return limitReached(userId, { saleId, limit: perUserLimit, used: usedInSale });
    }
    if (campaignId === undefined) continue;
    const { limitId, perUserLimit: limit } = campaigns(draft).require(campaignId);
    const used = usedAllowance(draft, userId, limitId);
    if (used + unitsIn(cart, campaignId) > limit) return limitReached(userId, { saleId, limit, used, campaignId });
  }
  return undefined;
}

/** Whether its user's wallet can pay for an order that was placed earlier. */
export const checkCanPay = (draft: Draft, { userId, walletTotal, currency }: Order) =>
  walletTotal > 0 ? checkDebit(draft, userId, walletTotal, currency) : undefined;

export function checkSize(cart: CartLine[]) {
  let [codes, seats] = [0, 0];
  for (const { quantity, sale } of cart) {
    if (sale.kind === 'codes') codes += quantity;
    if (sale.seatQuotaId !== undefined) seats += quantity;
  }
  if (codes > limits.codesPerCommand) return reject('too_many_codes', { limit: limits.codesPerCommand });
  return seats > limits.seatsPerCommand ? reject('too_many_seats', { limit: limits.seatsPerCommand }) : undefined;
}

export function checkTakings(cart: CartLine[], total = costOfCart(cart)) {
  for (const line of cart) {
    const { saleId, sale } = line;
    // Held and waiting units count, so that serving and confirming them can never overflow.
    const promised = (sale.held + (sale.waiting?.units ?? 0)) * (sale.topPrice ?? sale.price);
    if (promised + costOf(line) > limits.amount - sale.revenue)
      return reject('overflow', { saleId }, saleScope(saleId));
  }
  return total > limits.amount ? reject('overflow', {}) : undefined;
}
