import { dueTasks } from '../../src/server/worker/due-tasks.js';
import { audit } from '../upkeep/fixtures.js';
import { openBareShop } from './bare-shop.js';
import { allEvents, clockReaches, HOUR, line, order } from './commerce.js';

export const quota = (quotaId, stock) => ({ type: 'create-quota', quotaId, stock });
export const seated = (quotaId, seats) => [
  { type: 'create-quota', quotaId, kind: 'seats' },
  { type: 'add-seats', quotaId, seats },
];
export const inSeats = (saleId, ...seats) => ({ saleId, quantity: seats.length, seats });
export const promotion = (promotionId, saleIds, codes, fields) => [
  { type: 'create-promotion', promotionId, saleIds, ...fields },
  { type: 'add-vouchers', promotionId, codes },
];
/** The order's id is its user's, unless `fields` has one. */
export const waiting = (userId, saleId, quantity = 1, fields = {}) =>
  order(userId, line(saleId, quantity), { id: userId, wait: true, holdMs: HOUR, ...fields });
export const refund = (orderId, lines, restock = true) => ({ type: 'refund-order', orderId, lines, restock });
export const transaction = (commands, fields) => ({ type: 'transaction', commands, ...fields });

/** A bare shop for each test of a file, which must pass the audit when the test ends. */
export function shopForEachTest(strategies = undefined) {
  const shop = {};
  beforeEach(async () => {
    let cursor;
    Object.assign(shop, await openBareShop(strategies), {
      one: async (command) => (await shop.run([command]))[0],
      /** Places holds, and waits until they are due. */
      lapsed: async (...orders) =>
        clockReaches(shop.redis, (await shop.given(orders.map((one) => ({ ...one, holdMs: 1 })))).at(-1).expiresAt),
      statesOf: async (...ids) => Promise.all(ids.map(async (id) => (await shop.client.order(id)).state)),
      async newEvents() {
        const events = await allEvents(shop.client, cursor);
        cursor = events.at(-1)?.cursor ?? cursor;
        return events;
      },
      /** Does what the leader would, and counts its rounds. */
      async cleanUp() {
        const chore = dueTasks(shop.engines[0]);
        let rounds = 1;
        while (await chore(shop.redis)) rounds++;
        return rounds;
      },
    });
  });
  afterEach(async () => {
    try {
      expect((await audit(shop)).problems).toEqual([]);
    } finally {
      await shop.close();
    }
  });
  return shop;
}
