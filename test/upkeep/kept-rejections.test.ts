import { pruneShop } from '../../src/operations/prune/prune.js';
import { HOUR, line, order, sale, times, user } from '../support/commerce.js';
import { damageRow, editRow } from '../support/damage.js';
import { refund, shopForEachTest, transaction } from '../support/on-sale.js';
import { justNow } from './fixtures.js';
import { rejectedIds, sweep } from './sweeping.js';

const shop = shopForEachTest();
const keptIds = () => rejectedIds(shop);
const prune = async (options) =>
  pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true, ...options });

const confirm = (orderId, fields) => ({ type: 'confirm-order', orderId, revive: true, ...fields });
const payments = [confirm('late', { id: 'alone' }), transaction([confirm('late')], { id: 'step' })];

/** A hold has expired and its unit is sold, so its payments are rejected. Then the unit comes back. */
async function payTooLate() {
  await shop.given([sale('s', { stock: 1 })]);
  await shop.lapsed(order('ada', line('s'), { orderId: 'late' }));
  await shop.given([order('bob', line('s'), { id: 'other' })]);
  expect(await shop.run(payments)).toMatchObject([{ reason: 'sold_out' }, { reason: 'sold_out' }]);
  await shop.given([refund('other')]);
}

async function expectStillRejected() {
  expect(await shop.run(payments)).toMatchObject(payments.map(() => ({ reason: 'sold_out', replayed: true })));
}

test('a rejected payment does not revive its order later, and goes once the order has', async () => {
  await payTooLate();
  await sweep(shop);
  await expectStillRejected();

  const planned = await prune({ dryRun: true });
  expect(await prune({ before: new Date(planned.before) })).toEqual({ ...planned, dryRun: false });
  expect(await keptIds()).toEqual([]);
});

test('a rejection stays while what it names is kept, even if that came later, and any other ages out', async () => {
  await shop.run([
    confirm('held', { id: 'early' }),
    { id: 'offer', type: 'cancel-offer', offerId: 'bid' },
    transaction([order('ada', line('nowhere')), confirm('held')], { id: 'later step' }),
    confirm('never placed'),
    order('ada', line('nowhere'), { orderId: 'held' }),
    transaction([order('ada', line('nowhere'))]),
  ]);
  await shop.given([
    ...[sale('s', { stock: 1 }), order('ada', line('s'), { id: 'held', holdMs: HOUR })],
    ...[user('ada', 1), { type: 'create-asset', assetId: 'ore' }],
    { id: 'bid', type: 'place-offer', userId: 'ada', side: 'buy', assetId: 'ore', quantity: 1, price: 1 },
  ]);
  const standing = ['early', 'later step', 'offer'];
  await sweep(shop);
  expect(await keptIds()).toEqual(standing);
  await prune();
  expect(await keptIds()).toEqual(standing);
});

test('one that was stored without what it names stays until every order that it could be about is pruned', async () => {
  await payTooLate();
  await shop.run([confirm('never placed'), { id: 'named', type: 'cancel-order', orderId: 'late' }]);
  for (const id of await keptIds()) await editRow(shop.redis, shop.keys, 'rejections', id, { about: undefined });
  await sweep(shop);
  await expectStillRejected();
  expect(await keptIds()).toEqual(['alone', 'named', 'step']);

  const before = await justNow(shop);
  await shop.given([confirm('late')]);
  await prune({ before });
  expect(await keptIds()).toEqual(['alone', 'named', 'step']);
  await prune();
  expect(await keptIds()).toEqual([]);
});

test('one that stayed for an order ages out once a prune has taken only the order', async () => {
  await shop.given([sale('s', { stock: 1 }), order('ada', line('s'), { id: 'sold' })]);
  const before = await justNow(shop);
  await shop.run([{ id: 'late', type: 'cancel-order', orderId: 'sold' }]);
  await sweep(shop);
  await prune({ before });
  expect(await keptIds()).toEqual(['late']);
  await sweep(shop);
  expect(await keptIds()).toEqual([]);
});

test('a sweep commits nothing while no rejection can go', async () => {
  await payTooLate();
  await shop.run([order('ada', line('nowhere'))]);
  const head = () => shop.redis.get(shop.keys.head);
  const young = await head();
  await sweep(shop, HOUR);
  expect(await head()).toBe(young);

  await sweep(shop);
  const swept = await head();
  await sweep(shop);
  expect([swept === young, await head()]).toEqual([false, swept]);
});

test('a damaged rejection keeps no other from ageing out', async () => {
  const { redis, keys } = shop;
  const ids = times(300, (i) => String(i).padStart(50, '0'));
  await shop.run(ids.map((id) => order('ada', line('nowhere'), { id })));
  await damageRow(redis, keys, 'rejections', ids[150], 'junk');
  await sweep(shop);
  expect(await keptIds()).toEqual([ids[150]]);
  await damageRow(redis, keys, 'rejections', ids[150], null);
});
