import { createHash } from 'node:crypto';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { promotions, removedVouchers, vouchers } from '../../src/tables/promotions.js';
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
  times,
  user,
  verdictOf,
  wallet,
} from '../support/commerce.js';
import { asset, deposit } from '../support/economy.js';
import { promotion, refund, shopForEachTest, waiting } from '../support/on-sale.js';
import { justNow } from '../upkeep/fixtures.js';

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
  const stored = await Promise.all(
    ['vouchers', 'orders', 'results', 'rejections'].map((name) => shop.redis.hgetall(shop.keys[name])),
  );
  expect(JSON.stringify([shown, stored])).not.toMatch(/stra[sßẞ]/i);
  expect((await shop.client.promotions({ saleId: 's' })).items).toMatchObject([
    { promotionId: 'other', vouchers: 0 },
    { promotionId: 'p', vouchers: 1, uses: 2 },
  ]);
});

/** Gives the promotion that each typed voucher led to, or else the reason. */
async function redeemed(...typed) {
  const results = await shop.run(typed.map((voucher) => using(voucher, 'ada')));
  return Promise.all(
    results.map(async ({ reason, orderId }) => reason ?? (await shop.client.order(orderId)).promotionId),
  );
}

const editPromotion = (promotionId, fields) =>
  shop.commit((draft) => promotions(draft).update({ promotionId }, fields));

/** A promotion of one voucher, as 0.2.0 stored it. */
async function storedEarlier(promotionId, code) {
  await shop.given([{ type: 'create-promotion', promotionId, saleIds: ['s'] }]);
  const key = createHash('sha256').update(code.toLowerCase().toUpperCase().normalize('NFC')).digest('base64url');
  await shop.commit((draft) => vouchers(draft).set({ key: key.slice(0, 22), promotionId, uses: 0, pruned: 0 }));
  await editPromotion(promotionId, { vouchers: 1 });
}

describe.each([
  ['that is new', (promotionId, code) => shop.given(promotion(promotionId, ['s'], [code]))],
  ['that 0.2.0 stored', storedEarlier],
])('a voucher %s', (_, add) => {
  beforeEach(() => shop.given([sale('s', external(1))]));

  test('matches when it is pasted with something around it', async () => {
    await add('p', 'SPRING10');
    const pasted = [' SPRING10 ', '\u00a0spring10\u00a0', '\u200bSPRING10\ufeff', 'ｓｐｒｉｎｇ１０'];
    expect(await redeemed(...pasted)).toEqual(pasted.map(() => 'p'));
    expect(await redeemed('SPRING10\r\n', '\n\t spring10', 'SPRING 10', ' ')).toEqual([
      ...['p', 'p'],
      ...['unknown_voucher', 'unknown_voucher'],
    ]);
  });

  test.each([
    ['İNDİRİM', ['indirim', 'INDIRIM', 'İndirim', 'ındırım', 'İNDİRİM'.toLowerCase(), ' İNDİRİM\n']],
    ['indirim', ['İNDİRİM']],
    ['KIŞ İNDİRİMİ', ['kış indirimi', 'kış\u00a0indirimi']],
    ['İKİNCİ-BİLET-İÇİN-İNDİRİM', ['ikinci-bilet-için-indirim']],
    ['ΔΩΡΟ', ['δώρο', 'δωρο', 'δώρο'.normalize('NFD')]],
    ['δώρο', ['ΔΩΡΟ', 'δωρο', 'δωρό']],
    ['Μεγάλη καλοκαιρινή προσφορά', ['ΜΕΓΑΛΗ ΚΑΛΟΚΑΙΡΙΝΗ ΠΡΟΣΦΟΡΑ']],
    ['春１０', ['春１０', ' 春１０ ']],
    ['Μάιος', ['ΜΑΪΟΣ']],
    ['πρωτεΐνη', ['ΠΡΩΤΕΪΝΗ', 'πρωτεινη']],
  ])('%s matches %j, as one voucher', async (code, typed) => {
    await add('p', code);
    expect(await redeemed(...typed, code)).toEqual([...typed, code].map(() => 'p'));
    const [again] = await shop.run([{ type: 'add-vouchers', promotionId: 'p', codes: [typed[0]] }]);
    expect(again).toMatchObject({ reason: 'duplicate_code' });
    await shop.given([{ type: 'update-promotion', promotionId: 'p', usesPerCode: typed.length + 1 }]);
    expect(await redeemed(...typed)).toEqual(typed.map(() => 'voucher_used_up'));
  });

  test('keeps the marks that do not depend on its case', async () => {
    await add('p', 'AÑO');
    expect(await redeemed('año', 'ano')).toEqual(['p', 'unknown_voucher']);
  });
});

test('vouchers of 0.2.0 that now fold alike each keep their own spellings', async () => {
  await shop.given([sale('s', external(1))]);
  const codes = { dotted: 'İNDİRİM', plain: 'INDIRIM', when: 'πότε', never: 'ποτέ', spaced: 'INDIRIM ' };
  for (const [promotionId, code] of Object.entries(codes)) await storedEarlier(promotionId, code);
  expect(await redeemed(...Object.values(codes))).toEqual(Object.keys(codes));
  expect(await redeemed(' İNDİRİM', 'indirim', 'ΠΟΤΈ\n', 'ΠΟΤΕ')).toEqual(['dotted', 'plain', 'never', 'when']);
});

test('the search for a voucher of 0.2.0 is bounded', async () => {
  await shop.given([sale('s', external(1)), { type: 'create-promotion', promotionId: 'p', saleIds: ['s'] }]);
  expect(await redeemed('I'.repeat(128), 'ΑΙ '.repeat(42))).toEqual(['unknown_voucher', 'unknown_voucher']);
  await shop.given([{ type: 'add-vouchers', promotionId: 'p', codes: times(1_000, (i) => 'I'.repeat(100) + i) }]);
});

test('two spellings of one voucher cannot be added together', async () => {
  await shop.given([sale('s', external(1))]);
  const [, added] = await shop.run(promotion('p', ['s'], ['δώρο', 'other', 'ΔΩΡΟ']));
  expect(added).toMatchObject({ reason: 'duplicate_code', index: 2 });
});

describe('an amount off', () => {
  const inAsset = (currency) => ({ stock: 9, ...wallet(40), currency });
  const create = (saleIds, terms) => ({ type: 'create-promotion', promotionId: saleIds.join(), saleIds, ...terms });
  beforeEach(() =>
    shop.given([
      ...[asset('gem'), asset('gold'), sale('free', { stock: 9 }), sale('s', external(2_000))],
      ...[sale('gem1', inAsset('gem')), sale('gem2', inAsset('gem')), sale('gold', inAsset('gold'))],
      ...[user('ada'), deposit('ada', 100, 'gem')],
    ]),
  );
  const totalOf = async (saleId, voucher) => {
    const { total, reason } = await shop.one(order('ada', line(saleId), { voucher }));
    return reason ?? total;
  };

  test('is for sales of one currency, where a percentage is for any', async () => {
    const mixed = [create(['s', 'gem1'], { amountOff: 500 }), create(['free', 'gem1', 'gold'], { amountOff: 5 })];
    expect(await shop.run(mixed)).toMatchObject(
      ['gem1', 'gold'].map((saleId) => ({ reason: 'mixed_currency', saleId })),
    );
    await shop.given([
      create(['s', 'gem1'], { percentOff: 10 }),
      ...promotion('p', ['free', 'gem1', 'gem2'], ['V'], { amountOff: 5 }),
    ]);
    expect(await totalOf('gem2', 'V')).toBe(35);
  });

  test('that 0.2.0 stored for several currencies is only taken off funds', async () => {
    await shop.given([...promotion('p', ['gem1', 's'], ['V']), ...promotion('q', ['gem1', 'gold'], ['W'])]);
    for (const promotionId of ['p', 'q']) await editPromotion(promotionId, { amountOff: 500 });
    expect([await totalOf('s', 'V'), await totalOf('gem1', 'V'), await totalOf('gem1', 'W')]).toEqual([
      1_500,
      'mixed_currency',
      'mixed_currency',
    ]);
  });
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

describe('a voucher that is removed', () => {
  const [add, remove] = ['add-vouchers', 'remove-vouchers'].map((type) => (promotionId, ...codes) => ({
    type,
    promotionId,
    codes,
  }));
  const verdicts = async (...commands) => (await shop.run(commands)).map(verdictOf);

  test('takes no more orders, and those that used it go on to their ends', async () => {
    await shop.given([sale('s', external(10)), ...promotion('p', ['s'], ['SECRET', 'KEPT'], { percentOff: 50 })]);
    await shop.given([
      ...['cancelled', 'confirmed'].map((id) => using('secret', id, { id, holdMs: HOUR })),
      using('secret', 'refunded', { id: 'refunded' }),
    ]);
    await shop.lapsed(...['revived', 'expired'].map((id) => using('secret', id, { id })));
    expect(await shop.one(remove('p', 'Secret'))).toMatchObject({ vouchers: 1 });
    expect(await verdicts(using('secret', 'late'), using('kept', 'late'))).toEqual(['unknown_voucher', 'accepted']);

    await shop.cleanUp();
    await shop.given([
      { type: 'cancel-order', orderId: 'cancelled' },
      ...['confirmed', 'revived'].map((orderId) => ({ type: 'confirm-order', orderId, revive: true })),
      refund('refunded'),
    ]);
    expect(await shop.client.order('revived')).toMatchObject({ state: 'confirmed', total: 5 });
    expect(await shop.client.promotion('p')).toMatchObject({ vouchers: 1, uses: 4 });
    const stored = await shop.redis.hgetall(removedVouchers.key(shop.keys));
    expect(Object.keys(stored)).toHaveLength(1);
    expect(JSON.stringify([stored, await shop.newEvents()])).not.toMatch(/secret/i);

    await pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
    expect(await shop.client.order('refunded')).toBeNull();
    expect(await shop.client.promotion('p')).toMatchObject({ uses: 4 });
  });

  test('is new to another promotion, and has its old uses when it comes back to its own', async () => {
    const once = { usesPerCode: 1 };
    await shop.given([
      sale('s', external(10)),
      ...[...promotion('p', ['s'], ['V'], once), ...promotion('q', ['s'], ['W'], once)],
      ...[using('v', 'ada', { id: 'of p', holdMs: HOUR }), remove('p', 'v'), add('q', 'v')],
      ...[using('v', 'bob', { id: 'of q', holdMs: HOUR }), remove('q', 'v'), add('p', 'v')],
    ]);
    const cancel = (orderId) => ({ type: 'cancel-order', orderId });
    expect(await verdicts(cancel('of q'), using('v', 'cy'), cancel('of p'), using('v', 'cy'))).toEqual([
      'accepted',
      'voucher_used_up',
      'accepted',
      'accepted',
    ]);
  });

  test('goes with the others of its command, or not at all', async () => {
    await shop.given([sale('s', external(10)), ...promotion('p', ['s'], ['A', 'B'])]);
    expect(await shop.one(remove('p', 'A', 'B', 'a'))).toMatchObject({ reason: 'unknown_code', index: 2 });
    await shop.given([using('A', 'ada'), using('B', 'ada')]);
  });
});

test("a campaign's new limit counts the orders that were placed under the old one", async () => {
  const limit = (perUserLimit) => ({ type: 'update-campaign', campaignId: 'tour', perUserLimit });
  await shop.given([
    { type: 'create-campaign', campaignId: 'tour', perUserLimit: 1 },
    ...['s', 't'].map((saleId) => sale(saleId, { stock: 9, campaignId: 'tour' })),
    ...[order('ada', line('s')), limit(3), order('ada', line('t', 2)), limit(2), limit(1)],
  ]);
  expect(await shop.one(order('ada', line('s')))).toMatchObject({ reason: 'limit_reached', limit: 1, used: 3 });
  expect(await shop.client.campaign('tour')).toEqual({ campaignId: 'tour', perUserLimit: 1 });
  expect(await shop.client.campaign('other')).toBeNull();
});
