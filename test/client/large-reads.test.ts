import { limits } from '../../src/contract/limits.js';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, allPages, line, listed, order, sale, times, user } from '../support/commerce.js';
import { openShop } from '../support/shop.js';

let shop, client, redis, keys;
beforeEach(async () => {
  ({ client, redis, keys } = shop = await openBareShop());
  await shop.given([user('ada', 7)]);
});
afterEach(() => shop.close());

const ids = (count, prefix = 'i') => times(count, (i) => `${prefix}${i}`);

/** Each list is filled straight in Redis, which is far quicker than by commands. */
const lists = {
  items: {
    add: (itemIds) => redis.sadd(`${keys.inventory}ada`, itemIds),
    remove: (itemIds) => redis.srem(`${keys.inventory}ada`, itemIds),
    idOf: (itemId) => itemId,
  },
  listings: {
    add: (itemIds) => redis.hset(`${keys.listings}ada`, Object.fromEntries(itemIds.map((itemId) => [itemId, 5]))),
    remove: (itemIds) => redis.hdel(`${keys.listings}ada`, itemIds),
    idOf: ({ itemId }) => itemId,
  },
};

test('a user is read with their lists up to the limit, and without them at any size', async () => {
  await lists.items.add(ids(limits.userListItems - 1));
  await lists.listings.add(['axe']);
  expect((await client.user('ada')).items).toHaveLength(limits.userListItems - 1);

  await lists.listings.add(['bow']);
  await expect(client.user('ada')).rejects.toMatchObject({ code: 'invalid', message: expect.stringMatching(/lists/) });
  expect(await client.user('ada', { lists: false })).toEqual({
    userId: 'ada',
    name: '',
    funds: 7,
    heldFunds: 0,
    frozen: false,
    assets: {},
  });
  expect(await client.user('bob', { lists: false })).toBeNull();
  await expect(client.user('ada', { lists: 'no' })).rejects.toMatchObject({ code: 'invalid' });
});

test('the paged reads give what the user holds', async () => {
  await shop.given([...listed('ada', 'axe', 3), { type: 'grant-item', userId: 'ada', itemId: '🦊' }]);
  expect(await client.items({ userId: 'ada' })).toEqual({ items: ['🦊'], cursor: null });
  expect((await client.listings({ userId: 'ada' })).items).toEqual([{ itemId: 'axe', sellerId: 'ada', price: 3 }]);
  expect(await client.items({ userId: 'bob' })).toEqual({ items: [], cursor: null });
});

describe.each(Object.entries(lists))('%s', (name, { add, remove, idOf }) => {
  /** Every id, with a change to the list after each page. */
  async function readAll(limit, change = () => {}) {
    let pages = 0;
    const items = await allPages(async (cursor) => {
      const page = await client[name]({ userId: 'ada', cursor, limit });
      expect(page.items.length).toBeLessThanOrEqual(limit);
      await change(page.items.map(idOf), pages++);
      return page;
    });
    return items.map(idOf).sort();
  }

  test.each([
    [40, 1],
    [500, 70],
    [1_100, 7],
    [20_000, 1_000],
  ])('%i come once each in pages of %i', async (count, limit) => {
    await add(ids(count, ''));
    expect(await readAll(limit)).toEqual(ids(count, '').sort());
  });

  test.each([100, 2_000])('%i that stay come once each while the list grows', async (count) => {
    await add(ids(count));
    const found = await readAll(count / 10, (_, page) => page < 4 && add(ids(1_500, `new${page}-`)));
    expect(found.filter((id) => id.startsWith('i'))).toEqual(ids(count).sort());
    expect(new Set(found).size).toBe(found.length);
  });

  test('those that stay come once each when the list shrinks to almost nothing', async () => {
    for (let round = 0; round < 5; round++) {
      const all = ids(2_000, `${round}-`);
      await add(all);
      let kept;
      const found = await readAll(300, async (given, page) => {
        if (page > 0) return;
        // Those given last share a bucket with the cursor once the table is small.
        kept = new Set([...given.slice(-4), ...all.slice(0, 4)]);
        await remove(all.filter((id) => !kept.has(id)));
      });
      expect(found.filter((id) => kept.has(id))).toEqual([...kept].sort());
      await remove([...kept]);
    }
  });

  test('all come to a reader that removes each page', async () => {
    await add(ids(5_000));
    expect(await readAll(400, (given) => given.length > 0 && remove(given))).toEqual(ids(5_000).sort());
  });
});

test("a long list's cursor is refused by another server, where it would skip items", async () => {
  await lists.items.add(ids(2_000));
  const { cursor } = await client.items({ userId: 'ada' });
  const server = await startThrowawayRedis();
  const other = await openShop({ strategies: [], url: server.url, name: shop.name });
  try {
    await other.redis.sadd(`${keys.inventory}ada`, ids(2_000));
    await expect(other.client.items({ userId: 'ada', cursor })).rejects.toMatchObject({ code: 'cursor_expired' });
    await expect(client.listings({ userId: 'ada', cursor })).rejects.toMatchObject({ code: 'invalid' });
  } finally {
    await other.close();
    await server.stop();
  }
});

test('pages of large orders, and of their events, end early and miss nothing', async () => {
  const codes = (n) => times(1_000, (i) => `${n}-${i}`.padEnd(128, '.'));
  await shop.given([
    sale('s', { kind: 'codes' }),
    ...times(12, (n) => ({ type: 'add-codes', saleId: 's', codes: codes(n) })),
    ...times(12, (id) => order('ada', line('s', 1_000), { id })),
  ]);
  for (const page of [await client.orders({ userId: 'ada' }), await client.events()]) {
    expect(JSON.stringify(page).length).toBeLessThan(1.2 * limits.pageBytes);
  }
  const orders = await allPages((cursor) => client.orders({ userId: 'ada', cursor }));
  expect(orders.map(({ orderId }) => orderId)).toEqual(times(12, String).reverse());
  expect((await allEvents(client)).flatMap((event) => event.order?.orderId ?? [])).toEqual(times(12, String));
});
