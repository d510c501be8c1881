import {
  clockReaches,
  FUTURE,
  HOUR,
  line,
  MAX,
  order,
  PAST,
  redisNow,
  sale,
  user,
  wallet,
} from '../support/commerce.js';
import { promotion, refund, shopForEachTest, waiting } from '../support/on-sale.js';

const shop = shopForEachTest();
const external = (price) => ({ stock: 99, price, payment: 'external' });
const using = (voucher, userId, fields) => order(userId, line('s'), { voucher, ...fields });

test.each([
  [{ percentOff: 15 }, 999, 850],
  [{ percentOff: 100 }, 999, 0],
  [{ percentOff: 33 }, MAX, Number(BigInt(MAX) - (BigInt(MAX) * 33n) / 100n)],
  [{ amountOff: 400 }, 999, 599],
  [{ amountOff: 1_000 }, 999, 0],
  [{}, 999, 999],
])('%j takes a price of %i to %i', async (terms, price, total) => {
  await shop.given([sale('s', external(price)), ...promotion('p', ['s'], ['V'], terms)]);
  expect(await shop.one(using('V', 'ada'))).toMatchObject({ total });
});

test('it lowers only its own sales, and an order keeps its prices so that refunds add up', async () => {
  await shop.given([
    ...[user('ada', 100), sale('s', { stock: 9, ...wallet(11) }), sale('other', { stock: 9, ...wallet(5) })],
    ...promotion('p', ['s'], ['V'], { percentOff: 50 }),
  ]);
  const cart = (maxTotal) =>
    order('ada', [line('s', 3), line('other')], { id: `at ${maxTotal}`, voucher: 'V', maxTotal });
  expect(await shop.run([cart(22), cart(23)])).toMatchObject([{ reason: 'total_above_max', total: 23 }, { total: 23 }]);
  await shop.given([{ type: 'update-sale', saleId: 's', price: 40 }]);
  const refunds = await shop.given([refund('at 23', [line('s')]), refund('at 23')]);
  expect(refunds.map(({ refunded }) => refunded)).toEqual([6, 17]);
  expect(await shop.client.user('ada')).toMatchObject({ funds: 100 });
  expect(await shop.one(order('ada', line('s')))).toMatchObject({ total: 40 });
});

test('vouchers match whatever their case, are unique in the shop, and are stored and shown nowhere', async () => {
  await shop.given([sale('s', { stock: 9, needsVoucher: true }), ...promotion('p', ['s'], ['Straße-Σ9'])]);
  const results = await shop.run([
    ...['STRASSE-σ9', 'straẞe-ς9', 'strase-σ9'].map((voucher) => using(voucher, 'ada')),
    order('ada', line('s')),
    ...promotion('other', ['s'], ['fresh', 'strasse-σ9']),
    using('fresh', 'ada'),
  ]);
  expect(results.map(({ reason }) => reason)).toEqual([
    ...[undefined, undefined, 'unknown_voucher', 'voucher_required'],
    ...[undefined, 'duplicate_code', 'unknown_voucher'],
  ]);
  const shown = [results, await shop.newEvents(), await shop.client.orders({ userId: 'ada' })];
  const stored = [await shop.redis.hgetall(shop.keys.vouchers), await shop.redis.hgetall(shop.keys.records)];
  expect(JSON.stringify([shown, stored])).not.toMatch(/stra[sßẞ]/i);
  expect((await shop.client.promotions({ saleId: 's' })).items).toMatchObject([
    { promotionId: 'other', vouchers: 0 },
    { promotionId: 'p', vouchers: 1, uses: 2 },
  ]);
});

test('each cap holds, and a use comes back on cancellation and expiry but not on a refund', async () => {
  const caps = { usesPerCode: 1, maxUses: 3, perUserLimit: 2 };
  await shop.given([sale('s', external(1)), ...promotion('p', ['s'], [...'ABCD'], caps)]);
  const capOf = async (...given) => (await shop.one(using(...given))).cap;

  await shop.given([using('A', 'ada', { id: 'a' }), using('B', 'ada', { id: 'b', holdMs: HOUR })]);
  expect([await capOf('A', 'bob'), await capOf('C', 'ada')]).toEqual(['usesPerCode', 'perUserLimit']);
  await shop.lapsed(using('C', 'slow'));
  await shop.given([using('C', 'bob'), refund('a')]);
  expect([await capOf('D', 'cy'), await capOf('A', 'cy')]).toEqual(['maxUses', 'usesPerCode']);
  await shop.given([{ type: 'cancel-order', orderId: 'b' }, using('B', 'ada')]);
  await shop.given([{ type: 'update-promotion', promotionId: 'p', maxUses: null, perUserLimit: 1 }, using('D', 'cy')]);
  expect(await shop.client.promotion('p')).toMatchObject({ uses: 4, maxUses: null, perUserLimit: 1, usesPerCode: 1 });
});

test('a promotion that is not open says why', async () => {
  await shop.given([sale('s', external(1)), sale('t', external(1)), ...promotion('p', ['t'], ['V'])]);
  const changes = [{}, { paused: true }, { endsAt: PAST }, { startsAt: FUTURE, endsAt: null }];
  const results = await shop.run(
    changes.flatMap((change) => [{ type: 'update-promotion', promotionId: 'p', ...change }, using('V', 'ada')]),
  );
  expect(results.flatMap(({ because }) => because ?? [])).toEqual(['other_sales', 'paused', 'ended', 'not_started']);
});

test('an order that waits for a sale which has ended gives up its voucher and its allowance without clean-up', async () => {
  const endsAt = new Date((await redisNow(shop.redis)) + 400).toISOString();
  await shop.given([
    { type: 'create-campaign', campaignId: 'tour', perUserLimit: 1 },
    ...['gone', 'over'].map((saleId) => sale(saleId, { stock: 0, campaignId: 'tour' })),
    sale('s', { stock: 9, campaignId: 'tour' }),
    ...promotion('p', ['gone', 's'], ['V'], { usesPerCode: 1 }),
    ...[waiting('ada', 'gone', 1, { voucher: 'V' }), waiting('bob', 'over')],
    ...['gone', 'over'].map((saleId) => ({ type: 'update-sale', saleId, endsAt })),
  ]);
  await clockReaches(shop.redis, endsAt);
  await shop.given([using('V', 'cy'), order('bob', line('s'))]);
  expect(await shop.client.order('ada')).toMatchObject({ state: 'expired', expiresAt: endsAt });
});
