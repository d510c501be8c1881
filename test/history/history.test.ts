import { usersOf } from '../../src/contract/events.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { callerOf, expectProblem } from '../http/requests.js';
import { allEvents, line, order, sale, times, user } from '../support/commerce.js';
import { damageRow, editRow, storedRow } from '../support/damage.js';
import { spawnService } from '../support/service.js';
import { openShop, until } from '../support/shop.js';
import { accept, audit, justNow, mixedTraffic } from '../upkeep/fixtures.js';

let shop;
beforeEach(async () => (shop = await openShop()));
afterEach(() => shop.close());

const deposits = (userId, count) => times(count, () => ({ type: 'deposit', userId, amount: 1 }));

async function historyOf(userId, query) {
  const events = [];
  for (let cursor = query.cursor; ;) {
    const page = await shop.client.events({ userId, ...query, cursor });
    if (page.items.length === 0) return events;
    events.push(...page.items);
    cursor = page.cursor;
  }
}

async function expectHistories(limit) {
  const events = await allEvents(shop.client);
  const users = new Set(events.flatMap(usersOf));
  expect(users.size).toBeGreaterThan(0);
  for (const userId of users) {
    const own = events.filter((event) => usersOf(event).includes(userId));
    expect(await historyOf(userId, { limit })).toEqual(own);
    expect(await historyOf(userId, { limit, newestFirst: true })).toEqual(own.toReversed());
  }
  expect((await audit(shop)).problems).toEqual([]);
}

async function settledTime() {
  await until(async () => (await shop.queue.getJobCountByTypes('wait', 'active')) === 0);
  return justNow(shop);
}

test('a history is the journal filtered by user, either way round, whatever the commands', async () => {
  const traffic = mixedTraffic(11);
  for (let round = 0; round < 10; round++) await shop.client.sendBatch(traffic(100));
  await shop.workers[0].close();
  await expectHistories(37);
});

test('a long one is read in pages of any size, and from the cursor of any event', async () => {
  const orders = (userId) => times(300, () => order(userId, line('gpu')));
  await accept(shop, [
    user('ada'),
    user('ad'),
    sale('gpu', { stock: 1_000 }),
    ...orders('ada'),
    ...deposits('ad', 150),
  ]);
  await accept(shop, deposits('ada', 100));
  expect(await shop.redis.hlen(shop.keys.usersEvents)).toBeGreaterThan(4);
  for (const limit of [7, 1_000]) await expectHistories(limit);

  const events = await allEvents(shop.client);
  expect(await historyOf('ada', { cursor: events[350].cursor })).toEqual(events.slice(-100));
  expect(await historyOf('ad', { cursor: events[100].cursor, newestFirst: true })).toEqual([events[1]]);
  expect(await shop.client.events({ userId: 'nobody' })).toEqual({ items: [], cursor: events.at(-1).cursor });
});

test('a page of large events ends early, and the next goes on from it', async () => {
  const metadata = { note: 'x'.repeat(1_000) };
  const userId = 'u'.repeat(128);
  await accept(shop, [user(userId)]);
  for (let i = 0; i < 2; i++)
    await accept(
      shop,
      deposits(userId, 500).map((deposit) => ({ ...deposit, metadata })),
    );
  expect((await shop.client.events({ userId, limit: 1_000 })).items.length).toBeLessThan(1_000);
  await expectHistories(1_000);
});

test('a prune takes its events out of the index, and expires the cursors that it passes', async () => {
  await accept(shop, [user('ada'), user('bob'), ...deposits('ada', 200)]);
  // Their only trace is the event that says so.
  await eraseUsers(shop.target, shop.name, { userIds: ['passer-by'], rewriteAof: false });
  expect(await shop.redis.hexists(shop.keys.users, 'passer-by')).toBe(1);
  const [{ cursor }] = (await shop.client.events({ userId: 'ada' })).items;
  const quiet = await shop.client.events({
    userId: 'bob',
    cursor: (await shop.client.events({ userId: 'bob' })).cursor,
  });
  const before = await settledTime();
  await accept(shop, deposits('ada', 100));
  await pruneShop(shop.target, shop.name, { before, unfulfilled: true });

  await expectHistories(30);
  await expect(shop.client.events({ userId: 'ada', cursor })).rejects.toMatchObject({ code: 'cursor_expired' });
  expect((await shop.client.events({ userId: 'bob', cursor: quiet.cursor })).items).toEqual([]);
  expect((await shop.redis.hkeys(shop.keys.users)).sort()).toEqual(['ada', 'bob']);
  expect((await storedRow(shop.redis, shop.keys, 'users', 'bob')).events).toBe('');

  await pruneShop(shop.target, shop.name, { before: await settledTime() });
  expect(await shop.redis.exists(shop.keys.usersEvents, shop.keys.usersEventsInOrder)).toBe(0);
  expect((await storedRow(shop.redis, shop.keys, 'users', 'ada')).events).toBe('');
});

test('bad queries are refused as the journal refuses them', async () => {
  await accept(shop, [user('ada')]);
  const failure = (query) => shop.client.events(query).catch(({ code, message }) => `${code}: ${message}`);
  expect(await failure({ userId: 'ada', cursor: 'soon' })).toMatch(/^invalid: cursor/);
  for (const cursor of ['1.1', '9.1']) expect(await failure({ userId: 'ada', cursor })).toMatch(/^cursor_diverged/);
  expect(await failure({ userId: '' })).toMatch(/^invalid: userId/);
  expect(await failure({ newestFirst: true })).toMatch(/^invalid: newestFirst needs a userId/);
  expect(await failure({ userId: 'ada', newestFirst: true, waitMs: 1 })).toMatch(/^invalid: waitMs/);
});

test("a wait from now passes over others' events, by client and by HTTP", async () => {
  await accept(shop, [user('ada'), user('bob')]);
  const service = await spawnService({ REDIS_URL: shop.target.url, STOCKADE_SHOPS: shop.name, STOCKADE_ROLE: 'api' });
  try {
    const { call } = callerOf(service, shop.name);
    const now = { items: [], cursor: (await allEvents(shop.client)).at(-1).cursor };
    expect([await shop.client.events({ cursor: 'now' }), (await call('events?cursor=now')).body]).toEqual([now, now]);
    expect((await call('events?userId=bob&newestFirst=true')).body.items).toMatchObject([{ userId: 'bob' }]);
    expectProblem(await call('events?userId=bob&cursor=9.1'), 410, 'cursor_diverged');

    let pages;
    void Promise.all([
      shop.client.events({ userId: 'ada', cursor: 'now', waitMs: 60_000 }),
      call('events?userId=ada&cursor=now&waitMs=60000').then(({ body }) => body),
    ]).then((both) => (pages = both));
    await until(async () => {
      for (const userId of ['bob', 'bob', 'bob', 'ada']) await accept(shop, deposits(userId, 1));
      return pages;
    }, 45_000);
    for (const { items } of pages) {
      expect(new Set(items.map(({ type, userId }) => `${type} ${userId}`))).toEqual(new Set(['funds.deposited ada']));
    }
  } finally {
    await service.stop();
  }
});

test('damage to the index is found by the audit, and never shown as another history', async () => {
  await accept(shop, [user('ada'), ...deposits('ada', 100), user('bob'), user('cy')]);
  const { redis, keys } = shop;
  const [page] = await redis.hkeys(keys.usersEvents);
  const stolen = page.replace('ada', 'bob');
  await damageRow(redis, keys, 'users.events', stolen, await redis.hget(keys.usersEvents, page));
  await damageRow(redis, keys, 'users.events', page, null);
  await redis.multi().zrem(keys.usersEventsInOrder, page).zadd(keys.usersEventsInOrder, 0, stolen).exec();
  await editRow(redis, keys, 'users', 'cy', { events: '!' });

  expect((await audit(shop)).problems.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      'The history of user "bob" has event 1, which is not about them',
      expect.stringMatching(/history of user "cy"/),
    ]),
  );
  await expect(shop.client.events({ userId: 'bob' })).rejects.toThrow('does not match the journal');
  await redis.del(keys.usersEvents, keys.usersEventsInOrder);
  expect((await audit(shop)).problems.map(({ message }) => message)).toContain(
    'Event 1 is missing from the history of user "ada"',
  );
});
