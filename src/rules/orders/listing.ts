import type { OrderState } from '../../contract/subjects/orders.js';
import type { Draft } from '../../store/draft.js';
import type { Mutable } from '../../store/packer.js';
import { eachStretch, firstLinesOf, type Line, type Order } from '../../tables/orders.js';
import { type Sale, saleOrders, sales } from '../../tables/sales.js';
import {
  countsIn,
  ONE,
  openStretchOf,
  ORDERS_PER_STRETCH,
  statesIn,
  stretchAt,
  stretches,
} from '../../tables/stretches.js';

/* Keeps each sale's list of orders, and the counts of its stretches. */

/** Lists an order under a number. Both rows are changed in place, so the caller stores them. */
export function listForSale(draft: Draft, sale: Mutable<Sale>, number: number, order: Mutable<Order>): void {
  const { saleId, openFrom, openCounts } = sale;
  sale.orders = saleOrders.with(draft, sale, number, order.orderId);
  const isFirst = sale.listed % ORDERS_PER_STRETCH === 0;
  const stretch = stretchAt(sale.listed++);
  if (stretch === 0) return;
  if (isFirst) {
    const closed = { saleId, stretch: String(stretch - 1), first: openFrom, last: number - 1 };
    if (openCounts > 0) stretches(draft).insert({ ...closed, ...countsIn(openCounts) });
    [sale.openFrom, sale.openCounts] = [number, 0];
    sale.countedFrom ??= number;
  }
  sale.openCounts += ONE[order.state];
  const lines = firstLinesOf(order);
  const at = lines.findIndex((line) => line.saleId === saleId);
  if (at < 0) order.laterStretches = [...(order.laterStretches ?? []), { saleId, stretch }];
  else order.stretches = lines.map((_, i) => (i === at ? stretch : (order.stretches[i] ?? 0)));
}

/** Lists an order under the sales of some lines, but for those that list it already. */
export function listForSales(draft: Draft, order: Mutable<Order>, lines: readonly Line[], listed?: string[]): void {
  let previous: string | undefined;
  for (const { saleId } of lines) {
    // The lines of one sale stand side by side.
    if (saleId === previous || listed?.includes(saleId)) continue;
    listForSale(draft, sales(draft).edit((previous = saleId)), draft.events.lastNumber + 1, order);
  }
}

function recountIn(draft: Draft, saleId: string, stretch: number, from: OrderState, to: OrderState | undefined): void {
  if (stretch === openStretchOf(sales(draft).require(saleId))) {
    sales(draft).edit(saleId).openCounts += (to ? ONE[to] : 0) - ONE[from];
    return;
  }
  const row = stretches(draft).edit(saleId, String(stretch));
  row[from]--;
  if (to) row[to]++;
  else if (statesIn(row).length === 0) stretches(draft).delete(saleId, row.stretch);
}

/** Counts an order under another state from now on, or under none if it is pruned. */
export function recount(draft: Draft, order: Order, state: OrderState | undefined): void {
  eachStretch(order, (saleId, stretch) => draft.runOn(() => recountIn(draft, saleId, stretch, order.state, state)));
}
