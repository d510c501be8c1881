import * as tickets from '../../examples/recipes/card-tickets.js';
import * as commodities from '../../examples/recipes/commodities.js';
import * as concert from '../../examples/recipes/concert.js';
import * as coupons from '../../examples/recipes/coupons.js';
import * as exchange from '../../examples/recipes/exchange.js';
import * as drop from '../../examples/recipes/flash-sale.js';
import * as market from '../../examples/recipes/market.js';
import * as pack from '../../examples/recipes/starter-pack.js';
import { trade } from '../../examples/recipes/trade.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { clockReaches, FUTURE, PAST, times, user } from '../support/commerce.js';
import { openShop } from '../support/shop.js';
import { accept, audit, justNow } from '../upkeep/fixtures.js';

let shop, client;
beforeEach(async () => ({ client } = shop = await openShop()));
afterEach(() => shop.close());

/** The provider's notice of a charge for what an order costs. */
const pay = async (orderId, chargeId = `ch_${orderId}`, cards = { release() {} }) =>
  concert.settle(client, cards, { orderId, chargeId, amount: (await client.order(orderId)).total });

test('a flash sale', async () => {
  const buy = (clickId, userId, quantity) => drop.buy(client, { clickId, userId, quantity });
  await client.sendBatch(times(60, (i) => ({ id: i, ...user(i, i > 0 ? 99_800 : 0) })));
  await drop.scheduleDrop(client, FUTURE);
  expect(await buy('early', 1, 1)).toBe(`The sale opens at ${FUTURE}`);
  await shop.send('update-sale', { saleId: 'gpu', startsAt: null });
  expect(await buy('greedy', 1, 3)).toBe('At most 2 each');
  expect(await buy('broke', 0, 1)).toBe('Not sold: insufficient_funds');

  const rush = () => Promise.all(times(59, (i) => buy(`click-${i}`, i + 1, 2)));
  const [answers, doubleClicks] = await Promise.all([rush(), rush()]);
  expect(doubleClicks).toEqual(answers);
  expect(answers.filter((answer) => answer.endsWith('is yours'))).toHaveLength(50);
  expect(answers.filter((answer) => answer === '0 left')).toHaveLength(9);
  expect(await client.sale('gpu')).toMatchObject({ sold: 100, revenue: 4_990_000 });
});

test('tickets paid by card', async () => {
  const payments = {};
  const cards = {
    async authorise({ reference, card, amount }) {
      if (card.startsWith('slow')) await clockReaches(shop.redis, (await client.order(reference)).expiresAt);
      if (card === 'slower') expect(await checkOut('cyd', 'good')).toBe('confirmed');
      if (card === 'empty') return null;
      payments[reference] ??= { amount, state: 'authorised' };
      return `ch_${reference}`;
    },
    release: async (reference) => payments[reference] && (payments[reference].state = 'released'),
    capture: async (chargeId) => (payments[chargeId.slice(3)].state = 'captured'),
  };
  const checkOut = (orderId, card, holdMs, shownTotal = 4_500) =>
    tickets.checkOut(client, cards, { orderId, userId: orderId, card, holdMs, shownTotal });

  await tickets.openBoxOffice(client, 2);
  expect(await checkOut('ada', 'empty')).toBe('declined');
  expect(await checkOut('fay', 'good', 300, 4_000)).toBe('total_above_max');
  expect(await checkOut('eve', 'slow', 300)).toBe('confirmed');
  expect(await checkOut('bob', 'slower', 300)).toBe('order_expired');
  expect(await checkOut('cyd', 'good')).toBe('confirmed');
  expect(await checkOut('dee', 'good')).toBe('sold_out');
  expect(await tickets.captureConfirmed(client, cards)).toBe((await client.events()).cursor);

  const [captured, released] = ['captured', 'released'].map((state) => ({ amount: 4_500, state }));
  expect(payments).toEqual({ eve: captured, bob: released, cyd: captured });
  expect(await client.order('eve')).toMatchObject({ payment: { ref: 'ch_eve', amount: 4_500 } });
  expect(await client.sale('gig')).toMatchObject({ sold: 2, held: 0, revenue: 9_000 });

  await shop.send('refund-order', { orderId: 'cyd', restock: true });
  cards.authorise = () => Promise.reject(new Error('Authorised anew'));
  expect(await checkOut('cyd', 'good')).toBe('order_refunded');
  expect(await checkOut('ada', 'good')).toBe('order_cancelled');
  expect(await checkOut('bob', 'good', 300)).toBe('order_expired');
  expect(payments.cyd.state).toBe('captured');
});

test('a concert, from presale to cancellation', async () => {
  const seatsOf = async (orderId) => (await client.order(orderId)).lines[0].seats;
  const presale = (userId, seats, voucher, orderId = userId) =>
    concert.holdInPresale(client, { orderId, userId, seats, voucher });
  const general = (userId, quantity) => concert.holdOrWait(client, { orderId: userId, userId, quantity });
  const [refunds, asked] = [new Map(), new Set()];
  const services = {
    cards: { refund: ({ reference, chargeId, amount }) => refunds.set(reference, [chargeId, amount]) },
    mail: { askToPay: ({ userId }) => asked.add(userId) },
  };

  const rows = { A: ['A1', 'A2', 'A3', 'A4'], B: ['B1', 'B2', 'B3'] };
  await concert.announce(client, { rows, vouchers: ['FAN-1', 'FAN-2'], generalStartsAt: FUTURE });
  expect(await presale('ada', ['A2', 'A3', 'A4'], 'fan-1')).toMatchObject({ total: 13_500 });
  expect(await presale('bob', ['A1'], undefined, 1)).toMatchObject({ reason: 'voucher_required' });
  expect(await presale('bob', ['A1'], 'FAN-1', 2)).toMatchObject({ reason: 'voucher_used_up' });
  expect(await presale('bob', ['A2'], 'FAN-2', 3)).toMatchObject({ reason: 'seat_taken' });
  expect(await general('early', 1)).toMatchObject({ reason: 'not_started' });
  await pay('ada');

  await shop.send('update-sale', { saleId: 'general', startsAt: PAST });
  expect(await general('bob', 2)).toMatchObject({ orderState: 'held', seats: ['B1', 'B2'] });
  const party = { clickId: 'one-more', orderId: 'bob', saleId: 'general', quantity: 3, shownTotal: 15_000 };
  expect(await concert.changeParty(client, party)).toMatchObject({ seats: ['B1', 'B2', 'B3'] });
  const [released, stale] = [[], { orderId: 'bob', chargeId: 'ch_old_tab', amount: 10_000 }];
  await concert.settle(client, { release: (chargeId) => released.push(chargeId) }, stale);
  expect(released).toEqual(['ch_old_tab']);
  await pay('bob');
  expect(await general('fay', 1)).toMatchObject({ seats: ['A1'] });
  expect(await general('cyd', 2)).toMatchObject({ orderState: 'waiting' });
  expect(await general('dee', 1)).toMatchObject({ orderState: 'waiting' });

  const ofAda = { orderId: 'ada', saleId: 'presale' };
  await concert.giveSeat(client, { ...ofAda, clickId: 'gift', seat: 'A4', fromId: 'ada', toId: 'eve' });
  await concert.returnSeat(client, { ...ofAda, clickId: 'return', seat: 'A3' });
  expect(await Promise.all(['ada', 'dee', 'gift'].map(seatsOf))).toEqual([['A2'], ['A3'], ['A4']]);
  const cursor = await concert.follow(client, services);
  expect([[...asked], [...refunds.values()]]).toEqual([['ada', 'bob', 'fay', 'dee'], [['ch_ada', 4_500]]]);

  const scan = (scanId, orderId, userId, seat) =>
    concert.admit(client, { orderId, userId, saleId: 'presale', seat }, scanId);
  expect(await scan('scan-1', 'ada', 'ada', 'A4')).toBe('not_in_order');
  expect(await scan('scan-2', 'gift', 'ada', 'A4')).toBe('not_owner');
  expect(await scan('scan-3', 'gift', 'eve', 'A4')).toBe('admitted');
  expect(await scan('scan-4', 'gift', 'eve', 'A4')).toBe('already_fulfilled');

  await concert.cancelConcert(client);
  expect(await pay('dee')).toMatchObject({ reason: 'sale_cancelled' });
  expect(await client.order('cyd')).toMatchObject({ state: 'cancelled', reason: 'sale_cancelled' });
  await concert.follow(client, services, cursor);
  expect([...refunds.values()].sort()).toEqual([...Array(3).fill(['ch_ada', 4_500]), ['ch_bob', 15_000]]);
  expect(await client.quota('hall')).toMatchObject({ held: 0, sold: 0 });
  expect((await audit(shop)).problems).toEqual([]);
});

test('a ticket that is paid at the door meanwhile is not charged to the card too', async () => {
  const calls = [];
  const cards = {
    async authorise({ reference }) {
      await shop.send('confirm-order', { orderId: reference });
      return 'ch_1';
    },
    release: (reference) => calls.push(['release', reference]),
    capture: (chargeId) => calls.push(['capture', chargeId]),
  };
  await tickets.openBoxOffice(client, 1);
  expect(await tickets.checkOut(client, cards, { orderId: 'o', userId: 'ada', card: 'good' })).toBe('confirmed');
  await tickets.captureConfirmed(client, cards);
  expect(calls).toEqual([['release', 'o']]);
});

test('a concert’s order keeps one charge, and pays back no more than that', async () => {
  const [released, refunds] = [new Set(), []];
  const cards = {
    release: (chargeId) => released.add(chargeId),
    refund: ({ chargeId, amount }) => refunds.push([chargeId, amount]),
  };
  await concert.announce(client, { rows: { A: ['A1', 'A2'] }, vouchers: ['FAN-1'], generalStartsAt: PAST });
  await concert.holdOrWait(client, { orderId: 'o', userId: 'ada', quantity: 2 });
  await pay('o', 'ch_1', cards);
  expect(await pay('o', 'ch_2', cards)).toMatchObject({ reason: 'already_paid' });
  for (const chargeId of ['ch_1', 'ch_2']) await pay('o', chargeId, cards);

  const lines = [{ saleId: 'general', quantity: 1 }];
  await shop.send('transfer-order', { orderId: 'o', toId: 'bob', lines });
  await concert.cancelConcert(client);
  await concert.follow(client, { cards, mail: { askToPay() {} } });
  expect(refunds).toEqual(times(2, () => ['ch_1', 5_000]));

  await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
  expect(await concert.settle(client, cards, { orderId: 'o', chargeId: 'ch_1', amount: 10_000 })).toMatchObject({
    reason: 'id_pruned',
  });
  expect([...released]).toEqual(['ch_2']);
});

test('a concert’s refunds that have no charge go to staff, and hold up no others', async () => {
  const [told, refunds] = [[], []];
  const cards = { refund: ({ chargeId }) => refunds.push(chargeId) };
  const mail = { askToPay() {}, tellStaff: (event) => told.push(event) };
  const hold = (orderId) => concert.holdOrWait(client, { orderId, userId: orderId, quantity: 1 });
  await concert.announce(client, { rows: { A: ['A1', 'A2', 'A3'] }, vouchers: ['FAN-1'], generalStartsAt: PAST });
  await hold('pruned');
  await pay('pruned', 'ch_1');
  await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
  await hold('door');
  await shop.send('confirm-order', { orderId: 'door' });
  await hold('card');
  await pay('card', 'ch_2');

  await concert.cancelConcert(client);
  await concert.follow(client, { cards, mail });
  expect(refunds).toEqual(['ch_2']);
  expect(told).toMatchObject([{ unrefunded: 1 }, { order: { orderId: 'door' }, refunded: 5_000 }]);
});

test('coupons', async () => {
  await coupons.launchCoupons(client, { 'ten-off': ['TEN-1'], 'free-post': ['POST-1', 'POST-2'] });
  expect(await coupons.claim(client, 'ada', 'ten-off')).toEqual({ code: 'TEN-1' });
  expect(await coupons.claim(client, 'ada', 'ten-off')).toEqual({ code: 'TEN-1' });
  expect(await coupons.claim(client, 'ada', 'free-post')).toEqual({ reason: 'limit_reached' });
  expect(await coupons.claim(client, 'bob', 'ten-off')).toEqual({ reason: 'sold_out' });
  expect(await coupons.claim(client, 'bob', 'free-post')).toEqual({ code: 'POST-1' });

  expect(await coupons.claim(client, 'cyd', 'ten-off')).toEqual({ reason: 'sold_out' });
  await shop.send('add-codes', { saleId: 'ten-off', codes: ['TEN-2', 'TEN-3'] });
  const clicks = await Promise.all(times(2, () => coupons.claim(client, 'cyd', 'ten-off')));
  expect(clicks).toEqual(times(2, () => ({ code: 'TEN-2' })));
});

test('a market', async () => {
  const itemId = 'axe';
  for (const userId of ['ada', 'bob', 'cyd', 'dee']) await market.join(client, userId);
  for (const [userId, price] of Object.entries({ ada: 300, bob: 200 })) {
    await market.loot(client, { dropId: `drop-${userId}`, userId, itemId });
    await market.sell(client, { clickId: `sell-${userId}`, sellerId: userId, itemId, price });
  }
  const [listing] = await market.browse(client, itemId);
  expect(await market.buyShown(client, { clickId: 1, buyerId: 'cyd', listing })).toMatchObject({
    sellerId: 'bob',
    price: 200,
  });
  expect(await market.buyShown(client, { clickId: 2, buyerId: 'dee', listing })).toMatchObject({
    reason: 'not_listed',
  });
  expect(await market.buyAny(client, { clickId: 3, buyerId: 'dee', itemId, maxPrice: 400 })).toMatchObject({
    price: 300,
  });
  expect(await client.user('ada')).toMatchObject({ funds: 800, items: [], listings: [] });
  expect(await client.user('dee')).toMatchObject({ funds: 200, items: [itemId] });
});

describe('an economy', () => {
  const deposit = (userId, assetId, amount) => ({ type: 'deposit', userId, assetId, amount });
  const assetsOf = async (userId) => (await client.user(userId)).assets;
  beforeEach(async () => {
    await exchange.createCurrencies(client);
    await accept(shop, [user('ada', 30), user('bob'), deposit('ada', 'gems', 60), deposit('bob', 'gold', 1_000)]);
  });

  test('a two-sided trade', async () => {
    await accept(shop, [{ type: 'grant-item', userId: 'ada', itemId: 'axe' }]);
    const ada = { userId: 'ada', items: ['axe'], funds: 30 };
    const bob = (gold) => ({ userId: 'bob', assets: { gold } });
    expect(await trade(client, 1, ada, bob(1_001))).toEqual({
      traded: false,
      reason: 'insufficient_funds',
      side: 'bob',
    });
    expect(await client.user('ada')).toMatchObject({ items: ['axe'], funds: 30 });

    for (let click = 0; click < 2; click++) expect(await trade(client, 2, ada, bob(400))).toEqual({ traded: true });
    expect(await client.user('ada')).toMatchObject({ items: [], funds: 0, assets: { gold: 400 } });
    expect(await client.user('bob')).toMatchObject({ items: ['axe'], funds: 30, assets: { gold: 600 } });
  });

  test('a currency exchange', async () => {
    const buy = (clickId, gems) => exchange.buyGold(client, { clickId, userId: 'ada', gems });
    expect(await Promise.all([buy(1, 40), buy(1, 40), buy(2, 40)])).toEqual([
      { gems: 20, gold: 4_000 },
      { gems: 20, gold: 4_000 },
      { reason: 'insufficient_funds' },
    ]);
    expect(await assetsOf('ada')).toEqual({ gems: 20, gold: 4_000 });
  });

  test('a shop offer that delivers', async () => {
    const buy = (clickId, userId, shownPrice = 50) => pack.buyPack(client, { clickId, userId, shownPrice });
    await pack.offerPack(client);
    expect(await buy(1, 'ada', 40)).toBe('total_above_max');
    expect([await buy(2, 'ada'), await buy(2, 'ada'), await buy(3, 'ada')]).toEqual([
      'delivered',
      'delivered',
      'limit_reached',
    ]);
    expect(await client.user('ada')).toMatchObject({ items: ['oak-bow'], assets: { gems: 10, gold: 2_000 } });

    await accept(shop, [deposit('bob', 'gems', 50), { type: 'grant-item', userId: 'bob', itemId: 'oak-bow' }]);
    expect(await buy(4, 'bob')).toBe('already_owned');
    expect(await assetsOf('bob')).toEqual({ gems: 50, gold: 1_000 });
    expect(await client.sale('starter-pack')).toMatchObject({ sold: 1 });
  });

  test('a commodity market with a fee', async () => {
    await commodities.openMarket(client);
    await accept(shop, [deposit('ada', 'wood', 500)]);
    await commodities.sellWood(client, { clickId: 1, userId: 'ada', quantity: 100, price: 4, expiresAt: FUTURE });
    await commodities.bidForWood(client, { clickId: 2, userId: 'bob', quantity: 100, price: 2 });
    expect(await commodities.quote(client)).toEqual({
      bid: { price: 2, quantity: 100 },
      ask: { price: 4, quantity: 100 },
    });

    const bought = await commodities.buyWoodNow(client, { clickId: 3, userId: 'bob', quantity: 150, maxPrice: 5 });
    expect(bought).toMatchObject({ filled: 100, remaining: 0, total: 400, fee: 20 });
    await commodities.sellWood(client, { clickId: 4, userId: 'ada', quantity: 100, price: 1 });
    expect(await Promise.all(['ada', 'bob', 'treasury'].map(assetsOf))).toEqual([
      { gems: 60, gold: 570, wood: 300 },
      { gold: 400, wood: 200 },
      { gold: 30 },
    ]);
    expect((await audit(shop)).problems).toEqual([]);
  });
});

test('a concert whose rows repeat a seat does not go on sale', async () => {
  const { client } = shop;
  const plan = { rows: { A: ['A1'], B: ['A1'] }, vouchers: ['FAN-1'], generalStartsAt: FUTURE };
  expect(await concert.announce(client, plan)).toMatchObject({ type: 'add-seats', status: 'rejected' });
  expect(await client.sale('presale')).toBeNull();
});
