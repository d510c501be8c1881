import { hash } from 'node:crypto';
import { isoTime } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import { sortable } from '../../store/ids.js';
import { type Order, orders, queueOf, queuesOf, UNRANKED } from '../../tables/orders.js';
import { type Sale, sales } from '../../tables/sales.js';
import { saleScope, tasks } from '../../tables/scopes.js';
import { isEarly } from '../changes.js';
import { partOfTask, startTask, TASK_PART, whenDue } from '../due.js';
import { emit } from '../emit.js';
import { reject, Rejection, type Rule } from '../rule.js';
import { liveSale } from '../sales/sale.js';
import { keepEntries } from './closing.js';
import { waitingOrderAt } from './front.js';
import { awaitsDraw, giveWayForWaiting, nextPlace, SERVING, wakeWaiting } from './list.js';

/** The task that gives each entry of a raffle its rank, and so moves it into the waiting list. */
const RANKING = 'draw';
const HASH_DIGITS = 32;

/** Where a draw puts an entry. Two of one user stay in their order. */
export const rankAfter = (draw: NonNullable<Sale['draw']>, { userId, place }: Order) =>
  sortable(draw.place) + hash('sha256', `${draw.seed}:${userId}`).slice(0, HASH_DIGITS) + sortable(place!);

whenDue(RANKING, (draft, saleId) => {
  const sale = sales(draft).require(saleId);
  const draw = sale.draw!;
  const entries = orders.indexes.waiting(draft).front(queueOf(saleId, UNRANKED), TASK_PART.things);
  const hasRoom = partOfTask(draft);
  for (const entry of entries) {
    if (!hasRoom()) return true;
    const order = draft.runOn(() => waitingOrderAt(draft, entry));
    if (order) orders(draft).update(order, { unranked: undefined, rank: rankAfter(draw, order) });
  }
  // After a miss, a short front does not mean that these were the last.
  if (entries.length === TASK_PART.things || draft.missed) return true;
  sales(draft).update(sale, { draw: { ...draw, ranking: false } });
  wakeWaiting(draft, saleScope(saleId));
  return false;
});

/** Asks for what a draw reads as it starts to rank and to serve. */
export function prefetchDraw(draft: Draft, { saleId }: { saleId: string }): void {
  tasks(draft).prefetch(RANKING, saleId);
  tasks(draft).prefetch(SERVING, saleScope(saleId));
  const sale = sales(draft).prefetch(saleId);
  if (!sale || !awaitsDraw(sale)) return;
  const queues = orders.indexes.waiting(draft);
  queues.prefetch(queueOf(saleId, UNRANKED), Math.min(sale.waiting?.orders ?? 0, TASK_PART.things));
  for (const queue of queuesOf(sale)) queues.prefetch(queue, 0);
}

export const drawRaffle: Rule<'draw-raffle'> = (draft, { saleId, seed }) => {
  const sale = liveSale(draft, saleId);
  if (sale instanceof Rejection) return sale;
  if (!sale.raffle) return reject('not_a_raffle', { saleId });
  if (sale.draw) return reject('already_drawn', { saleId });
  if (isEarly(sale, draft.nowMs)) return reject('not_started', { saleId, startsAt: isoTime(sale.startsAtMs!) });
  if (sale.seedHash !== undefined && hash('sha256', seed) !== sale.seedHash) return reject('wrong_seed', { saleId });

  giveWayForWaiting(draft, saleScope(saleId));
  keepEntries(draft, sale);
  const entries = sale.waiting?.orders ?? 0;
  // A dry run must not let anyone try seeds until the right people win.
  const used = (entries > 1 && draft.dryRun?.otherSeed()) || seed;
  sales(draft).update(sale, { draw: { seed: used, atMs: draft.nowMs, place: nextPlace(draft), ranking: true } });
  emit(draft, 'raffle.drawn', { saleId, seed, entries });
  startTask(draft, RANKING, saleId);
  return { saleId, entries };
};
