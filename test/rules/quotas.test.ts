import { allPages, HOUR, line, order, sale, times, user, wallet } from '../support/commerce.js';
import { inSeats, quota, refund, seated, shopForEachTest } from '../support/on-sale.js';

const shop = shopForEachTest();
const seatStates = async (quotaId) =>
  (await allPages((cursor) => shop.client.seats({ quotaId, cursor, limit: 2 }))).map(
    ({ seat, state }) => `${seat} ${state}`,
  );

test('a unit is taken from its sale and each of its quotas, also within one cart', async () => {
  await shop.given([
    ...[quota('hall', 5), quota('floor', 3)],
    sale('early', { stock: 2, quotaIds: ['hall'] }),
    sale('standing', { quotaIds: ['hall', 'floor'] }),
  ]);
  expect(
    await shop.run([
      order('ada', line('early', 3)),
      order('ada', line('standing', 4)),
      order('ada', line('early'), { holdMs: HOUR }),
      order('bob', line('standing', 2)),
      { type: 'adjust-quota', quotaId: 'hall', delta: -1 },
      order('cy', [line('early'), line('standing')]),
      { type: 'adjust-quota', quotaId: 'hall', delta: -2 },
    ]),
  ).toMatchObject([
    { reason: 'sold_out', available: 2 },
    { reason: 'sold_out', available: 3 },
    { status: 'accepted' },
    { status: 'accepted' },
    { stock: 4, available: 1 },
    { reason: 'sold_out', saleId: 'standing', available: 0 },
    { reason: 'stock_in_use', quotaId: 'hall', available: 1 },
  ]);
  expect(await shop.client.quota('hall')).toEqual({
    quotaId: 'hall',
    kind: 'counted',
    stock: 4,
    available: 1,
    held: 1,
    sold: 2,
  });
  expect((await shop.client.sales()).items).toMatchObject([
    { saleId: 'early', stock: 2, available: 1, ownStock: true },
    { saleId: 'standing', stock: 3, available: 1, sold: 2, ownStock: false, quotaIds: ['hall', 'floor'] },
  ]);
});

test('lines get the seats that they name, or else the first free ones that no line names', async () => {
  await shop.given([
    ...seated('stalls', ['B2', 'A1', 'C3', 'A10', 'D4']),
    ...['adult', 'child'].map((saleId) => sale(saleId, { quotaIds: ['stalls'] })),
  ]);
  const cart = order('ada', [line('adult', 2), inSeats('child', 'A1')], { id: 'o', holdMs: HOUR });
  const first = await shop.one(cart);
  expect(first.seats).toEqual(['B2', 'C3', 'A1']);
  expect(await seatStates('stalls')).toEqual(['B2 held', 'A1 held', 'C3 held', 'A10 free', 'D4 free']);
  expect(
    await shop.run([
      order('bob', inSeats('adult', 'A1')),
      order('bob', [inSeats('adult', 'D4'), inSeats('child', 'D4')]),
      { type: 'remove-seats', quotaId: 'stalls', seats: ['D4', 'C3'] },
    ]),
  ).toMatchObject(['A1', 'D4', 'C3'].map((seat) => ({ reason: 'seat_taken', quotaId: 'stalls', seat })));

  await shop.given([
    { type: 'confirm-order', orderId: 'o' },
    refund('o', [inSeats('adult', 'B2')]),
    refund('o', [line('child')], false),
    { type: 'remove-seats', quotaId: 'stalls', seats: ['A10'] },
    { type: 'add-seats', quotaId: 'stalls', seats: ['A10'] },
  ]);
  expect(await seatStates('stalls')).toEqual(['B2 free', 'A1 sold', 'C3 sold', 'D4 free', 'A10 free']);
  expect((await shop.client.order('o')).lines).toEqual([{ saleId: 'adult', quantity: 1, price: 0, seats: ['C3'] }]);
  expect(await shop.one(order('bob', line('child', 3)))).toMatchObject({ seats: ['B2', 'D4', 'A10'] });
  expect(await shop.one(cart)).toEqual({ ...first, replayed: true });
});

test('a rush over many commits gives each seat once, in order', async () => {
  const seats = times(1_000, (i) => `seat ${i}`);
  await shop.given([...seated('q', seats), sale('s', { quotaIds: ['q'] })]);
  shop.engines[0].maxGroup = 70;
  const results = await shop.run(times(1_001, (i) => order(i, line('s'))));
  expect(results.map((result) => result.seats?.[0] ?? result.reason)).toEqual([...seats, 'sold_out']);
});

test('a due hold gives its quota and its seat to a buyer in another sale', async () => {
  await shop.given([
    ...[quota('hall', 1), ...seated('stalls', ['A1', 'A2'])],
    ...['a', 'b'].map((saleId) => sale(saleId, { quotaIds: ['hall'] })),
    ...['c', 'd'].map((saleId) => sale(saleId, { quotaIds: ['stalls'] })),
  ]);
  await shop.lapsed(order('slow', line('a')), order('slow', line('c')));
  expect(await shop.run([order('ada', line('b')), order('ada', line('d'))])).toMatchObject([
    { status: 'accepted' },
    { seats: ['A1'] },
  ]);
});

test('an order is paid in the currency of its sales, and refunded in it', async () => {
  await shop.given([
    ...[user('ada', 50), { type: 'create-asset', assetId: 'gem' }],
    { type: 'deposit', userId: 'ada', assetId: 'gem', amount: 10 },
    sale('chest', { stock: 9, ...wallet(4), currency: 'gem' }),
    ...[sale('map', { stock: 9, ...wallet(1) }), sale('gift', { stock: 9 })],
  ]);
  await shop.newEvents();
  expect(
    await shop.run([
      order('ada', [line('chest'), line('map')]),
      order('ada', line('chest', 3)),
      order('ada', [line('gift'), line('chest', 2)], { id: 'o', holdMs: HOUR }),
    ]),
  ).toMatchObject([
    { reason: 'mixed_currency', saleId: 'map' },
    { reason: 'insufficient_funds', assetId: 'gem', funds: 10, required: 12 },
    { total: 8 },
  ]);
  expect(await shop.client.user('ada')).toMatchObject({ funds: 50, heldFunds: 0, assets: { gem: 2 } });
  await shop.given([{ type: 'confirm-order', orderId: 'o' }, refund('o', [line('chest')])]);
  expect((await shop.newEvents()).flatMap(({ wallets = [] }) => wallets)).toEqual([
    { userId: 'ada', assetId: 'gem', change: -8, balance: 2 },
    { userId: 'ada', assetId: 'gem', change: 4, balance: 6 },
  ]);
});

test('removed codes are never issued, the rest keep their order, and held orders keep theirs', async () => {
  const codes = times(700, (i) => `C${i}`);
  const remove = (some) => ({ type: 'remove-codes', saleId: 's', codes: some });
  await shop.given([sale('s', { kind: 'codes' }), { type: 'add-codes', saleId: 's', codes }, order('ada', line('s'))]);
  await shop.given([order('bob', line('s', 3), { id: 'held', holdMs: HOUR })]);
  expect(await shop.run([remove(codes.slice(2, 699)), remove(codes.slice(2, 698))])).toMatchObject([
    { reason: 'stock_in_use', available: 696 },
    { stock: 4, available: 0 },
  ]);
  await shop.given([{ type: 'add-codes', saleId: 's', codes: ['C5'] }]);
  expect(
    await shop.run([{ type: 'confirm-order', orderId: 'held' }, order('cy', line('s')), remove(['C699'])]),
  ).toMatchObject([{ codes: ['C1', 'C698', 'C699'] }, { codes: ['C5'] }, { reason: 'code_issued' }]);
});

test('sales are found by prefix, and show the metadata of the commands that made and changed them', async () => {
  await shop.given([
    ...['tour', 'tous', 'tou', 'tour:🦊', 'tour:a'].map((id) =>
      sale(id, { stock: 1, metadata: { title: id, at: 'hall' } }),
    ),
    { type: 'update-sale', saleId: 'tour', metadata: { title: 'Tour' } },
  ]);
  const found = await allPages((cursor) => shop.client.sales({ prefix: 'tour', cursor, limit: 1 }));
  expect(found.map(({ saleId }) => saleId)).toEqual(['tour', 'tour:a', 'tour:🦊']);
  expect(found[0].metadata).toEqual({ title: 'Tour', at: 'hall' });
});

test("a sale's orders are read newest first, in pages of any size, and by state", async () => {
  await shop.given([sale('s', { stock: 999 }), sale('s2', { stock: 999 })]);
  const ids = times(200, (i) => `o${i}`);
  const orders = ids.map((id, i) => order(i % 3, line('s'), { id, holdMs: i % 50 === 0 ? HOUR : undefined }));
  for (const some of [orders.slice(0, 1), orders.slice(1, 150), [order(0, line('s2'))], orders.slice(150)])
    await shop.given(some);
  const read = async (query) =>
    (await allPages((cursor) => shop.client.orders({ ...query, cursor }))).map((one) => one.orderId);

  for (const limit of [1, 7, 64, 200]) expect(await read({ saleId: 's', limit })).toEqual(ids.toReversed());
  expect(await read({ saleId: 's', state: 'held', limit: 3 })).toEqual(['o150', 'o100', 'o50', 'o0']);
  expect(await read({ userId: 0, saleId: 's', state: 'held' })).toEqual(['o150', 'o0']);
  expect(await shop.client.orders({ saleId: 'none' })).toEqual({ items: [], cursor: null });
  await expect(shop.client.orders({})).rejects.toThrow('userId is required unless there is a saleId');
});
