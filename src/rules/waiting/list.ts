import { isPluginType } from '../../contract/plugins.js';
import type { Draft } from '../../store/draft.js';
import { pair } from '../../store/ids.js';
import { WORK } from '../../store/workspace.js';
import { type Order, sizeOf } from '../../tables/orders.js';
import { freeIn, longestRunIn, type Quota, quotas } from '../../tables/quotas.js';
import { availableIn, type Sale, sales } from '../../tables/sales.js';
import { quotaOfScope, saleOfScope, type Scope } from '../../tables/scopes.js';
import { hasEnded, recounted } from '../changes.js';
import { giveWay, startTask } from '../due.js';
import { quotasOf, stockScopesOf } from '../sales/sale.js';

/* Who waits for a sale or a quota, and what wakes them. */

/** The task that serves those who wait for a sale or a quota. */
export const SERVING = 'serving';

export const awaitsDraw = ({ raffle, draw }: Sale) => raffle === true && !draw;

/** Whether the sale's end has come, and has ended its waiting list too. */
export const listHasEnded = (sale: Sale, nowMs: number) =>
  hasEnded(sale, nowMs) && !awaitsDraw(sale) && !sale.listOutlastsEnd;

/** A place in the order of waiting is the number of the event that gave it. */
export const nextPlace = (draft: Draft) => draft.events.lastNumber + 1;

export const listLacksOrders = (saleId: string) =>
  new Error(`${sales.describe(saleId)} counts waiting orders that its list lacks`);

/** Counts an order as waiting for its sale, or as no longer so. */
export function countWaiting(draft: Draft, order: Order, sign: 1 | -1): void {
  const [{ saleId }, size] = [order.lines[0]!, sizeOf(order)];
  const sale = sales(draft).require(saleId);
  const { orders = 0, units = 0, bySize: before } = sale.waiting ?? {};
  const bySize = recounted(draft, before, size, sign);
  const waiting = bySize && { orders: orders + sign, units: units + sign * Math.abs(size), bySize };
  sales(draft).update(sale, { waiting });
  if (waiting && sale.waiting) return;

  // The list has just begun or emptied, which each of the sale's quotas must know.
  for (const quota of quotasOf(draft, sale)) {
    const others = quota.waitingSales.filter((id) => id !== saleId);
    quotas(draft).update(quota, { waitingSales: waiting ? [...others, saleId] : others });
  }
}

/** The sales whose waiting orders could use a unit of a sale or a quota. */
export function waitingSalesOf(draft: Draft, scope: Scope): Sale[] {
  const saleId = saleOfScope(scope);
  const sale = saleId === undefined ? undefined : sales(draft).require(saleId);
  if (sale && !sale.quotaIds) return sale.waiting ? [sale] : [];
  const shared = sale ? quotasOf(draft, sale) : [quotas(draft).require(quotaOfScope(scope))];
  return salesNamed(draft, [...new Set(shared.flatMap((quota) => quota.waitingSales))]);
}

export function salesNamed(draft: Draft, saleIds: readonly string[]): Sale[] {
  for (const saleId of saleIds) sales(draft).prefetch(saleId);
  return saleIds.map((saleId) => sales(draft).require(saleId));
}

/** Whom a list serves depends on all that is free, so the due holds of its sales and their quotas expire first. */
export function giveWayForWaiting(draft: Draft, scope: Scope): void {
  if (draft.anyDue) for (const its of waitingSalesOf(draft, scope).flatMap(stockScopesOf)) giveWay(draft, its);
}

/** Units of a sale or a quota have come free. Whoever waits is served right after the present command. */
export function wakeWaiting(draft: Draft, scope: Scope): void {
  if (waitingSalesOf(draft, scope).length === 0) return;
  giveWayForWaiting(draft, scope);
  startTask(draft, SERVING, scope);
}

/*
 * What a step frees is there for the later steps of its transaction, and the waiting list gets what they leave. Until
 * the transaction ends, the list can therefore claim only the fewest units that a sale or quota has had free during it.
 * The draft's notes have that number by scope, and likewise the shortest that a quota's longest run has been. An amendment
 * and a plug-in's command work in steps too.
 */

export const isStep = ({ cause: { type } }: Draft) =>
  type === 'transaction' || type === 'amend-order' || isPluginType(type);

const runNote = (quotaId: string) => pair('run', quotaId);

const leastSoFar = (draft: Draft, note: string, now: number) =>
  Math.min(now, (isStep(draft) ? draft.notes.get(note) : undefined) ?? Infinity);

/** Call it before units of a sale or a quota may come free. */
export function beforeFreeing(draft: Draft, scope: Scope, stock: Sale | Quota): void {
  if (!isStep(draft)) return;
  const note = (name: string, now: number) => draft.notes.set(name, leastSoFar(draft, name, now));
  note(scope, freeIn(stock));
  if ('quotaId' in stock && stock.kind === 'seats') note(runNote(stock.quotaId), longestRunIn(stock));
}

/** What a sale could give its waiting orders now: so many units, and so many seats side by side. */
export function roomIn(draft: Draft, sale: Sale) {
  const units = listHasEnded(sale, draft.nowMs) || awaitsDraw(sale) ? 0 : availableIn(sale, quotasOf(draft, sale));
  const hasRuns = units > 1 && sale.seatQuotaId !== undefined;
  return { units, run: hasRuns ? longestRunIn(quotas(draft).require(sale.seatQuotaId)) : 1 };
}

type Room = ReturnType<typeof roomIn>;

/** A negative size needs its seats side by side. */
export const fitsIn = ({ units, run }: Room, size: number) => Math.abs(size) <= units && -size <= run;

/** The sizes that wait for a sale and would fit. */
export function sizesWithin(draft: Draft, { waiting }: Sale, room: Room): number[] {
  const sizes = room.units > 0 && waiting ? Object.keys(waiting.bySize) : [];
  draft.work += WORK.look * sizes.length;
  return sizes.map(Number).filter((size) => fitsIn(room, size));
}

export const canServe = (draft: Draft, sale: Sale) => sizesWithin(draft, sale, roomIn(draft, sale)).length > 0;

/** The most units that a sale's waiting orders take ahead of a newcomer. It is 0 unless they are about to be served. */
export function spokenFor(draft: Draft, sale: Sale): number {
  const room = roomIn(draft, sale);
  for (const scope of isStep(draft) ? stockScopesOf(sale) : []) room.units = leastSoFar(draft, scope, room.units);
  if (sale.seatQuotaId !== undefined) room.run = leastSoFar(draft, runNote(sale.seatQuotaId), room.run);
  const sizes = sizesWithin(draft, sale, room);
  return Math.min(
    room.units,
    sizes.reduce((units, size) => units + Math.abs(size) * sale.waiting!.bySize[size]!, 0),
  );
}
