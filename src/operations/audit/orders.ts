import { firstOf, pair } from '../../store/ids.js';
import { prunedIds } from '../../store/id-sets.js';
import {
  eachStretch,
  type Line,
  type Order,
  orders,
  PRUNED_LONE_ORDERS,
  PRUNED_ORDERS,
  prunedLoneId,
  prunedOrders,
} from '../../tables/orders.js';
import {
  type Books,
  held,
  heldFunds,
  heldInQuota,
  histories,
  promotionUses,
  revenue,
  sold,
  soldInQuota,
  stretchCount,
  takenSeats,
  type Telling,
  voucherUses,
  waitingCount,
} from './books.js';
import { allLinesOf, contradictionIn, lacksScope, misplacement } from './contradictions.js';
import { quote } from './findings.js';
import type { Inspection } from './inspection.js';
import { Payments } from './payments.js';

/* What each order accounts for. This shares no code with the rules' accounting, which it checks. */

type Part = Pick<Order, 'orderId' | 'state' | 'userId' | 'restocked'>;

class OrderCheck {
  constructor(
    private readonly payments: Payments,
    private readonly audit: Inspection,
    private readonly books: Books,
  ) {}

  check(order: Order): void {
    const { audit, books } = this;
    const { ledger, findings } = audit;
    const { orderId, userId, state, walletTotal, currency, promotionId, voucher } = order;
    const promotion = promotionId === undefined ? undefined : audit.promotions.get(promotionId);
    const contradiction = contradictionIn(order, audit.sales, promotion);
    if (contradiction) findings.add('orders', `Order ${quote(orderId)} ${contradiction}`);
    else this.checkSound(order);

    if (state === 'waiting' && order.lines[0]) {
      const units = order.lines.reduce((sum, { quantity }) => sum + quantity, 0);
      ledger.expected(waitingCount, pair(order.lines[0].saleId, order.together ? -units : units));
    }
    eachStretch(order, (saleId, stretch) => ledger.expected(stretchCount, [saleId, stretch, state].join('\t')));
    for (const line of order.lines) this.enterLine(order, line);
    for (const line of order.refundedLines ?? []) {
      this.enterLine({ orderId, state: 'refunded', userId: line.userId, restocked: line.restock || undefined }, line);
    }
    if (voucher !== undefined && state !== 'cancelled' && state !== 'expired') {
      ledger.expected(promotionUses, promotionId ?? '');
      ledger.expected(voucherUses, pair(promotionId ?? '', voucher));
      if (promotion) ledger.expected(books.allowances, pair(order.payerId ?? userId, promotion.limitId));
    }
    if (state === 'held' && currency === undefined) ledger.expected(heldFunds, userId, walletTotal);
    if (walletTotal > 0 && (state === 'held' || state === 'confirmed')) books.enterTakings(walletTotal, currency);
  }

  /** For an order whose sales are there, and that has as many codes as it is due. */
  private checkSound(order: Order): void {
    const { audit, books } = this;
    const { orderId, state, lines, codes } = order;
    if (state === 'held' && lacksScope(order, audit.sales)) {
      audit.findings.add('holds', `The held order ${quote(orderId)} lacks a deadline for one of its scopes`);
    }
    if (state === 'waiting') {
      const { saleId } = lines[0]!;
      const problem = misplacement(order, audit.sales.get(saleId)!, books.undrawn.has(saleId));
      if (problem) audit.findings.add('waiting', problem);
    }
    this.payments.enter(order);
    const tell = (saleId: string, some: readonly string[] = []) =>
      some.forEach((code) => books.toCodes.tell(pair(saleId, code), orderId));
    let at = 0;
    for (const { saleId, quantity } of codes ? lines : []) {
      if (audit.sales.get(saleId)!.kind === 'codes') tell(saleId, codes!.slice(at, (at += quantity)));
    }
    for (const line of order.refundedLines ?? []) tell(line.saleId, line.codes);
  }

  private enterLine({ orderId, state, userId, restocked }: Part, { saleId, quantity, price, seats }: Line): void {
    const { audit, books } = this;
    const { ledger } = audit;
    const sale = audit.sales.get(saleId);
    if (!sale) return;
    /** Whether its units are paid for, or were refunded and not put back. */
    const isGone = state === 'confirmed' || (state === 'refunded' && !restocked);
    const keepsCodes = state === 'refunded' && sale.kind === 'codes';
    if (state === 'held') ledger.expected(held, saleId, quantity);
    if (isGone || keepsCodes) ledger.expected(sold, saleId, quantity);
    if (state === 'confirmed') ledger.expected(revenue, saleId, quantity * price);
    if (state === 'held' || isGone) {
      for (const quotaId of sale.quotaIds ?? []) ledger.expected(isGone ? soldInQuota : heldInQuota, quotaId, quantity);
      for (const seat of seats ?? []) {
        ledger.expected(takenSeats, [sale.seatQuotaId, seat, isGone ? 'sold' : 'held', orderId].join('\t'));
      }
    }
    if (state !== 'waiting' && state !== 'held' && state !== 'confirmed' && !keepsCodes) return;
    ledger.expected(books.allowances, pair(userId, sale.limitId), quantity);
    const campaign = sale.campaignId === undefined ? undefined : audit.campaigns.get(sale.campaignId);
    if (campaign) ledger.expected(books.allowances, pair(userId, campaign.limitId), quantity);
  }
}

/** An event needs the row that it rests on, and the last event of an order must have left it as it is. */
function checkEvents({ ledger, findings }: Inspection, orderId: string, order: Order | undefined, events: string[]) {
  let [latest, lastState] = [0, ''];
  for (const event of events) {
    const [digits, state, telling, ...others] = event.split('\t') as [string, string, Telling, ...string[]];
    const number = Number(digits);
    if (number > latest) [latest, lastState] = [number, state];
    if (telling !== 'whole' && !(order && number <= order.lastEvent)) {
      const problem = order ? 'does not know of it' : 'is missing or damaged';
      findings.add('journal', `Event ${number} is about order ${quote(orderId)}, which ${problem}`);
    }
    if (!order || telling !== 'first') continue;
    const { userId, payerId } = order.placed ?? order;
    if (!others.includes(userId)) ledger.expected(histories, pair(userId, number));
    if (payerId !== undefined && !others.includes(payerId)) ledger.expected(histories, pair(payerId, number));
  }
  if (!order || order.state === lastState) return;
  findings.add('journal', `Order ${quote(orderId)} is ${order.state}, and event ${latest} left it ${lastState}`);
}

/** Lists may name an order that was pruned, but not one that is lost. `named` says who names each. */
async function checkPruned(audit: Inspection, books: Books, named: Map<string, string>): Promise<void> {
  if (!books.knowsPruned) return;
  const idsOf = (orderId: string) => [orderId, ...(books.total(PRUNED_LONE_ORDERS) ? [prunedLoneId(orderId)] : [])];
  const pruned = await prunedIds.find(audit.redis, audit.keys, [...named.keys()].flatMap(idsOf));
  for (const [orderId, who] of named) {
    if (idsOf(orderId).some((id) => pruned.has(id))) continue;
    audit.findings.add('orders', `${who} names ${quote(orderId)}, which is missing or damaged, and was not pruned`);
  }
}

/** It comes after the journal and the lists, which tell it of the orders that they name. */
export async function checkOrders(audit: Inspection, books: Books): Promise<void> {
  const { findings, checked } = audit;
  const { toOrders } = books;
  const payments = new Payments(audit);
  const orderCheck = new OrderCheck(payments, audit, books);
  const listOf = (noun: string, id: string) => `The order list of ${noun} ${quote(id)}`;
  for await (const partition of audit.partitionsOf(orders, prunedOrders)) {
    const [found, pruned] = [audit.rowsIn(partition, orders), audit.rowsIn(partition, prunedOrders)];
    const [byUsers, bySales] = [toOrders.users.notesIn(partition), toOrders.sales.notesIn(partition)];
    const [saleIds, promotionIds] = [new Set<string>(), new Set<string>()];
    for (const order of found.values()) {
      for (const { saleId } of allLinesOf(order)) saleIds.add(saleId);
      if (order.promotionId !== undefined) promotionIds.add(order.promotionId);
    }
    await Promise.all([audit.sales.load(saleIds), audit.promotions.load(promotionIds)]);
    await audit.campaigns.load([...saleIds].flatMap((saleId) => audit.sales.get(saleId)?.campaignId ?? []));

    for (const order of found.values()) {
      const { orderId, userId, ordinal, lines } = order;
      const lacks = (list: string) => findings.add('orders', `${list} lacks order ${quote(orderId)}`);
      checked.orders++;
      orderCheck.check(order);
      if (!byUsers.get(orderId)?.includes(pair(userId, ordinal))) lacks(listOf('user', userId));
      for (const { saleId } of lines) if (!bySales.get(orderId)?.includes(saleId)) lacks(listOf('sale', saleId));
    }
    for (const [orderId, events] of toOrders.events.notesIn(partition)) {
      checkEvents(audit, orderId, found.get(orderId) ?? pruned.get(orderId), events);
    }
    const gone = new Map([...pruned.keys()].map((orderId) => [orderId, 'The table of pruned orders']));
    bySales.forEach(([saleId], orderId) => found.has(orderId) || gone.set(orderId, listOf('sale', saleId!)));
    byUsers.forEach(([place], orderId) => found.has(orderId) || gone.set(orderId, listOf('user', firstOf(place!))));
    await checkPruned(audit, books, gone);
  }
  payments.check(books.total(PRUNED_ORDERS) > 0n);
}
