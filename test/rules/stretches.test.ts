// A sale's orders by state, which its stretches find without reading the whole list.
import { orderState } from '../../src/contract/subjects/orders.js';
import { auditShop } from '../../src/operations/audit/index.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { ORDERS_PER_STRETCH, stretches, UNCOUNTED } from '../../src/tables/stretches.js';
import { own } from '../faults/rig.js';
import { allPages, FUTURE, HOUR, line, order, sale, times } from '../support/commerce.js';
import { refund } from '../support/on-sale.js';
import { openShop } from '../support/shop.js';
import { accept, justNow } from '../upkeep/fixtures.js';

const HELD = { holdMs: HOUR };
const idsOf = (orders) => orders.map(({ orderId }) => orderId);
const problemsOf = async (shop) => (await auditShop(shop.target, shop.name)).problems;

async function expectAsListed(shop, saleId) {
  const list = (query) => allPages((cursor) => shop.client.orders({ saleId, cursor, ...query }));
  const all = await list({ limit: 1_000 });
  for (const state of orderState.options.filter((it) => it !== 'waiting')) {
    const expected = idsOf(all.filter((it) => it.state === state));
    for (const limit of [7, 1_000]) expect([state, idsOf(await list({ state, limit }))]).toEqual([state, expected]);
  }
}

test('each state gives what the whole list has in it, through carts, amendments, transfers and a prune', async () => {
  const shop = await own(openShop());
  // So long that a stretch takes several reads of the list.
  const id = (i) => `${i}-${'x'.repeat(110)}`;
  const linesOf = (i) => [[line('a', 2)], [line('a'), line('b')], [line('b'), line('a')], [line('b', 2)]][i % 4];
  await accept(shop, [sale('a', { stock: 9_999 }), sale('b', { stock: 9_999 })]);
  const prune = async () => pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
  await accept(
    shop,
    times(UNCOUNTED - 100, () => order('early', [line('a'), line('b')])),
  );
  await prune();
  await accept(
    shop,
    times(600, (i) => order(`user-${i}`, linesOf(i), { id: id(i), ...HELD })),
  );
  const every = (step, make) => times(600, (i) => (i % step === 0 ? make(id(i), i) : [])).flat();
  await accept(shop, [
    ...every(9, (orderId, i) => ({ type: 'amend-order', orderId, lines: [line(i % 4 === 0 ? 'b' : 'a', 2)] })),
    ...every(1, (orderId, i) =>
      i % 50 === 1 ? [] : { type: i % 7 === 3 ? 'cancel-order' : 'confirm-order', orderId },
    ),
    ...every(28, (orderId, i) =>
      i % 9 === 0 ? [] : { type: 'transfer-order', orderId, toId: 'ada', lines: [line('a')] },
    ),
    ...every(14, (orderId) => refund(orderId)),
  ]);
  for (const saleId of ['a', 'b']) await expectAsListed(shop, saleId);
  expect(await problemsOf(shop)).toEqual([]);

  await prune();
  await accept(
    shop,
    times(ORDERS_PER_STRETCH, (i) => order(`late-${i}`, line('a'))),
  );
  for (const saleId of ['a', 'b']) await expectAsListed(shop, saleId);
  expect(await problemsOf(shop)).toEqual([]);

  const key = stretches.key(shop.keys);
  const row = stretches.decode('a\t1', await shop.redis.hget(key, 'a\t1'));
  await shop.redis.hset(key, 'a\t1', stretches.encode({ ...row, held: row.held + 1 }));
  expect(JSON.stringify(await problemsOf(shop))).toContain('the count of held orders in stretch 1');
});

test('a state that few old orders have, or none, takes one read of a long list', async () => {
  const shop = await own(openShop());
  await accept(shop, [sale('gpu', { stock: 9_999, endsAt: FUTURE })]);
  await accept(
    shop,
    times(9_000, (i) => order(`user-${i}`, line('gpu'), { id: `o-${i}`, ...HELD })),
  );
  await accept(
    shop,
    [3, 4_300, 4_301].map((i) => ({ type: 'confirm-order', orderId: `o-${i}` })),
  );
  const page = (state) => shop.client.orders({ saleId: 'gpu', state });
  expect(await page('refunded')).toEqual({ items: [], cursor: null });
  const { items, cursor } = await page('confirmed');
  expect([idsOf(items), cursor]).toEqual([['o-4301', 'o-4300', 'o-3'], null]);
});
