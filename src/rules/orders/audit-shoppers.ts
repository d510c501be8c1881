import { account, type Audit, firstOf, quote } from '../../store/audit/declare.js';
import { asList, pair, wholeNumber } from '../../store/codecs.js';
import { seeAllowances, type Usage } from '../sales/audit-limits.js';
import { checkWithdrawn } from '../users/audit-frozen.js';
import { heldFunds, deadlineCount } from '../users/audit.js';
import {
  asShopper,
  orderPages,
  ORDERS_PER_PAGE,
  pageOfOrdinal,
  shoppers,
  spilledAllowances,
} from '../users/shoppers.js';
import type { Order } from './order.js';
import { orderIdAt } from './tables.js';

export const placeOf = ({ userId, ordinal, orderId }: Pick<Order, 'userId' | 'ordinal' | 'orderId'>) =>
  `${userId}\t${ordinal}\t${orderId}`;

/** Orders lie with their user's counters, to balance in memory. Only so many do, since one user may have them all. */
export function groupOfPlace(place: string): string {
  const userId = firstOf(place);
  const block = parseInt(place.slice(userId.length + 1)) >>> 10;
  return block === 0 ? userId : pair(userId, block);
}

export const listed = account(
  'orders',
  ([userId, , orderId], surplus) =>
    surplus > 0
      ? `The order list of user ${quote(userId)} names ${quote(orderId)}, which is missing or belongs elsewhere`
      : `The order list of user ${quote(userId)} lacks order ${quote(orderId)}`,
  groupOfPlace,
);

/** Shoppers come before order pages: ids move from the one to the other, and never back. */
export async function scanShoppers(audit: Audit): Promise<void> {
  const { source, snapshot, findings } = audit;
  const seePage = (userId: string, page: number, fields: readonly string[]) =>
    fields.forEach((field, i) => {
      const ordinal = page * ORDERS_PER_PAGE + i;
      if (field) snapshot.saw(listed, placeOf({ userId, ordinal, orderId: orderIdAt(field) }));
    });

  for await (const [entries, lastEvent] of source.scanCounters(shoppers)) {
    const usages: Usage[] = [];
    const frozen: string[] = [];
    for (const [userId, stored] of entries) {
      const shopper = findings.decode('The order history of user', userId, () => asShopper.decode(stored));
      if (!shopper) continue;
      const { orderCount, recentOrders } = shopper;
      const lastPage = pageOfOrdinal(orderCount - 1);
      if (lastPage * ORDERS_PER_PAGE + recentOrders.length !== orderCount) {
        findings.add('orders', `User ${quote(userId)}: the count of orders does not match their order list`);
      }
      seePage(userId, lastPage, recentOrders);
      snapshot.counted(deadlineCount, userId, shopper.deadlineCount, lastEvent);
      snapshot.counted(heldFunds, userId, shopper.heldFunds, lastEvent);
      for (const used of shopper.allowances) usages.push([userId, used]);
      if (shopper.frozen) frozen.push(userId);
    }
    await Promise.all(frozen.map((userId) => checkWithdrawn(audit, userId)));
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
