import { randomUUID } from 'node:crypto';
import { FUTURE, HOUR, line, order, sale, times, user, wallet } from '../support/commerce.js';

const seated = (saleId, ...seats) => ({ saleId, quantity: seats.length, seats });
const waits = { wait: true, holdMs: HOUR };

/** Commands that leave a shop with an order of every kind that a box office has. Every code holds `SECRET`. */
// prettier-ignore
export const BOX_OFFICE = [
  ...['ada', 'bob', 'cy', 'dee'].map((userId) => user(userId, 10_000)),
  { type: 'create-asset', assetId: 'gem' },
  { type: 'deposit', userId: 'ada', assetId: 'gem', amount: 100 },
  { type: 'create-campaign', campaignId: 'tour', perUserLimit: 20 },
  { type: 'create-quota', quotaId: 'hall', stock: 30 },
  { type: 'create-quota', quotaId: 'stalls', kind: 'seats' },
  { type: 'add-seats', quotaId: 'stalls', seats: times(9, (i) => `A${i + 1}`) },
  { type: 'remove-seats', quotaId: 'stalls', seats: ['A9'] },
  sale('gig', { quotaIds: ['hall', 'stalls'], ...wallet(100) }),
  sale('box', { stock: 1, quotaIds: ['hall'], campaignId: 'tour', endsAt: FUTURE, ...wallet(50) }),
  sale('skin', { stock: 9, currency: 'gem', ...wallet(7) }),
  sale('key', { kind: 'codes', quotaIds: ['hall'] }),
  ...['drawn', 'undrawn'].map((saleId) => sale(saleId, { stock: 1, raffle: true })),
  { type: 'add-codes', saleId: 'key', codes: times(8, (i) => `SECRET-${i}`) },
  { type: 'remove-codes', saleId: 'key', codes: ['SECRET-1', 'SECRET-6'] },
  { type: 'create-promotion', promotionId: 'fans', saleIds: ['gig', 'box'], percentOff: 15, usesPerCode: 2, maxUses: 3, perUserLimit: 1 },
  { type: 'add-vouchers', promotionId: 'fans', codes: ['SECRET-A', 'SECRET-B', 'SECRET-C'] },

  order('ada', seated('gig', 'A1', 'A2', 'A3', 'A4'), { id: 'group', voucher: 'secret-a' }),
  { type: 'refund-order', orderId: 'group', lines: [seated('gig', 'A2')], restock: true },
  { type: 'refund-order', orderId: 'group', lines: [seated('gig', 'A3')], restock: false },
  { type: 'transfer-order', id: 'gift', orderId: 'group', toId: 'bob', lines: [seated('gig', 'A4')] },
  order('cy', seated('gig', 'A5'), { id: 'held', holdMs: HOUR }),
  order('cy', line('box'), { id: 'first' }),
  order('bob', line('box'), { id: 'next', voucher: 'SECRET-A', ...waits }),
  order('dee', line('box', 2), { id: 'pair', ...waits }),
  order('ada', line('skin', 2), { id: 'in-gems' }),
  order('ada', line('skin'), { id: 'held-in-gems', holdMs: HOUR }),
  { type: 'update-sale', saleId: 'skin', price: 5 },
  order('bob', line('key', 3), { orderId: 'keys' }),
  { type: 'refund-order', orderId: 'keys', lines: [line('key')], restock: true },
  { type: 'transfer-order', orderId: 'keys', toId: 'dee' },
  ...['ada', 'bob', 'cy'].map((userId) => order(userId, line('drawn'), { id: `entry-${userId}`, ...waits })),
  { type: 'draw-raffle', saleId: 'drawn', seed: 'seed' },
  order('ada', line('undrawn'), { id: 'early', ...waits }),
];

/** One show from its announcement to its end, in steps, each of which may be rejected. */
export function show(name, { pick, chance }) {
  const users = ['ada', 'bob', 'cy', 'dee'];
  const [quotaId, promotionId, ...saleIds] = ['seats', 'fans', 'cash', 'gems', 'keys', 'draw'].map((it) => name + it);
  const [cash, gems, keys, draw] = saleIds;
  const shared = { quotaIds: [quotaId], endsAt: FUTURE };
  const names = (prefix, from, count) => times(count, (i) => `${name}${prefix}${from + i}`);
  const placed = [];

  function place() {
    const [id, saleId] = [randomUUID(), pick(saleIds)];
    placed.push([id, saleId]);
    const how = saleId === draw ? waits : pick([{}, {}, { holdMs: HOUR }, { holdMs: 100 }, waits]);
    const voucher = pick([undefined, pick(names('V', 0, 4))]);
    return order(pick(users), line(saleId, pick([1, 2, 3])), { [pick(['id', 'orderId'])]: id, voucher, ...how });
  }
  function change() {
    const [orderId, saleId] = pick(placed);
    const lines = pick([undefined, [line(saleId)]]);
    return pick([
      { type: 'confirm-order', orderId, revive: true },
      { type: 'cancel-order', orderId },
      { type: 'extend-hold', orderId, holdMs: 2 * HOUR },
      { type: 'refund-order', orderId, lines, restock: chance(0.8) },
      { type: 'transfer-order', orderId, lines, toId: pick(users) },
    ]);
  }
  const trade = () => [...times(6, place), ...times(14, change)];

  return [
    [
      { type: 'create-quota', quotaId, kind: 'seats' },
      { type: 'add-seats', quotaId, seats: names('S', 0, 14) },
      sale(cash, { ...shared, ...wallet(10) }),
      sale(gems, { ...shared, currency: 'gem', ...wallet(3) }),
      sale(keys, { ...shared, kind: 'codes' }),
      sale(draw, { ...shared, raffle: true }),
      { type: 'add-codes', saleId: keys, codes: names('C', 0, 12) },
      { type: 'create-promotion', promotionId, saleIds, percentOff: 33, usesPerCode: 3, perUserLimit: 3 },
      { type: 'add-vouchers', promotionId, codes: names('V', 0, 2) },
    ],
    trade(),
    [
      { type: 'remove-seats', quotaId, seats: names('S', 13, 1) },
      { type: 'remove-codes', saleId: keys, codes: names('C', 9, 2) },
      { type: 'add-vouchers', promotionId, codes: names('V', 2, 2) },
      ...trade(),
    ],
    [
      { type: 'draw-raffle', saleId: draw, seed: name },
      { type: 'update-sale', saleId: cash, price: 8 },
      { type: 'add-seats', quotaId, seats: names('S', 13, 1) },
      { type: 'add-codes', saleId: keys, codes: names('C', 10, 1) },
      ...trade(),
    ],
    [
      { type: 'update-promotion', promotionId, usesPerCode: 1, perUserLimit: 1 },
      { type: 'cancel-sale', saleId: pick(saleIds) },
      { type: 'update-sale', saleId: pick(saleIds), endsAt: '2001-01-01T00:00:00Z' },
      ...trade(),
    ],
  ];
}
