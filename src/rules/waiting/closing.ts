import { parseDeadline } from '../../store/deadlines.js';
import type { Draft } from '../../store/draft.js';
import { queuesOf } from '../../tables/orders.js';
import { type Sale, sales, type Window } from '../../tables/sales.js';
import type { Scope } from '../../tables/scopes.js';
import { hasEnded } from '../changes.js';
import { dueIn, Overdue, partOfTask, startTask, whenDue } from '../due.js';
import { changeOrder } from '../orders/transitions.js';
import { Fronts, waitingOrderAt } from './front.js';
import { awaitsDraw, listHasEnded, listLacksOrders } from './list.js';

/* When a sale ends, its waiting orders expire. */

const CLOSING = 'closing';

/** A command that lacks a voucher or an allowance waits for an ended list to expire, unless it is longer than this. */
const SHORT_LIST = 10_000;

const isClosing = (draft: Draft, sale: Sale) => sale.waiting !== undefined && listHasEnded(sale, draft.nowMs);

/** A raffle that ends before its draw keeps its entries. This marks it so, and says whether it was not yet marked. */
export function keepEntries(draft: Draft, sale: Sale): boolean {
  if (!awaitsDraw(sale) || !hasEnded(sale, draft.nowMs) || sale.listOutlastsEnd) return false;
  sales(draft).update(sale, { listOutlastsEnd: true });
  return true;
}

/** Expires one part's worth of the orders that wait for a sale which has ended, and says whether it had work to do. */
function closeSome(draft: Draft, saleId: string): boolean {
  const sale = sales(draft).require(saleId);
  if (!isClosing(draft, sale)) return keepEntries(draft, sale);
  const hasRoom = partOfTask(draft);
  const queues = queuesOf(sale).map((name) => ({ name }));
  for (let fronts = new Fronts(draft, queues), front; (front = fronts.oldest());) {
    if (!hasRoom()) return true;
    changeOrder(draft, waitingOrderAt(draft, front.entry), 'expire', { expiresAtMs: sale.endsAtMs });
  }
  if (sales(draft).require(saleId).waiting !== sale.waiting) return true;
  throw listLacksOrders(saleId);
}

for (const what of [sales, CLOSING]) {
  whenDue(what, (draft, saleId) => closeSome(draft, saleId) && isClosing(draft, sales(draft).require(saleId)));
}

/** Whether a sale's waiting orders are due, other than by an earlier step of the present transaction. */
export const endedBefore = (draft: Draft, sale: Sale) => isClosing(draft, sale) && sale.endedBy !== draft.cause.id;

/** Has a command wait until the list of a sale that has ended is empty. */
export function awaitClosing(draft: Draft, sale: Sale): void {
  if (endedBefore(draft, sale)) throw new Overdue(() => closeSome(draft, sale.saleId));
}

/** The fields of a sale that gets a new window. If that has ended, its list starts to close. */
export function moveWindow(draft: Draft, sale: Sale, window: Window): Partial<Sale> {
  if (window.endsAtMs === sale.endsAtMs) return window;
  const ends = hasEnded(window, draft.nowMs);
  if (ends && sale.waiting) startTask(draft, CLOSING, sale.saleId);
  return { ...window, listOutlastsEnd: undefined, endedBy: ends ? draft.cause.id : undefined };
}

/** Expires a part of the first short list among these sales that has ended, and says whether there was one. */
export function closeIfShort(draft: Draft, saleIds: readonly string[]): boolean {
  const isShort = (saleId: string) => (sales(draft).get(saleId)?.waiting?.orders ?? Infinity) <= SHORT_LIST;
  return draft.anyDue && saleIds.some((saleId) => isShort(saleId) && closeSome(draft, saleId));
}

/** The same for the sales of a campaign. */
export function closeIfShortIn(draft: Draft, campaign: Scope): boolean {
  const entry = dueIn(draft, campaign);
  return entry !== undefined && closeIfShort(draft, [parseDeadline(entry).key]);
}
