import type { ShopEvent } from '../../contract/events.js';
import { type Account, type Audit, fact, quote, subjectAudit } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { migrationState } from '../../store/migration.js';
import { factsIn, records } from '../../store/records.js';
import { totals } from '../../store/totals.js';
import { deadlineEntries, scanDeadlines, setDeadlines } from '../due-audit.js';
import { lookUpPromotions } from '../promotions/audit.js';
import { applySeatEvent, expectSeat, setSeatTaken } from '../quotas/audit-seats.js';
import { lookUpSales, type Sales } from '../sales/audit-values.js';
import { enterTakings } from '../sales/audit.js';
import { reconcileWaiting, scanWaiting, seeWaiting, skipWaiting } from '../waiting/audit.js';
import { reconcileSaleLists, scanSaleLists, seeOrderOfSales } from './audit-by-sale.js';
import { checkCodes, redacted } from './audit-codes.js';
import { checkExtras, contradictionIn } from './audit-contradictions.js';
import { allLinesOf, eachCount, seatsTakenBy } from './audit-counts.js';
import { groupOfPlace, listed, placeOf, scanShoppers } from './audit-shoppers.js';
import { holdEntries } from './holds.js';
import { changeOfLine } from './order-events.js';
import type { Order } from './order.js';
import { orderIn, orderRecord, STANDING_ALONE } from './tables.js';

/** Each order's record, redacted, by its place. */
const recorded = fact(groupOfPlace);

const salesOf = (audit: Audit, orders: Order[]) =>
  lookUpSales(
    audit,
    orders.flatMap(allLinesOf).map(({ saleId }) => saleId),
  );

const deadlinesOf = (order: Order, sales: Sales) =>
  order.state === 'held' ? holdEntries(order, (saleId) => sales.get(saleId)) : [];

function contentsOf(field: string, record: string) {
  const order = orderIn(field, record);
  if (order) checkExtras(order);
  else factsIn(field, record);
  return order;
}

async function scanRecords(audit: Audit<'orders' | 'results'>, checksLists: boolean): Promise<void> {
  const { source, snapshot, findings, checked } = audit;
  let standsAlone: string | undefined;
  for await (const [entries] of source.scanCounters(records)) {
    const found: { field: string; record: string; order: Order }[] = [];
    for (const [field, record] of entries) {
      const order = findings.decode('The record of command', field, () => contentsOf(field, record));
      checked[order ? 'orders' : 'results']++;
      if (order) found.push({ field, record, order });
    }
    const orders = await redacted(
      audit,
      found.map(({ order }) => order),
    );
    found.forEach(({ field, record, order: whole }, i) => {
      const order = orders[i]!;
      const safe = order === whole ? record : orderRecord(order);
      snapshot.saw(recorded, placeOf(order), safe);
      if (checksLists) seeOrderOfSales(audit, field, order);
      if (order.state === 'waiting' && order.more) seeWaiting(audit, field, order, safe);
      if (field !== order.orderId) standsAlone = order.orderId;
    });
  }
  // The total also counts those that were pruned, and the rules ask only whether there is one.
  if (standsAlone === undefined) return;
  if (Number((await source.lookUp(totals, [STANDING_ALONE])).get(STANDING_ALONE)) > 0) return;
  findings.add('orders', `Order ${quote(standsAlone)} cannot be found, since the total "${STANDING_ALONE}" is lost`);
}

function applyChange(audit: Audit, event: ShopEvent, before: Order | undefined, after: Order[], sales: Sales): void {
  const { snapshot } = audit;
  // Each counter moves once, by the difference, so that it passes through no value that it never had.
  const moves = new Map<string, [account: Account, key: string, change: number]>();
  const apply = (order: Order, present: boolean) => {
    snapshot.set(recorded, placeOf(order), present ? orderRecord(order) : null);
    snapshot.set(listed, placeOf(order), present ? '' : null);
    setDeadlines(audit, deadlinesOf(order, sales), present);
    for (const seat of seatsTakenBy(order, sales)) setSeatTaken(audit, seat, present);
    if (order.state === 'waiting') skipWaiting(audit, order);
    eachCount(order, sales, (account, key, amount) => {
      const name = pair(key, account.id);
      moves.set(name, [account, key, (moves.get(name)?.[2] ?? 0) + (present ? amount : -amount)]);
    });
  };
  if (before) apply(before, false);
  for (const order of after) apply(order, true);
  for (const move of moves.values()) snapshot.moved(...move, event);
}

export const orderAudit = subjectAudit({
  counts: ['orders', 'results'],
  unpack: changeOfLine,

  async scan(audit) {
    // The orders of format 1 are listed some time after the upgrade.
    const checksLists = (await migrationState(audit.source.redis, audit.source.keys)) === 'done';
    await scanRecords(audit, checksLists);
    if (checksLists) await scanSaleLists(audit);
    await scanWaiting(audit);
    await scanDeadlines(audit);
    await scanShoppers(audit);
  },

  async rollForward(audit, events) {
    const changes = events.map(([event, line]) => {
      const { before, order, remainder } = changeOfLine(line) ?? {};
      return { event, before, after: [order ?? [], remainder ?? []].flat() };
    });
    const orders = await redacted(
      audit,
      changes.flatMap(({ after }) => after),
    );
    const sales = await salesOf(audit, orders);
    let next = 0;
    for (const { event, before, after } of changes) {
      if (after.length === 0) applySeatEvent(audit, event);
      else applyChange(audit, event, before, orders.slice(next, (next += after.length)), sales);
    }
  },

  async reconcile(audit, partition) {
    const { ledger, findings } = audit;
    const orders: Order[] = [];
    partition.each(recorded, (place, record) => {
      ledger.expected(listed, place);
      orders.push(orderIn(place.slice(place.lastIndexOf('\t') + 1), record)!);
    });

    const promotionIds = orders.flatMap(({ more }) => more?.promotionId ?? []);
    const [sales, promotions] = await Promise.all([salesOf(audit, orders), lookUpPromotions(audit, promotionIds)]);
    for (const order of orders) {
      const { orderId, state, walletTotal, more } = order;
      const contradiction = contradictionIn(order, sales, promotions);
      if (contradiction) findings.add('orders', `Order ${quote(orderId)} ${contradiction}`);
      else checkCodes(audit, order, sales);
      eachCount(order, sales, (account, key, amount) => ledger.expected(account, key, amount));
      for (const entry of deadlinesOf(order, sales)) ledger.expected(deadlineEntries, entry);
      for (const seat of seatsTakenBy(order, sales)) expectSeat(audit, seat);
      if (walletTotal > 0 && (state === 'held' || state === 'confirmed'))
        enterTakings(audit, walletTotal, more?.currency);
    }
    reconcileSaleLists(audit, partition);
    await reconcileWaiting(audit, partition);
  },
});
