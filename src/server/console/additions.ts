import type { Page, ReadName, View } from '../../contract/reads.js';
import type { Account, AccountLine } from './answers.js';

/* What the console adds to the contract's orders, so that the page need not work it out. */

type Order = View<'order'>;

const sumOf = (lines: AccountLine[]) => lines.reduce((sum, { amount }) => sum + amount, 0);

/** One line for each sale and price. */
function accountLines(lines: Order['lines']): AccountLine[] {
  const merged: AccountLine[] = [];
  for (const { saleId, price, quantity, seats, fulfilled = 0, fulfilledSeats } of lines) {
    let line = merged.find((it) => it.saleId === saleId && it.price === price);
    if (!line) merged.push((line = { saleId, price, quantity: 0, amount: 0, fulfilled: 0 }));
    line.quantity += quantity;
    line.amount += quantity * price;
    line.fulfilled += fulfilled;
    if (fulfilledSeats) line.fulfilledSeats = [...(line.fulfilledSeats ?? []), ...fulfilledSeats];
    if (seats) line.seats = [...(line.seats ?? []), ...seats];
  }
  return merged;
}

/** An order's last refund leaves its units among its `lines`, while earlier ones move theirs to `refundedLines`. */
function accountOf({ state, total, walletTotal, lines: last, refundedLines: earlier = [] }: Order): Account {
  const lines = accountLines(state === 'refunded' ? [] : last);
  const refundedLines = accountLines(state === 'refunded' ? [...earlier, ...last] : earlier);
  const [remaining, refunded] = [sumOf(lines), sumOf(refundedLines)];
  return { lines, refundedLines, total: remaining + refunded, refunded, remaining, due: total - walletTotal };
}

const withAccount = (order: Order) => ({ ...order, account: accountOf(order) });

export const addToFound = (name: ReadName, found: unknown) =>
  name === 'order' && found ? withAccount(found as Order) : found;

export const addToPage = (name: ReadName, page: unknown) =>
  name === 'orders' && page ? { ...page, items: (page as Page<Order>).items.map(withAccount) } : page;
