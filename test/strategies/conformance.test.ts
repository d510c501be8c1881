import { STRATEGY_NAMES } from '../../src/contract/names.js';
import {
  allEvents,
  clockReaches,
  HOUR,
  line,
  listed,
  MAX,
  order,
  sale,
  sum,
  tally,
  times,
  user,
  verdictOf,
  wallet,
} from '../support/commerce.js';
import { until } from '../support/shop.js';
import { openProcesses, openWorkers } from './fleets.js';

const fleets = [
  ...STRATEGY_NAMES.map((strategy) => [`three ${strategy} workers`, () => openWorkers(strategy), true]),
  ['a process for each strategy', openProcesses, false],
];

const purchase = (buyerId, sellerId, itemId, maxPrice) => ({
  type: 'purchase-item',
  buyerId,
  sellerId,
  itemId,
  maxPrice,
});

describe.each(fleets)('%s', (_name, open, inProcess) => {
  let shop, client;
  beforeAll(async () => ({ client } = shop = await open()));
  afterAll(() => shop.close());

  const fundsOf = (userIds) => Promise.all(userIds.map(async (userId) => (await client.user(userId)).funds));
  const verdict = async (command) => verdictOf(await shop.send(command));

  if (inProcess) {
    test('the workers really conflict, and lose no update by it', async () => {
      let conflicts = 0;
      shop.activity.on('conflict', () => conflicts++);
      await shop.given([user('saver')]);
      for (let round = 0; round < 5; round++)
        await shop.race(times(12, () => ({ type: 'deposit', userId: 'saver', amount: 1 })));
      expect(await fundsOf(['saver'])).toEqual([60]);
      expect(conflicts).toBeGreaterThan(0);
    });
  }

  test('of 50 buyers of one listing, one wins and the others lose nothing', async () => {
    const buyers = times(50, (i) => `bidder-${i}`);
    await shop.given([user('smith'), ...listed('smith', 'sword', 70), ...buyers.map((id) => user(id, 100))]);
    const results = await shop.race(buyers.map((id) => purchase(id, 'smith', 'sword', 70)));

    expect(tally(results)).toEqual({ accepted: 1, not_listed: 49 });
    for (const [i, id] of buyers.entries()) {
      const won = results[i].status === 'accepted';
      expect(await client.user(id)).toMatchObject(won ? { funds: 30, items: ['sword'] } : { funds: 100, items: [] });
    }
    expect(await client.user('smith')).toMatchObject({ funds: 70, items: [], listings: [] });
  });

  test('of 50 buyers of one unit, one wins and the others leave no order behind', async () => {
    const buyers = times(50, (i) => `fan-${i}`);
    await shop.given([sale('last', { stock: 1, ...wallet(70) }), ...buyers.map((id) => user(id, 100))]);
    const results = await shop.race(buyers.map((id) => order(id, line('last'))));

    expect(tally(results)).toEqual({ accepted: 1, sold_out: 49 });
    for (const [i, userId] of buyers.entries()) {
      const won = results[i].status === 'accepted';
      expect(await fundsOf([userId])).toEqual([won ? 30 : 100]);
      expect((await client.orders({ userId })).items).toHaveLength(won ? 1 : 0);
      expect((await client.order(results[i].id)) !== null).toBe(won);
    }
    expect(await client.sale('last')).toMatchObject({ available: 0, sold: 1, revenue: 70 });
  });

  test('a listing that was just sold is not free', async () => {
    await shop.given([user('potter'), user('early', 5), user('late'), ...listed('potter', 'vase', 5)]);
    await shop.given([purchase('early', 'potter', 'vase', 5)]);
    expect(await verdict(purchase('late', 'potter', 'vase', 0))).toBe('not_listed');
    expect(await verdict({ type: 'purchase-cheapest', buyerId: 'late', itemId: 'vase', maxPrice: 0 })).toBe(
      'not_listed',
    );
    expect((await client.user('late')).items).toEqual([]);
  });

  test('a buyer never pays the price of a relisting that is higher than the one seen', async () => {
    await shop.given([user('sly'), user('wary', 1_000), ...listed('sly', 'ring', 10)]);
    const [seen] = (await client.market({ itemId: 'ring' })).items;
    await shop.given([
      { type: 'cancel-listing', sellerId: 'sly', itemId: 'ring' },
      { type: 'list-item', sellerId: 'sly', itemId: 'ring', price: 900 },
    ]);
    expect(await shop.send(purchase('wary', 'sly', 'ring', seen.price))).toMatchObject({
      reason: 'price_above_max',
      price: 900,
    });
    expect(await fundsOf(['wary'])).toEqual([1_000]);
  });

  test('no second copy of an item is bought or granted, whether the first is in the inventory or listed', async () => {
    const sellers = times(6, (i) => `hatter-${i}`);
    await shop.given([user('wearer', 100), ...sellers.flatMap((id) => [user(id, 100), ...listed(id, 'hat', 1)])]);
    const results = await shop.race(sellers.map((id) => purchase('wearer', id, 'hat', 1)));
    expect(tally(results)).toEqual({ accepted: 1, already_owned: 5 });

    const { items: left } = await client.market({ itemId: 'hat' });
    expect(left).toHaveLength(5);
    for (const userId of ['wearer', left[0].sellerId]) {
      expect(await verdict({ type: 'grant-item', userId, itemId: 'hat' })).toBe('already_owned');
      expect(await verdict(purchase(userId, left[1].sellerId, 'hat', 1))).toBe('already_owned');
    }
  });

  test('bad prices and quantities are invalid at the worker too, and nothing is written', async () => {
    await shop.given([
      user('clumsy'),
      { type: 'grant-item', userId: 'clumsy', itemId: 'mug' },
      sale('mugs', { stock: 9 }),
    ]);
    const commands = [
      ...[-1, 0.99, '5', NaN].map((price) => ({ type: 'list-item', sellerId: 'clumsy', itemId: 'mug', price })),
      ...[0, -1, 1.5].map((quantity) => order('clumsy', line('mugs', quantity))),
    ].map((command, i) => ({ id: `bad-${i}`, ...command }));

    for (const results of [await client.sendBatch(commands), (await returnValueOf('batch', { commands })).results]) {
      expect(tally(results)).toEqual({ invalid: 7 });
    }
    for (const { id } of commands) expect(await client.result(id)).toBeNull();
    expect(await client.user('clumsy')).toMatchObject({ items: ['mug'], listings: [] });
    expect(await client.sale('mugs')).toMatchObject({ available: 9 });
  });

  test('lines for the same sale are summed, for stock and for limits', async () => {
    await shop.given([sale('three', { stock: 3 }), sale('three-each', { stock: 99, perUserLimit: 3 })]);
    expect(await verdict(order('u', [line('three', 2), line('three', 2)]))).toBe('sold_out');
    expect(await verdict(order('u', [line('three-each', 2), line('three-each', 2)]))).toBe('limit_reached');
    expect(await verdict(order('u', [line('three', 2), line('three', 1)]))).toBe('accepted');
  });

  test("a campaign's limit holds when one user orders in several of its sales at once", async () => {
    const saleIds = times(6, (i) => `night-${i}`);
    await shop.given([
      { type: 'create-campaign', campaignId: 'tour', perUserLimit: 2 },
      ...saleIds.map((id) => sale(id, { stock: 10, campaignId: 'tour' })),
    ]);
    expect(
      await verdict(
        order(
          'tout',
          saleIds.slice(0, 3).map((id) => line(id)),
        ),
      ),
    ).toBe('limit_reached');
    const results = await shop.race(times(24, (i) => order('tout', line(saleIds[i % 6]))));
    expect(tally(results)).toEqual({ accepted: 2, limit_reached: 22 });
  });

  test('a wallet that pays for a listing and an order at once never goes below zero', async () => {
    const buyers = times(20, (i) => `torn-${i}`);
    await shop.given([
      user('dealer'),
      sale('rival', { stock: 99, ...wallet(60) }),
      ...buyers.flatMap((id) => [user(id, 100), ...listed('dealer', `gem-${id}`, 60)]),
    ]);
    const results = await shop.race(
      buyers.flatMap((id) => [purchase(id, 'dealer', `gem-${id}`, 60), order(id, line('rival'))]),
    );

    expect(tally(results)).toEqual({ accepted: 20, insufficient_funds: 20 });
    expect(await fundsOf(buyers)).toEqual(times(20, () => 40));
    expect(sum(await fundsOf(['dealer'])) + (await client.sale('rival')).revenue).toBe(20 * 60);
  });

  test('300 users who ask for 300 tickets at once all get one', async () => {
    await shop.given([sale('gig', { stock: 300, perUserLimit: 1 })]);
    expect(tally(await shop.race(times(300, (i) => order(i, line('gig')))))).toEqual({ accepted: 300 });
    expect(await client.sale('gig')).toMatchObject({ available: 0, sold: 300 });
  });

  test("a winner's command sent several times at once is one success", async () => {
    await shop.given([sale('once', { stock: 5, perUserLimit: 1 })]);
    const results = await shop.race(times(6, () => order('eager', line('once'), { id: 'eager-1' })));

    const first = results.filter((result) => !result.replayed);
    expect(first).toEqual([expect.objectContaining({ status: 'accepted' })]);
    expect(results.filter((result) => result.replayed)).toEqual(times(5, () => ({ ...first[0], replayed: true })));
    expect(await client.sale('once')).toMatchObject({ sold: 1 });
  });

  test('a rejection for funds stands after a top-up', async () => {
    await shop.given([user('short', 1), sale('dear', { stock: 1, ...wallet(50) })]);
    const command = order('short', line('dear'), { id: 'short-1' });
    const rejection = await shop.send(command);
    await shop.given([{ type: 'deposit', userId: 'short', amount: 100 }]);

    expect(rejection).toMatchObject({ reason: 'insufficient_funds', funds: 1, required: 50 });
    expect(await shop.send(command)).toEqual({ ...rejection, replayed: true });
    expect(await verdict({ ...command, id: 'short-2' })).toBe('accepted');
  });

  test('an id reused for another amount is a conflict, even for a caller who heard no completion', async () => {
    await shop.given([user('payee')]);
    const deposit = (amount) => ({ id: 'pay-1', type: 'deposit', userId: 'payee', amount });
    const results = await shop.race(times(6, (i) => deposit(i + 1)));
    expect(tally(results)).toEqual({ accepted: 1, id_conflict: 5 });

    expect(await returnValueOf('deposit', deposit(99))).toMatchObject({ reason: 'id_conflict' });
    const accepted = results.find((result) => result.status === 'accepted');
    expect(await client.result('pay-1')).toEqual(accepted);
    expect(await fundsOf(['payee'])).toEqual([accepted.funds]);
  });

  test("once A's hold has expired and B has the unit, A cannot confirm", async () => {
    const [, held] = await shop.given([sale('seat', { stock: 1 }), order('a', line('seat'), { holdMs: 1 })]);
    await clockReaches(shop.redis, held.expiresAt);
    const [taken] = await shop.given([order('b', line('seat'))]);

    expect(await verdict({ type: 'confirm-order', orderId: held.id })).toBe('order_expired');
    expect(await client.order(taken.id)).toMatchObject({ state: 'confirmed' });
    expect(await client.sale('seat')).toMatchObject({ available: 0, held: 0, sold: 1 });
  });

  test('when cancel, confirm and expiry race, each hold has one outcome', async () => {
    await shop.given([user('racer', 600), sale('photo', { stock: 60, ...wallet(10) })]);
    // The deadlines are spread so that some fall before the race, some during it and some after.
    const holds = await shop.given(times(60, (i) => order('racer', line('photo'), { holdMs: i < 50 ? 1 + i : HOUR })));
    const types = ['cancel-order', 'confirm-order'];
    const results = await shop.race(
      holds.flatMap(({ orderId }, i) => times(2, (n) => ({ type: types[(i + n) % 2], orderId }))),
    );

    const events = await allEvents(client);
    let confirmed = 0;
    for (const { orderId } of holds) {
      const { state } = await client.order(orderId);
      const own = results.filter((result) => result.orderId === orderId);
      expect(tally(own)).toEqual(state === 'expired' ? { order_expired: 2 } : { accepted: 1, [`order_${state}`]: 1 });
      const history = events.filter((event) => event.order?.orderId === orderId).map((event) => event.type);
      expect(history).toEqual(['order.held', `order.${state}`]);
      if (state === 'confirmed') confirmed++;
    }
    expect(await client.sale('photo')).toMatchObject({ available: 60 - confirmed, held: 0, sold: confirmed });
    expect(await client.user('racer')).toMatchObject({ funds: 600 - 10 * confirmed, heldFunds: 0 });
  });

  test('a late cancel does not put a paid ticket back on sale', async () => {
    await shop.given([
      sale('paid', { stock: 1, price: 5, payment: 'external' }),
      order('a', line('paid'), { id: 'paid-1', holdMs: HOUR }),
      { type: 'confirm-order', orderId: 'paid-1' },
    ]);
    expect(await verdict({ type: 'cancel-order', orderId: 'paid-1' })).toBe('order_confirmed');
    expect(await verdict(order('b', line('paid')))).toBe('sold_out');
  });

  test('a refunded code still counts against the limit, and is not issued again', async () => {
    await shop.given([
      sale('coupon', { kind: 'codes', perUserLimit: 1 }),
      { type: 'add-codes', saleId: 'coupon', codes: ['ONE', 'TWO'] },
      order('a', line('coupon'), { id: 'claim-1' }),
      { type: 'refund-order', orderId: 'claim-1', restock: true },
    ]);
    expect(await verdict(order('a', line('coupon')))).toBe('limit_reached');
    expect(await shop.send(order('b', line('coupon')))).toMatchObject({ codes: ['TWO'] });
    expect(await verdict(order('c', line('coupon')))).toBe('sold_out');
  });

  test('claims that race get distinct codes', async () => {
    const codes = times(100, (i) => `CODE-${i}`);
    await shop.given([sale('vouchers', { kind: 'codes' }), { type: 'add-codes', saleId: 'vouchers', codes }]);
    const results = await shop.race(times(120, (i) => order(i, line('vouchers'))));
    expect(results.flatMap((result) => result.codes ?? []).sort()).toEqual(codes.sort());
  });

  test('a balance of 9007199254740990 is exact in every read, result and event', async () => {
    const [, deposit] = await shop.given([user('rich', MAX - 3), { type: 'deposit', userId: 'rich', amount: 2 }]);
    expect(deposit.funds).toBe(9007199254740990);
    expect((await client.result(deposit.id)).funds).toBe(9007199254740990);
    expect(await fundsOf(['rich'])).toEqual([9007199254740990]);
    expect(await shop.redis.hget(`stockade:{${shop.name}}:users:rich`, 'funds')).toBe('9007199254740990');

    const [, bought] = await shop.given([sale('moon', { stock: 1, ...wallet(MAX - 1) }), order('rich', line('moon'))]);
    expect(bought.total).toBe(9007199254740990);
    expect((await client.sale('moon')).revenue).toBe(9007199254740990);
    const moves = (await allEvents(client)).flatMap((event) => event.wallets ?? []);
    expect(moves.filter((move) => move.userId === 'rich').slice(1)).toEqual([
      { userId: 'rich', change: 2, balance: 9007199254740990 },
      { userId: 'rich', change: -9007199254740990, balance: 0 },
    ]);
  });

  /** Adds a plain job, and reads its return value from the stored job without listening for any event. */
  async function returnValueOf(name, data) {
    const { id } = await shop.queue.add(name, data);
    return until(async () => (await shop.queue.getJob(id)).returnvalue);
  }
});
