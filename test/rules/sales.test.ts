import { openBareShop } from '../support/bare-shop.js';
import {
  allEvents,
  clockReaches,
  FUTURE,
  HOUR,
  line,
  MAX,
  order,
  PAST,
  redisNow,
  sale,
  times,
  user,
  verdictOf,
} from '../support/commerce.js';

let shop, client;
beforeEach(async () => ({ client } = shop = await openBareShop()));
afterEach(() => shop.close());

const verdicts = async (commands) => (await shop.run(commands)).map(verdictOf);
const external = (price) => ({ price, payment: 'external' });

describe('windows', () => {
  test("a sale opens and closes by Redis's clock", async () => {
    const soon = new Date((await redisNow(shop.redis)) + 50).toISOString();
    await shop.given([sale('opens', { stock: 1, startsAt: soon }), sale('closes', { stock: 1, endsAt: soon })]);
    await clockReaches(shop.redis, soon);
    expect(await shop.run([order('u', line('opens')), order('u', line('closes'))])).toMatchObject([
      { status: 'accepted' },
      { reason: 'ended', saleId: 'closes', endsAt: soon },
    ]);
  });

  test('times are kept in UTC, and the epoch is a time like any other', async () => {
    await shop.given([sale('s', { stock: 1, startsAt: '1969-12-31T23:00:00Z', endsAt: '1970-01-01T02:00:00+02:00' })]);
    expect(await client.sale('s')).toMatchObject({
      startsAt: '1969-12-31T23:00:00.000Z',
      endsAt: '1970-01-01T00:00:00.000Z',
    });
    expect(await verdicts([order('u', line('s'))])).toEqual(['ended']);
  });

  test.each([
    ['startsAt', FUTURE, 'not_started'],
    ['endsAt', PAST, 'ended'],
    ['paused', true, 'paused'],
    ['perUserLimit', 1, 'limit_reached'],
  ])('update-sale sets %s, leaves it when it is absent and clears it with null', async (field, value, reason) => {
    const buy = order('u', line('s'));
    const update = (fields) => ({ type: 'update-sale', saleId: 's', ...fields });
    await shop.given([sale('s', { stock: 9 }), buy, update({ [field]: value }), update({})]);
    expect(await verdicts([buy, update({ [field]: null }), buy])).toEqual([reason, 'accepted', 'accepted']);
  });
});

describe('carts', () => {
  beforeEach(() =>
    shop.given([
      user('ada', 100),
      sale('coins', { stock: 5, price: 10, payment: 'wallet' }),
      sale('card', { stock: 5, ...external(1_000) }),
      sale('free', { stock: 1 }),
    ]),
  );

  test('a cart takes all of its lines or none', async () => {
    const before = await client.sales();
    expect(await verdicts([order('ada', [line('coins'), line('card'), line('free', 2)])])).toEqual(['sold_out']);
    expect(await client.sales()).toEqual(before);
    expect(await client.user('ada')).toMatchObject({ funds: 100 });
  });

  test('only wallet lines take funds, or need a user', async () => {
    await shop.given([
      order('ada', [line('coins'), line('card'), line('coins')], { id: 'o' }),
      order('guest', [line('card'), line('free')]),
    ]);
    expect(await client.order('o')).toMatchObject({
      total: 1_020,
      walletTotal: 20,
      lines: [
        { saleId: 'coins', quantity: 2, price: 10 },
        { saleId: 'card', quantity: 1, price: 1_000 },
      ],
    });
    expect(await client.user('ada')).toMatchObject({ funds: 80 });
    expect(await client.user('guest')).toBeNull();
  });

  test.each([
    [['codes'], false],
    [['codes', 'coins'], true],
  ])('a refund of %j that asks to restock says whether anything was', async (saleIds, restocked) => {
    await shop.given([
      sale('codes', { kind: 'codes' }),
      { type: 'add-codes', saleId: 'codes', codes: ['A'] },
      order(
        'ada',
        saleIds.map((saleId) => line(saleId)),
        { id: 'o' },
      ),
      { type: 'refund-order', orderId: 'o', restock: true },
    ]);
    expect(await client.order('o')).toMatchObject({ restocked });
    expect((await allEvents(client)).at(-1).order).toMatchObject({ restocked });
  });

  test.each([true, false])('a refund with restock %p gives back funds and allowance', async (restock) => {
    await shop.given([
      { type: 'update-sale', saleId: 'coins', perUserLimit: 2 },
      order('ada', line('coins', 2), { id: 'o' }),
      { type: 'refund-order', orderId: 'o', restock },
    ]);
    expect(await client.sale('coins')).toMatchObject({ available: restock ? 5 : 3, sold: restock ? 0 : 2, revenue: 0 });
    expect(await client.user('ada')).toMatchObject({ funds: 100 });
    await shop.given([order('ada', line('coins', 2))]);
  });

  test("an order's events carry the order as it was, and the metadata of the command behind each", async () => {
    const placed = { cart: '9' };
    await shop.given([
      order('ada', line('coins'), { id: 'o', holdMs: HOUR, metadata: placed }),
      { id: 'confirm', type: 'confirm-order', orderId: 'o' },
      { id: 'refund', type: 'refund-order', orderId: 'o', restock: true, metadata: { agent: 'sam' } },
    ]);
    const events = (await allEvents(client)).slice(-3);
    expect(
      events.map(({ type, commandId, metadata, wallets, order }) => [
        type,
        commandId,
        metadata,
        wallets,
        order.state,
        order.metadata,
      ]),
    ).toEqual([
      ['order.held', 'o', placed, [{ userId: 'ada', change: -10, balance: 90 }], 'held', placed],
      ['order.confirmed', 'confirm', undefined, undefined, 'confirmed', placed],
      [
        'order.refunded',
        'refund',
        { agent: 'sam' },
        [{ userId: 'ada', change: 10, balance: 100 }],
        'refunded',
        { ...placed, agent: 'sam' },
      ],
    ]);
    expect(events[2].order).toEqual(await client.order('o'));
    expect(events[2].at).toBe(events[2].order.updatedAt);
  });
});

describe('overflow', () => {
  test('funds on hold count, since their expiry cannot be refused', async () => {
    const deposit = (amount) => ({ type: 'deposit', userId: 'ada', amount });
    await shop.given([user('ada', MAX - 1), sale('s', { stock: 1, price: 10, payment: 'wallet' })]);
    await shop.given([order('ada', line('s'), { id: 'o', holdMs: HOUR })]);
    expect(await verdicts([deposit(2), deposit(1), { type: 'cancel-order', orderId: 'o' }])).toEqual([
      'overflow',
      'accepted',
      'accepted',
    ]);
    expect(await client.user('ada')).toMatchObject({ funds: MAX });
  });

  test('units on hold count toward takings, so that confirming cannot overflow', async () => {
    await shop.given([sale('s', { stock: 9, ...external(2 ** 52) }), order('a', line('s'), { id: 'o', holdMs: HOUR })]);
    expect(await verdicts([order('b', line('s')), { type: 'confirm-order', orderId: 'o' }])).toEqual([
      'overflow',
      'accepted',
    ]);
  });

  test("an order's total may reach 2^53-1 and not pass it", async () => {
    await shop.given([sale('a', { stock: 9, ...external(MAX - 1) }), sale('b', { stock: 9, ...external(1) })]);
    expect(await shop.run([2, 1].map((quantity) => order('u', [line('a'), line('b', quantity)])))).toMatchObject([
      { reason: 'overflow' },
      { total: MAX },
    ]);
  });

  test('quantities that sum past 2^53-1 are never rounded into stock', async () => {
    await shop.given([sale('s', { stock: MAX })]);
    expect(await verdicts([order('u', [line('s', MAX), line('s')]), order('u', line('s', MAX))])).toEqual([
      'sold_out',
      'accepted',
    ]);
    expect(await client.sale('s')).toMatchObject({ available: 0, sold: MAX });
  });
});

describe('codes', () => {
  const add = (codes) => ({ type: 'add-codes', saleId: 's', codes });
  beforeEach(() => shop.given([sale('s', { kind: 'codes' }), add(['SECRET-1', 'SECRET-2'])]));

  test('a code is issued on confirmation, and until then appears nowhere', async () => {
    const results = await shop.run([
      order('a', line('s'), { id: 'dropped', holdMs: HOUR }),
      order('b', line('s'), { id: 'kept', holdMs: HOUR }),
      { type: 'cancel-order', orderId: 'dropped' },
      add(['SECRET-2']),
    ]);
    const seen = [results, await allEvents(client), await client.sales(), await client.orders({ userId: 'b' })];
    expect(JSON.stringify(seen)).not.toContain('SECRET');

    const confirm = { type: 'confirm-order', orderId: 'kept' };
    expect(await shop.given([confirm, confirm])).toMatchObject([{ codes: ['SECRET-1'] }, { codes: ['SECRET-1'] }]);
  });

  test('codes are added all or none, and an issued one cannot be added again', async () => {
    await shop.given([order('a', line('s', 2))]);
    expect(await shop.run([add(['NEW', 'SECRET-1']), add(['NEW', 'OTHER', 'NEW']), add(['NEW'])])).toMatchObject([
      { reason: 'duplicate_code', index: 1 },
      { reason: 'duplicate_code', index: 2 },
      { stock: 3, available: 1 },
    ]);
  });

  test('a pool that is topped up and drained in uneven steps issues each code once, in order', async () => {
    const added = ['SECRET-1', 'SECRET-2'];
    const issued = [];
    for (const [count, taken] of [
      [30, 32],
      [1, 1],
      [31, 30],
      [1_000, 1_000],
      [64, 65],
    ]) {
      const codes = times(count, (i) => `code-${added.length + i}`);
      added.push(...codes);
      await shop.given([add(codes)]);
      issued.push(...(await shop.given([order('a', line('s', taken))]))[0].codes);
    }
    expect(issued).toEqual(added);
  });
});
