// Ways to find rows and add them up. Each follows from the rows alone: no rule writes to them.
import { partsOf } from './stock.js';

const LIVE = ['waiting', 'held', 'confirmed'];

const salesOf = (lines) => lines.map(({ saleId }) => saleId);

export const lookupsOf = ({ orders, sales, offers }) => ({
  ordersOfUser: orders.groups(({ userId }) => [userId]),
  ordersOfSale: orders.groups(({ lines, refundedLines = [] }) => salesOf([...lines, ...refundedLines])),
  /** Those that wait or are held. */
  ordersIn: orders.groups(({ state }) => (state === 'waiting' || state === 'held' ? [state] : [])),
  waitingFor: orders.groups(({ state, lines }) => (state === 'waiting' ? salesOf(lines) : [])),
  usesOf: orders.groups(({ state, promotionId }) =>
    promotionId === undefined || state === 'cancelled' || state === 'expired' ? [] : [promotionId],
  ),
  salesOnQuota: sales.groups(({ quotaIds = [] }) => quotaIds),
  salesOfCampaign: sales.groups(({ campaignId }) => [campaignId]),
  offersIn: offers.groups(({ state }) => [state]),

  /** By sale: its units in each state, and its `revenue`. */
  ofSale: orders.totals((order, add) => {
    for (const { line, state } of partsOf(order)) {
      add(line.saleId, state, line.quantity);
      if (state === 'confirmed') add(line.saleId, 'revenue', line.quantity * line.price);
    }
  }),
  /** By user and sale, the units that count toward limits. A code that was issued always does. */
  unitsHad: orders.totals((order, add) => {
    for (const { line, state, userId } of partsOf(order)) {
      if (LIVE.includes(state) || line.codes) add(userId, line.saleId, line.quantity);
    }
  }),
});
