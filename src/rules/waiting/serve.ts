import type { Draft } from '../../store/draft.js';
import { type Order, queueOf, unitsOf } from '../../tables/orders.js';
import { type Sale, sales } from '../../tables/sales.js';
import { quotaScope, saleOfScope, saleScope, type Scope, userScope } from '../../tables/scopes.js';
import { partOfTask, runNextDue, whenDue } from '../due.js';
import { checkCanPay } from '../orders/cart.js';
import { changeOrder } from '../orders/transitions.js';
import { withSeats } from '../orders/units.js';
import { takeRun } from '../quotas/rows.js';
import { pickSeats } from '../quotas/seats.js';
import { checkNotFrozen } from '../users/wallets.js';
import { type Front, Fronts, waitingOrderAt } from './front.js';
import { canServe, fitsIn, listLacksOrders, roomIn, SERVING, sizesWithin, waitingSalesOf } from './list.js';

const STILL_RANKING = Symbol('ranking');

interface Queue {
  name: string;
  saleId: string;
  size: number;
}

/** Those who wait for one quota, or for a sale that has none. */
interface WaitingLine {
  fronts: Fronts<Queue>;
  /** The sales whose draw has yet to put their entries in the queues. */
  ranking: string[];
}

type Turn = Front<Queue> | typeof STILL_RANKING | undefined;

/** Finds who is served next. It drops the queues that do not fit, so it must be made anew if units come free. */
class Turns {
  private readonly lines = new Map<Scope, WaitingLine>();

  constructor(private readonly draft: Draft) {}

  /** The oldest order that fits may share another quota with a still older one, which then goes first. */
  next(scope: Scope): Turn {
    const turn = this.oldestFor(scope);
    if (typeof turn !== 'object') return turn;
    const { saleId, quotaIds } = this.sale(turn.queue.saleId);
    return saleScope(saleId) === scope || quotaIds!.length === 1 ? turn : this.next(saleScope(saleId));
  }

  private oldestFor(scope: Scope): Turn {
    const saleId = saleOfScope(scope);
    const quotaIds = saleId === undefined ? undefined : this.sale(saleId).quotaIds;
    let oldest: Front<Queue> | undefined;
    for (const its of quotaIds?.map(quotaScope) ?? [scope]) {
      const { fronts, ranking } = this.lines.get(its) ?? this.open(its);
      if (ranking.some((id) => canServe(this.draft, this.sale(id)))) return STILL_RANKING;
      const front = fronts.oldest();
      if (front && (!oldest || front.position < oldest.position)) oldest = front;
    }
    return oldest;
  }

  private open(scope: Scope): WaitingLine {
    const { draft } = this;
    const queues: Queue[] = [];
    const ranking: string[] = [];
    for (const sale of waitingSalesOf(draft, scope)) {
      const { saleId } = sale;
      if (sale.draw?.ranking) {
        ranking.push(saleId);
        continue;
      }
      for (const size of sizesWithin(draft, sale, roomIn(draft, sale))) {
        queues.push({ name: queueOf(saleId, size), saleId, size });
      }
    }
    const fronts = new Fronts(draft, queues, ({ saleId, size }) => fitsIn(roomIn(draft, this.sale(saleId)), size));
    this.lines.set(scope, { fronts, ranking });
    return { fronts, ranking };
  }

  private sale(saleId: string): Sale {
    return sales(this.draft).require(saleId);
  }
}

/** Gives an order its units, or cancels it. True if something of its user's expired instead, which may free units. */
function serve(draft: Draft, order: Order): boolean {
  const { userId } = order;
  const rejection = checkNotFrozen(draft, userId) ?? checkCanPay(draft, order);
  // Their own overdue holds and offers may have the funds.
  if (rejection?.reason === 'insufficient_funds' && runNextDue(draft, userScope(userId))) return true;
  if (rejection) {
    changeOrder(draft, order, 'cancel', { reason: rejection.reason });
    return false;
  }
  const { lines, together } = order;
  const { seatQuotaId } = sales(draft).require(lines[0]!.saleId);
  const pick = together ? takeRun : pickSeats;
  changeOrder(draft, order, 'serve', {
    lines: seatQuotaId === undefined ? lines : withSeats(lines, pick(draft, seatQuotaId, unitsOf(lines))),
    expiresAtMs: draft.nowMs + order.holdMs,
    served: true,
  });
  return false;
}

/** Serves one part's worth of those who wait for a sale or quota. Nobody is served ahead of a draw that is ranking. */
export function serveSome(draft: Draft, scope: Scope): { served: number; unfinished: boolean } {
  const hasRoom = partOfTask(draft);
  for (let served = 0, turns = new Turns(draft); ; served++) {
    const turn = turns.next(scope);
    const lacking = turn ? undefined : waitingSalesOf(draft, scope).find((sale) => canServe(draft, sale));
    if (lacking) throw listLacksOrders(lacking.saleId);
    if (typeof turn !== 'object' || !hasRoom()) return { served, unfinished: turn !== undefined };
    if (serve(draft, waitingOrderAt(draft, turn.entry))) turns = new Turns(draft);
  }
}

whenDue(SERVING, (draft, scope) => serveSome(draft, scope).unfinished);
