import { openBareShop } from '../support/bare-shop.js';
import { allEvents, clockReaches, HOUR, line, order, sale, user } from '../support/commerce.js';

let shop;
beforeEach(async () => {
  shop = await openBareShop();
  await shop.given([user('42', 100), sale('a', { stock: 9 }), sale('b', { stock: 9 })]);
});
afterEach(() => shop.close());

const deposit = (fields) => ({ type: 'deposit', userId: '42', amount: 1, ...fields });
const update = (fields) => ({ type: 'update-sale', saleId: 'a', ...fields });

/** Sends two commands under one id, in commits of their own, and checks that the second changes nothing. */
async function sendBoth(one, other) {
  const [first] = await shop.run([{ id: 'same', ...one }]);
  const events = await allEvents(shop.client);
  const [second] = await shop.run([{ ...other, id: 'same' }]);
  expect(await allEvents(shop.client)).toEqual(events);
  expect(await shop.client.result('same')).toEqual(first);
  return [first, second];
}

test.each([
  [
    'the order of fields',
    order('u', line('a')),
    { lines: [{ quantity: 1, saleId: 'a' }], userId: 'u', type: 'place-order' },
  ],
  ['the order of metadata', deposit({ metadata: { a: '1', b: '2' } }), deposit({ metadata: { b: '2', a: '1' } })],
  ['empty metadata', deposit(), deposit({ metadata: {} })],
  ['an undefined field', order('u', line('a')), order('u', line('a'), { holdMs: undefined })],
  ["a user's defaults", { type: 'create-user', userId: 'u' }, { type: 'create-user', userId: 'u', name: '', funds: 0 }],
  ["a sale's defaults", sale('c', { stock: 1 }), sale('c', { stock: 1, kind: 'counted', paused: false })],
  ['an id given as an integer', deposit(), deposit({ userId: 42 })],
  [
    'the spelling of a time',
    update({ endsAt: '2030-01-01T09:00:00Z' }),
    update({ endsAt: '2030-01-01T10:30:00.000+01:30' }),
  ],
])('%s makes no difference', async (_name, one, other) => {
  const [first, second] = await sendBoth(one, other);
  expect(first.status).toBe('accepted');
  expect(second).toEqual({ ...first, replayed: true });
});

test.each([
  ['another amount', deposit(), deposit({ amount: 2 })],
  ['an amount that differs only in its high bits', deposit(), deposit({ amount: 1 + 2 ** 32 })],
  ['another type', deposit(), deposit({ type: 'withdraw' })],
  ['other metadata', deposit({ metadata: { id: 'a' } }), deposit({ metadata: { id: 'b' } })],
  ['swapped metadata values', deposit({ metadata: { a: '1', b: '2' } }), deposit({ metadata: { a: '2', b: '1' } })],
  ['another case', order('u', line('a')), order('U', line('a'))],
  ['a hold', order('u', line('a')), order('u', line('a'), { holdMs: HOUR })],
  ['swapped quantities', order('u', [line('a', 1), line('b', 2)]), order('u', [line('a', 2), line('b', 1)])],
  ['null in place of nothing', update({}), update({ endsAt: null })],
  ['other content after a rejection', deposit({ userId: 'nobody' }), deposit()],
])('%s is a conflict, which is not recorded', async (_name, one, other) => {
  const [, second] = await sendBoth(one, other);
  expect(second).toEqual({
    id: 'same',
    type: other.type,
    status: 'rejected',
    reason: 'id_conflict',
    message: expect.any(String),
  });
});

test('repeats within one commit replay and conflict too', async () => {
  const [first, ...rest] = await shop.run([1, 1, 2].map((amount) => deposit({ id: 'same', amount })));
  expect(rest).toMatchObject([{ ...first, replayed: true }, { reason: 'id_conflict' }]);
  expect(await shop.client.user('42')).toMatchObject({ funds: 101 });
});

test.each([
  ['extended', [{ type: 'extend-hold', holdMs: 2 * HOUR }]],
  ['confirmed', [{ type: 'confirm-order' }]],
  ['cancelled', [{ type: 'cancel-order' }]],
  ['refunded', [{ type: 'confirm-order' }, { type: 'refund-order', restock: true }]],
  ['expired', [{ type: 'confirm-order' }], 1],
])('a held order replays its first result once it is %s', async (_name, changes, holdMs = HOUR) => {
  const command = order('42', line('c'), { id: 'o', holdMs });
  const [, , first] = await shop.given([
    sale('c', { kind: 'codes', price: 5, payment: 'wallet' }),
    { type: 'add-codes', saleId: 'c', codes: ['A'] },
    command,
  ]);
  if (holdMs === 1) await clockReaches(shop.redis, first.expiresAt);
  const placed = await shop.client.order('o');
  await shop.run(changes.map((change) => ({ ...change, orderId: 'o' })));

  expect(await shop.client.order('o')).not.toEqual(placed);
  expect(await shop.run([command])).toEqual([{ ...first, replayed: true }]);
  expect(await shop.client.result('o')).toEqual(first);
});

test('an id that is not an order’s names no order', async () => {
  await shop.run([deposit({ id: 'deposit' }), order('u', line('a', 10), { id: 'refused' })]);
  for (const orderId of ['deposit', 'refused']) {
    expect(await shop.send('confirm-order', { orderId })).toMatchObject({ reason: 'unknown_order' });
    expect(await shop.client.order(orderId)).toBeNull();
  }
});
