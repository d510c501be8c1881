import { openBareShop } from '../support/bare-shop.js';
import {
  allEvents,
  clockReaches,
  HOUR,
  line,
  listed,
  MAX,
  order,
  PAST,
  sale,
  tally,
  times,
  user,
  wallet,
} from '../support/commerce.js';

let shop, client;
beforeEach(async () => ({ client } = shop = await openBareShop()));
afterEach(() => shop.close());

/** Places holds and waits until they are due. Nothing cleans them up in this shop. */
async function overdue(orders) {
  const holds = await shop.given(orders.map((command) => ({ holdMs: 1, ...command })));
  await clockReaches(shop.redis, holds.at(-1).expiresAt);
}

describe('a hold that is due, before clean-up has run', () => {
  beforeEach(async () => {
    await shop.given([
      { type: 'create-campaign', campaignId: 'tour', perUserLimit: 2 },
      sale('held', { stock: 2, perUserLimit: 2, campaignId: 'tour', ...wallet(50) }),
      sale('sibling', { stock: 2, campaignId: 'tour' }),
      sale('other', { stock: 2, ...wallet(100) }),
      ...[user('ada', 100), user('bob', 100), ...listed('bob', 'axe', 100)],
    ]);
    await overdue([order('ada', line('held', 2), { id: 'due' })]);
  });

  test.each([
    ['sold_out', order('bob', line('held', 2))],
    ["a sale's limit_reached", order('ada', line('held'))],
    ["a campaign's limit_reached", order('ada', line('sibling'))],
    ['insufficient_funds for an order', order('ada', line('other'))],
    ['insufficient_funds for a withdrawal', { type: 'withdraw', userId: 'ada', amount: 100 }],
    [
      'insufficient_funds for a listing',
      { type: 'purchase-item', buyerId: 'ada', sellerId: 'bob', itemId: 'axe', maxPrice: 100 },
    ],
    [
      'insufficient_funds for the cheapest',
      { type: 'purchase-cheapest', buyerId: 'ada', itemId: 'axe', maxPrice: 100 },
    ],
    ['stock_in_use', { type: 'adjust-stock', saleId: 'held', delta: -2 }],
  ])('causes no %s', async (_name, command) => {
    expect(await client.order('due')).toMatchObject({ state: 'held' });
    const [{ id }] = await shop.given([command]);
    expect(await client.order('due')).toMatchObject({ state: 'expired' });
    expect((await allEvents(client)).slice(-2)).toMatchObject([
      { type: 'order.expired', commandId: 'due', wallets: [{ userId: 'ada', change: 100, balance: 100 }] },
      { commandId: id },
    ]);
  });

  test.each([
    ['confirm-order', {}],
    ['extend-hold', { holdMs: HOUR }],
    ['cancel-order', {}],
    ['refund-order', { restock: true }],
  ])('is expired for %s, and gives everything back once', async (type, fields) => {
    expect(tally(await shop.run(times(2, () => ({ type, orderId: 'due', ...fields }))))).toEqual({ order_expired: 2 });
    expect(await client.user('ada')).toMatchObject({ funds: 100, heldFunds: 0 });
    expect(await client.sale('held')).toMatchObject({ available: 2, held: 0, sold: 0, revenue: 0 });
  });

  test('does not count in the facts of a rejection that stands', async () => {
    expect(await shop.send('withdraw', { userId: 'ada', amount: 101 })).toMatchObject({ funds: 100, required: 101 });
  });

  test('is left alone by a rejection that it has no part in', async () => {
    const results = await shop.run([order('bob', line('other', 3)), { type: 'withdraw', userId: 'bob', amount: 101 }]);
    expect(tally(results)).toEqual({ sold_out: 1, insufficient_funds: 1 });
    expect(await client.order('due')).toMatchObject({ state: 'held' });
  });
});

describe('3,000 holds that are due, more than one commit can expire', () => {
  test.each([
    ['sold_out', (i) => `user-${i}`, order('bob', line('big', 3_000))],
    ['stock_in_use', (i) => `user-${i}`, { type: 'adjust-stock', saleId: 'big', delta: -3_000 }],
    ['limit_reached', () => 'ada', order('ada', line('big', 3_000))],
  ])('cause no %s', async (_name, holderOf, command) => {
    await shop.given([sale('big', { stock: 3_000, perUserLimit: 3_000 })]);
    await overdue(times(3_000, (i) => order(holderOf(i), line('big'))));
    expect(await client.sale('big')).toMatchObject({ held: 3_000 });
    await shop.given([command]);
    expect(await client.sale('big')).toMatchObject({ available: 0, held: 0 });
  });

  test('cause no insufficient_funds', async () => {
    await shop.given([user('ada', 3_000), sale('big', { stock: 3_000, ...wallet(1) })]);
    await overdue(times(3_000, () => order('ada', line('big'))));
    await shop.given([{ type: 'withdraw', userId: 'ada', amount: 3_000 }]);
    expect(await client.user('ada')).toMatchObject({ funds: 0, heldFunds: 0 });
  });
});

test('a hold that is due causes no overflow of takings', async () => {
  await shop.given([sale('moon', { stock: 2, price: MAX, payment: 'external' })]);
  await overdue([order('ada', line('moon'))]);
  await shop.given([order('bob', line('moon'))]);
});

test('a live hold sets aside stock, allowance and funds until it is cancelled', async () => {
  await shop.given([user('ada', 100), user('bob', 100), sale('s', { stock: 3, perUserLimit: 2, ...wallet(40) })]);
  await shop.given([order('ada', line('s', 2), { id: 'o', holdMs: HOUR })]);
  expect(await client.user('ada')).toMatchObject({ funds: 20, heldFunds: 80 });
  expect(await client.sale('s')).toMatchObject({ stock: 3, available: 1, held: 2, sold: 0, revenue: 0 });
  expect(
    await shop.run([
      order('ada', line('s')),
      order('bob', line('s', 2)),
      { type: 'adjust-stock', saleId: 's', delta: -2 },
      { type: 'withdraw', userId: 'ada', amount: 21 },
    ]),
  ).toMatchObject([
    { reason: 'limit_reached', limit: 2, used: 2 },
    { reason: 'sold_out', available: 1 },
    { reason: 'stock_in_use', available: 1 },
    { reason: 'insufficient_funds', funds: 20 },
  ]);
  await shop.given([{ type: 'cancel-order', orderId: 'o' }, order('ada', line('s', 2))]);
});

test('a hold can be confirmed after its sale has ended, and confirming again changes nothing', async () => {
  const confirm = { type: 'confirm-order', orderId: 'o' };
  await shop.given([
    sale('s', { stock: 1, price: 7, payment: 'external' }),
    order('ada', line('s'), { id: 'o', holdMs: HOUR }),
    { type: 'update-sale', saleId: 's', endsAt: PAST, paused: true },
    confirm,
  ]);
  const events = await allEvents(client);
  expect(await shop.given([confirm])).toMatchObject([{ orderState: 'confirmed', total: 7 }]);
  expect(await allEvents(client)).toEqual(events);
  expect(await client.sale('s')).toMatchObject({ held: 0, sold: 1, revenue: 7 });
});

test('an extended hold outlives its first deadline, and is never shortened', async () => {
  const extend = (holdMs) => ({ type: 'extend-hold', orderId: 'o', holdMs });
  // One commit has one time, so the hold cannot fall due before it is extended.
  const [, placed, longer, shorter] = await shop.given([
    sale('s', { stock: 1 }),
    order('ada', line('s'), { id: 'o', holdMs: 1 }),
    extend(HOUR),
    extend(5),
  ]);
  const { createdAt } = await client.order('o');
  expect([placed, longer, shorter].map((result) => Date.parse(result.expiresAt) - Date.parse(createdAt))).toEqual([
    1,
    HOUR,
    HOUR,
  ]);

  await clockReaches(shop.redis, placed.expiresAt);
  expect(await shop.run([order('bob', line('s'))])).toMatchObject([{ reason: 'sold_out' }]);
  await shop.given([{ type: 'confirm-order', orderId: 'o' }]);
});
