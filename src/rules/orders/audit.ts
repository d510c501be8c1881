import type { ShopEvent } from '../../contract/events.js';
import { type Account, account, type Audit, fact, quote, subjectAudit } from '../../store/audit/declare.js';
import { asList, pair, wholeNumber } from '../../store/codecs.js';
import { factsIn, records } from '../../store/records.js';
import { deadlineEntries, scanDeadlines, setDeadlines } from '../due-audit.js';
import { orderOfLine } from './order-events.js';
import { allowance, held, lookUpSales, revenue, type Sales, seeAllowances, sold, type Usage } from '../sales/audit.js';
import { codePositions } from '../sales/codes.js';
import { campaignScope, saleScope } from '../scopes.js';
import { heldFunds, holdCount, money } from '../users/audit.js';
import {
  asShopper,
  orderPages,
  ORDERS_PER_PAGE,
  pageOfOrdinal,
  shoppers,
  spilledAllowances,
} from '../users/shoppers.js';
import { holdEntries } from './holds.js';
import type { Order } from './order.js';
import { orderIdAt, orderIn, orderRecord } from './tables.js';

const placeOf = ({ userId, ordinal, orderId }: Pick<Order, 'userId' | 'ordinal' | 'orderId'>) =>
  `${userId}\t${ordinal}\t${orderId}`;

/** Orders lie with their user's counters, to balance in memory. Only so many do, since one user may have them all. */
function groupOfPlace(place: string): string {
  const [userId = '', ordinal] = place.split('\t', 2);
  const block = Number(ordinal) >>> 10;
  return block === 0 ? userId : pair(userId, block);
}

/** Each order's record, by its place. */
const recorded = fact(groupOfPlace);

const listed = account(
  'orders',
  ([userId, , orderId], surplus) =>
    surplus > 0
      ? `The order list of user ${quote(userId)} names ${quote(orderId)}, which is missing or belongs elsewhere`
      : `The order list of user ${quote(userId)} lacks order ${quote(orderId)}`,
  groupOfPlace,
);

const issues = account('codes', ([saleId, position], surplus) =>
  surplus < -1 ? `Sale ${quote(saleId)}: the code at position ${position} was issued ${-surplus} times` : undefined,
);

const saleIdsOf = (order?: Order) => order?.lines.map(({ saleId }) => saleId) ?? [];

/** Visits each counter that an order is part of. It shares no code with the rules' accounting, which it checks. */
function eachCount(order: Order, sales: Sales, visit: (account: Account, key: string, amount: number) => void): void {
  const { userId, state } = order;
  for (const { saleId, quantity, price } of order.lines) {
    const sale = sales.get(saleId);
    if (!sale) continue;
    const userHasIt = state === 'held' || state === 'confirmed' || (state === 'refunded' && sale.kind === 'codes');
    if (state === 'held') visit(held, saleId, quantity);
    else if (userHasIt || (state === 'refunded' && !order.restocked)) visit(sold, saleId, quantity);
    if (state === 'confirmed') visit(revenue, saleId, quantity * price);
    if (!userHasIt) continue;
    visit(allowance, pair(userId, saleScope(saleId)), quantity);
    if (sale.campaignId !== undefined) visit(allowance, pair(userId, campaignScope(sale.campaignId)), quantity);
  }
  if (state !== 'held') return;
  visit(holdCount, userId, 1);
  visit(heldFunds, userId, order.walletTotal);
}

/** Shoppers come before order pages: ids move from the one to the other, and never back. */
async function scanShoppers(audit: Audit): Promise<void> {
  const { source, snapshot, findings } = audit;
  const seePage = (userId: string, page: number, fields: readonly string[]) =>
    fields.forEach((field, i) => {
      const ordinal = page * ORDERS_PER_PAGE + i;
      if (field) snapshot.saw(listed, placeOf({ userId, ordinal, orderId: orderIdAt(field) }));
    });

  for await (const [entries, lastEvent] of source.scanCounters(shoppers)) {
    const usages: Usage[] = [];
    for (const [userId, stored] of entries) {
      const shopper = findings.decode('The order history of user', userId, () => asShopper.decode(stored));
      if (!shopper) continue;
      const { orderCount, recentOrders } = shopper;
      const lastPage = pageOfOrdinal(orderCount - 1);
      if (lastPage * ORDERS_PER_PAGE + recentOrders.length !== orderCount) {
        findings.add('orders', `User ${quote(userId)}: the count of orders does not match their order list`);
      }
      seePage(userId, lastPage, recentOrders);
      snapshot.counted(holdCount, userId, shopper.holdCount, lastEvent);
      snapshot.counted(heldFunds, userId, shopper.heldFunds, lastEvent);
      for (const used of shopper.allowances) usages.push([userId, used]);
    }
    await seeAllowances(audit, usages, lastEvent);
  }
  for await (const [entries, lastEvent] of source.scanCounters(spilledAllowances)) {
    const usages: Usage[] = [];
    for (const [field, stored] of entries) {
      const [userId = '', scope = ''] = field.split('\t');
      findings.decode('An allowance of user', userId, () => {
        const { used, pruned } = spilledAllowances.codec.decode(stored);
        usages.push([userId, { scope, used: wholeNumber(String(used)), pruned: wholeNumber(String(pruned)) }]);
      });
    }
    await seeAllowances(audit, usages, lastEvent);
  }
  await source.scan(orderPages, (field, stored) => {
    const [userId = '', page] = field.split('\t');
    seePage(userId, Number(page), asList.decode(stored));
  });
}

function stateBefore({ type }: ShopEvent, { holdMs }: Order): Order['state'] | undefined {
  if (type === 'order.refunded') return 'confirmed';
  return type === 'order.held' || holdMs === 0 ? undefined : 'held';
}

function applyEvent(audit: Audit, event: ShopEvent, order: Order, sales: Sales): void {
  const { snapshot } = audit;
  const state = stateBefore(event, order);
  snapshot.set(recorded, placeOf(order), orderRecord(order));
  if (!state) snapshot.set(listed, placeOf(order));
  if (state === 'held' || order.state === 'held')
    setDeadlines(
      audit,
      holdEntries(order, (saleId) => sales.get(saleId)),
      order.state === 'held',
    );

  // Each counter moves once, by the difference, so that it passes through no value that it never had.
  const moves = new Map<string, [account: Account, key: string, change: number]>();
  const count = (version: Order, sign: 1 | -1) =>
    eachCount(version, sales, (account, key, amount) => {
      const name = pair(key, account.id);
      moves.set(name, [account, key, (moves.get(name)?.[2] ?? 0) + sign * amount]);
    });
  count(order, 1);
  if (state) count({ ...order, state }, -1);
  for (const move of moves.values()) snapshot.moved(...move, event);
}

/** How an order contradicts itself or its sales, if it does. */
function contradictionIn(order: Order, sales: Sales): string | undefined {
  const { state, lines, codes = [] } = order;
  if (lines.length === 0) return 'is damaged';
  let walletTotal = 0;
  let codesDue = 0;
  for (const { saleId, quantity, price } of lines) {
    const sale = sales.get(saleId);
    if (!sale) return `names sale ${quote(saleId)}, which is missing or damaged`;
    if (price !== sale.price) return `has the price ${price} for sale ${quote(saleId)}, which costs ${sale.price}`;
    if (sale.payment === 'wallet') walletTotal += quantity * price;
    if (sale.kind === 'codes' && (state === 'confirmed' || state === 'refunded')) codesDue += quantity;
  }
  if (walletTotal !== order.walletTotal) return `took ${order.walletTotal} from its wallet instead of ${walletTotal}`;
  return codes.length === codesDue ? undefined : `has ${codes.length} codes instead of ${codesDue}`;
}

/** Every code in these orders was issued by its sale, and only once. */
async function checkCodes({ source, ledger, findings }: Audit, orders: Order[], sales: Sales): Promise<void> {
  const issued: [orderId: string, saleId: string, field: string][] = [];
  for (const { orderId, lines, codes = [] } of orders) {
    const ofCodes = lines.filter(({ saleId }) => sales.get(saleId)!.kind === 'codes');
    const saleIds = ofCodes.flatMap(({ saleId, quantity }) => Array<string>(quantity).fill(saleId));
    codes.forEach((code, i) => issued.push([orderId, saleIds[i]!, pair(saleIds[i]!, code)]));
  }
  const fields = issued.map(([, , field]) => field);
  const positions = await source.lookUp(codePositions, fields);
  for (const [orderId, saleId, field] of issued) {
    const position = Number(positions.get(field));
    if (position < sales.get(saleId)!.sold) ledger.expected(issues, pair(saleId, position));
    else findings.add('codes', `Order ${quote(orderId)} has a code that sale ${quote(saleId)} never issued`);
  }
}

export const orderAudit = subjectAudit({
  counts: ['orders', 'results'],
  unpack: orderOfLine,

  async scan(audit) {
    const { source, snapshot, findings, checked } = audit;
    await source.scan(records, (field, record) => {
      const found = findings.decode(
        'The record of command',
        field,
        () => orderIn(field, record) ?? factsIn(field, record),
      );
      const isOrder = found && !('status' in found);
      checked[isOrder ? 'orders' : 'results']++;
      if (isOrder) snapshot.saw(recorded, placeOf(found), record);
    });
    await scanDeadlines(audit);
    await scanShoppers(audit);
  },

  async rollForward(audit, events) {
    const orders = events.map(([, line]) => orderOfLine(line));
    const sales = await lookUpSales(audit, orders.flatMap(saleIdsOf));
    orders.forEach((order, i) => order && applyEvent(audit, events[i]![0], order, sales));
  },

  async reconcile(audit, partition) {
    const { ledger, findings } = audit;
    const orders: Order[] = [];
    partition.each(recorded, (place, record) => {
      ledger.expected(listed, place);
      orders.push(orderIn(place.slice(place.lastIndexOf('\t') + 1), record)!);
    });

    const sales = await lookUpSales(audit, orders.flatMap(saleIdsOf));
    const withCodes: Order[] = [];
    for (const order of orders) {
      const { orderId, state, walletTotal } = order;
      const contradiction = contradictionIn(order, sales);
      if (contradiction) findings.add('orders', `Order ${quote(orderId)} ${contradiction}`);
      else if (order.codes?.length) withCodes.push(order);
      eachCount(order, sales, (account, key, amount) => ledger.expected(account, key, amount));
      if (state === 'held')
        for (const entry of holdEntries(order, (saleId) => sales.get(saleId))) ledger.expected(deadlineEntries, entry);
      if (walletTotal > 0 && (state === 'held' || state === 'confirmed'))
        ledger.add(money, 'orders', BigInt(walletTotal));
    }
    await checkCodes(audit, withCodes, sales);
  },
});
