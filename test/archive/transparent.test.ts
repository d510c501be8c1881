import { setTimeout as sleep } from 'node:timers/promises';
import { Mover, Overtaken } from '../../src/archive/mover.js';
import { Reader } from '../../src/client/reader.js';
import { dryRun } from '../../src/engine/dry-run.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { scanOrders } from '../../src/operations/export/scan.js';
import { ImportReport } from '../../src/operations/import/report.js';
import { createUsers } from '../../src/operations/import/users.js';
import { listPlugins, removePlugin } from '../../src/operations/plugins.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { command, definePlugin, table, z } from '../../src/plugin/index.js';
import { readArchiveStatus } from '../../src/store/archive/status.js';
import { afresh, changeFollower, listFollowers, MIRROR, readFollower, REWIND } from '../../src/store/followers.js';
import { orders } from '../../src/tables/orders.js';
import { addWebhook, caughtUp, follow, mirroredOrders, reportOf } from '../delivery/support.js';
import { own } from '../faults/rig.js';
import { Lockstep } from '../strategies/lockstep.js';
import { allEvents, allPages, line, order, sale, times } from '../support/commerce.js';
import { seeded } from '../support/random.js';
import { until } from '../support/shop.js';
import { accept, furnish, justNow, mixedTraffic, whileBusy } from '../upkeep/fixtures.js';
import { EVEN } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';
import { archivedShop, postgresForFile } from './support.js';

const postgres = postgresForFile();

const inRedis = ({ redis, keys }, table) => redis.hlen(`${keys.prefix}table:${table}`);
const refund = (orderId, more?) => ({ id: `refund-${orderId}`, type: 'refund-order', orderId, restock: true, ...more });

async function exported(shop, target = shop.target) {
  const reader = await own(new Reader(target, shop.name));
  const found = [];
  for await (const { items } of scanOrders(reader, {})) found.push(...items);
  return found.sort((a, b) => (a.orderId < b.orderId ? -1 : 1));
}

/** What every read that can reach the archive says, in pages of an awkward size. */
async function everything(shop, ids) {
  const { client } = shop;
  const list = (query) => allPages((cursor) => client.orders({ ...query, cursor, limit: 37 }));
  const history = (query) => allEvents({ events: (page) => client.events({ ...page, limit: 90, ...query }) });
  return {
    orders: await Promise.all(ids.map((id) => client.order(id))),
    results: await Promise.all(ids.map((id) => client.result(id))),
    offer: await client.offer('bid'),
    lists: await Promise.all(
      [{ userId: 'ada' }, { saleId: 'many' }, { saleId: 'gpu', state: 'refunded' }, { paymentRef: 'card' }].map(list),
    ),
    events: await history({}),
    histories: [await history({ userId: 'ada' }), await history({ userId: 'ada', newestFirst: true })],
    exported: await exported(shop),
  };
}

const MANY = times(300, (i) => order(i % 3 ? 'ada' : 'bob', line('many'), { id: `an order with a long id ${i}` }));
const SPECIAL = [
  order('ada', line('many', 3), { id: 'by-card', payment: { ref: 'card', amount: 15 } }),
  { id: 'split', type: 'transfer-order', orderId: 'by-card', toId: 'bob', lines: [line('many')] },
  { id: 'gem', type: 'create-asset', assetId: 'gem' },
  { id: 'bid', type: 'place-offer', userId: 'ada', side: 'buy', assetId: 'gem', quantity: 1, price: 1 },
  { id: 'unbid', type: 'cancel-offer', offerId: 'bid' },
];
const LATE = { id: 'late', type: 'confirm-order', orderId: 'cancelled' };

async function filledShop(options?, url = postgres.url) {
  const shop = await archivedShop(url, options);
  await furnish(shop);
  await accept(shop, [sale('many', { stock: 100_000, price: 5, payment: 'external' }), ...MANY, ...SPECIAL]);
  return shop;
}

test('every read and every replay answers as before, for a client that has only Redis', async () => {
  const shop = await filledShop();
  await shop.client.send(LATE);
  await shop.client.send(order('ada', line('nowhere'), { id: 'refused' }));
  const ids = [...[...SPECIAL, ...MANY.slice(0, 20)].map(({ id }) => id), 'held', 'late', 'refused', 'unknown'];
  const again = () => shop.client.sendBatch([...SPECIAL, ...MANY, LATE]);
  const [before, replayed] = [await everything(shop, ids), await again()];

  await shop.archive();
  // The held order stays, and so does the rejection that will age out.
  const tables = [
    'orders',
    'rejections',
    'results',
    'offers',
    'journal',
    'users.events',
    'users.orders',
    'sales.orders',
  ];
  expect(await Promise.all(tables.map((table) => inRedis(shop, table)))).toEqual([1, 1, 0, 0, 0, 0, 0, 0]);
  expect(await shop.redis.exists(orders.indexes.byPayment.key(shop.keys))).toBe(0);
  expect(await everything(shop, ids)).toEqual(before);
  expect(await again()).toEqual(replayed);
  expect(await inRedis(shop, 'orders')).toBe(1);

  const other = { ...MANY[0], userId: 'cy' };
  expect(await shop.client.send(other)).toMatchObject({ reason: 'id_conflict' });
  await expect(shop.client.enqueue(other)).rejects.toMatchObject({ code: 'id_conflict' });
  expect(await shop.client.send({ ...other, id: 'new', orderId: 'split' })).toMatchObject({ reason: 'order_exists' });
  expect(await shop.client.send({ ...SPECIAL[3], id: 'new-bid', offerId: 'bid' })).toMatchObject({
    reason: 'offer_exists',
  });
  await expect(shop.client.events({ cursor: '5.123' })).rejects.toMatchObject({ code: 'cursor_diverged' });
  await expect(pruneShop(shop.target, shop.name, { before: new Date(0) })).rejects.toThrow('has an archive');
  expect(await readArchiveStatus((await shop.link.session()).redis, shop.keys)).toMatchObject({
    moved: { orders: before.exported.length - 1, offers: 1, events: before.events.length },
    oldestInRedisAt: null,
    problem: null,
  });
});

test('an archived order is refunded, transferred and fulfilled, and a cancelled sale reaches all of its orders', async () => {
  const shop = await filledShop();
  const { client } = shop;
  await shop.archive();
  const { funds } = await client.user('ada');
  await accept(shop, [
    refund('paid'),
    { type: 'transfer-order', orderId: MANY[0].id, toId: 'cy' },
    { type: 'fulfil-order', orderId: MANY[1].id },
    refund('by-card', { lines: [line('many')] }),
  ]);
  const expectChanged = async () => {
    expect(await client.user('ada')).toMatchObject({ funds: funds + 100 });
    expect((await client.orders({ userId: 'cy' })).items).toMatchObject([{ orderId: MANY[0].id, version: 2 }]);
    expect(await client.send({ id: crypto.randomUUID(), type: 'fulfil-order', orderId: MANY[1].id })).toMatchObject({
      reason: 'already_fulfilled',
    });
    expect((await client.orders({ paymentRef: 'card' })).items).toMatchObject([{ refunded: 5 }, { orderId: 'split' }]);
    expect(await shop.problems()).toEqual([]);
  };
  await expectChanged();
  await shop.archive();
  await expectChanged();

  const tried = await client.dryRun({ id: 'off', type: 'cancel-sale', saleId: 'many' });
  expect(tried).toMatchObject({ complete: true, result: { status: 'accepted' } });
  expect(await client.cancelSale({ id: 'off', saleId: 'many' })).not.toHaveProperty('unrefunded');
  await until(async () => !(await client.sale('many')).busy);
  expect(await client.sale('many')).toMatchObject({ sold: 0, revenue: 0 });
  expect(await allPages((cursor) => client.orders({ saleId: 'many', state: 'confirmed', cursor }))).toEqual([]);
});

test('an order that changes while it is being moved stays, and one whose move was cut short is not lost', async () => {
  const shop = await filledShop();
  const { client, database } = shop;
  const { addMove } = database;
  const whileMovingOrders = (meanwhile) =>
    jest.spyOn(database, 'addMove').mockImplementation(async (after, tag, cellsOf, overwritten) => {
      const moved = await addMove.call(database, after, tag, cellsOf, overwritten);
      if (cellsOf && (await cellsOf()).has('table:orders\tpaid')) await meanwhile();
      return moved;
    });

  whileMovingOrders(() => Promise.reject(new Error('The reply was lost')));
  await expect(shop.archive()).rejects.toThrow('The reply was lost');
  expect(await inRedis(shop, 'orders')).toBeGreaterThan(MANY.length);
  expect(await shop.problems()).toEqual([]);

  whileMovingOrders(() => client.send(refund('paid')));
  await shop.archive();
  expect(await client.order('paid')).toMatchObject({ state: 'refunded' });
});

test('in a busy shop, which notes the changes in place of loading each row, such an order stays too', async () => {
  const shop = await filledShop();
  const { database } = shop;
  const addMove = database.addMove.bind(database);
  jest.spyOn(shop.workers[0].engine, 'isIdle', 'get').mockReturnValue(false);
  jest.spyOn(database, 'addMove').mockImplementation(async (after, tag, cellsOf, overwritten) => {
    const moved = await addMove(after, tag, cellsOf, overwritten);
    if ((await cellsOf()).has('table:orders\tpaid')) await shop.client.send(refund('paid'));
    return moved;
  });
  await shop.archive();
  expect(await shop.client.order('paid')).toMatchObject({ state: 'refunded' });
});

test('a move whose rows were read before an erasure does not reach the archive', async () => {
  const shop = await filledShop();
  await accept(shop, [order('bob', line('many'), { id: 'secret', metadata: { note: 'GONE' } })]);
  const [session, { engine }] = [await shop.link.session(), shop.workers[0]];
  await Mover.attach(shop.name, engine, shop.database);
  const mover = await Mover.open(session, engine, shop.database);
  const text = await shop.redis.hget(orders.key(shop.keys), 'secret');

  await eraseUsers(shop.stores, shop.name, { userIds: ['bob'], rewriteAof: false });
  await expect(mover.moveAll(orders, [[{ key: 'secret', text, entries: [] }]]).next()).rejects.toThrow(Overtaken);
  expect(await shop.text()).not.toContain('GONE');
});

test('the audit and the export see each order once while rows leave and come back', async () => {
  const shop = await archivedShop(postgres.url, { archiveAfterMs: 0 });
  const nextBatch = mixedTraffic(3);
  await shop.client.sendBatch(nextBatch(1_000));
  const movesSoFar = async () => (await readArchiveStatus((await shop.link.session()).redis, shop.keys))?.moves ?? 0;
  await until(movesSoFar);
  await whileBusy(shop, nextBatch, async () => {
    for (let overtaken = 0; overtaken < 2;) {
      const [moves, events] = [await movesSoFar(), await allEvents(shop.client)];
      const ids = (await exported(shop)).map(({ orderId }) => orderId);
      expect(new Set(ids).size).toBe(ids.length);
      expect(ids).toEqual(expect.arrayContaining([...new Set(events.flatMap((event) => event.order?.orderId ?? []))]));
      expect(await shop.problems()).toEqual([]);
      if ((await movesSoFar()) > moves) overtaken++;
    }
  });
});

test('the audit finds what the archive has lost or changed', async () => {
  const shop = await filledShop();
  await shop.archive();
  const rename = (from, to) => postgres.query('update stockade_archive.cells set key = $2 where key = $1', [from, to]);
  for (const [key, problem] of [
    ['table:orders\tpaid', /names "paid", which is missing/],
    ['index:orders.byPayment\tcard\tsplit', /lacks an entry for the order "split"/],
  ]) {
    await rename(key, 'elsewhere');
    expect((await shop.problems()).map(({ message }) => message).join()).toMatch(problem);
    await rename('elsewhere', key);
  }
});

test('a mirror that is new to a pruned shop copies the archived orders too', async () => {
  const shop = await filledShop();
  await pruneShop(shop.target, shop.name, { before: await justNow(shop) });
  await shop.archive();
  follow(shop, postgres.url);
  await caughtUp(shop);
  const kept = await exported(shop);
  expect(kept.length).toBeGreaterThan(MANY.length);
  expect(await mirroredOrders(postgres, shop)).toHaveProperty('size', kept.length);
});

test('a mirror that copies the orders again does not take an old version of one that is just leaving', async () => {
  const shop = await filledShop();
  const { database, redis, keys } = shop;
  await shop.archive();
  await accept(shop, [refund('paid')]);
  follow(shop, postgres.url);
  await caughtUp(shop);

  const read = database.read.bind(database);
  let leaving;
  jest.spyOn(database, 'read').mockImplementation(async (query) => {
    if (query.ranges[0]?.[0] === 'table:orders\t') await (leaving ??= shop.archive());
    return read(query);
  });
  const stored = () => readFollower(redis, keys, MIRROR);
  await changeFollower(redis, keys, MIRROR, (await stored()).settings, { ...afresh(), progress: REWIND });
  await until(async () => leaving && (await stored()).progress !== REWIND);
  expect((await mirroredOrders(postgres, shop)).get('paid')).toMatchObject({ state: 'refunded' });
});

test('a webhook is replayed from a time in the archive, and its lag counts from there', async () => {
  const shop = await archivedShop(postgres.url);
  await accept(shop, [sale('many', { stock: 10 })]);
  const [{ cursor }, since] = [await shop.client.events({ cursor: 'now' }), await justNow(shop)];
  await accept(shop, [MANY[0]]);
  await shop.archive();
  await addWebhook(shop, 'shipping', 'http://127.0.0.1:1');
  expect(await reportOf(shop, 'webhooks', 'replay', 'shipping', '--since', since.toISOString())).toMatchObject({
    cursor,
  });

  const { at } = (await shop.client.events({ cursor })).items[0];
  const [{ redis }, leastMs] = [await shop.link.session(), Date.now() - Date.parse(at)];
  await until(async () => (await listFollowers(redis, shop.keys))[0].lagMs >= leastMs);
});

test('an import that is run again knows its users by their archived results', async () => {
  const shop = await archivedShop(postgres.url);
  const reader = await own(new Reader(shop.target, shop.name));
  async function run() {
    const report = new ImportReport();
    await createUsers({ client: shop.client, reader, report }, [{ userId: 'ada', name: 'Ada', funds: 5, at: 1 }]);
    return report;
  }
  await run();
  await accept(shop, [{ type: 'deposit', userId: 'ada', amount: 1 }]);
  await shop.archive();
  expect(await run()).toMatchObject({ alreadyThere: 1, problems: [] });
});

test('a dry run counts the orders that leave while it runs', async () => {
  const shop = await archivedShop(postgres.url);
  await accept(shop, [sale('many', { stock: 2_000 })]);
  for (const part of 'ab')
    await accept(
      shop,
      times(550, (i) => order('ada', line('many'), { id: part + i })),
    );
  const cancel = { id: 'off', type: 'cancel-sale', saleId: 'many' };
  const { effects } = await shop.client.dryRun(cancel);
  let leaving;
  const mayGoOn = () => (leaving ??= shop.archive().then(() => true));
  const reader = await own(new Reader(shop.stores, shop.name));
  const tried = await reader.read((redis, keys) => dryRun(redis, keys, {}, cancel, { mayGoOn }));
  expect([tried.complete, tried.effects, await leaving]).toEqual([true, effects, true]);
});

test('awkward ids and text, and orders of a thousand codes, come back as they left', async () => {
  const shop = await archivedShop(postgres.url);
  const { client } = shop;
  const ids = ['NULL', '{"a",\\}', "'; --", '%_ ', '__proto__', '\uffff', '😀'.repeat(128)];
  const metadata = { 'a\0b': '\0\\u0000\ud800\t\n\x7f' };
  await accept(shop, [sale('many', { stock: 100, price: 1, payment: 'external' }), sale('keys', { kind: 'codes' })]);
  await accept(
    shop,
    ids.map((id) => order(id, line('many'), { id, metadata, payment: { ref: id, amount: 1 } })),
  );
  for (const id of 'abcdefghij') {
    const codes = times(1_000, (i) => `${id}${i}`.padEnd(120, '"'));
    await accept(shop, [{ type: 'add-codes', saleId: 'keys', codes }, order('ada', line('keys', 1_000), { id })]);
  }
  const queries = [{ saleId: 'keys' }, ...ids.flatMap((id) => [{ userId: id }, { paymentRef: id }])];
  const read = () =>
    Promise.all([allEvents(client), ...queries.map((it) => allPages((cursor) => client.orders({ ...it, cursor })))]);
  const before = await read();
  await shop.archive();
  expect(await inRedis(shop, 'orders')).toBe(0);
  expect(JSON.stringify(await read())).toBe(JSON.stringify(before));
  await accept(
    shop,
    [...ids, ...'abcdefghij'].map((id, i) => refund(id, { id: `back-${i}`, restock: false })),
  );
});

test('a random workload gets the results and events of the model, though all that settles leaves between batches', async () => {
  const shop = await archivedShop(postgres.url, { strategies: ['watch'] });
  const [workload, lockstep] = [new Workload(seeded(11), { ...EVEN, shortHolds: 0 }), new Lockstep(shop)];
  for (let round = 0; round < 16; round++) {
    const commands = round === 0 ? workload.opening() : times(150, () => workload.nextOrRepeat());
    const results = await lockstep.send(commands);
    commands.forEach((it, i) => workload.learn(it, results[i]));
    await shop.archive();
  }
  expect(await allEvents(shop.client)).toEqual(lockstep.events);
  expect(await inRedis(shop, 'results')).toBe(0);
});

const marksIn = (text) => [...new Set(text.match(/(GONE|KEPT)-\w+/g))].sort();
const eraseAda = (shop) => eraseUsers(shop.stores, shop.name, { userIds: ['ada'], rewriteAof: false });

test('an erasure reaches every version of what is archived, and nothing of anyone else', async () => {
  const shop = await filledShop();
  const noted = (text) => ({ metadata: { [text.slice(5)]: text } });
  await accept(shop, [
    order('ada', line('many', 2), { id: 'hers', ...noted('GONE-placed') }),
    order('bob', line('many', 2), { id: 'his', ...noted('KEPT-placed') }),
    { type: 'deposit', userId: 'ada', amount: 1, ...noted('GONE-deposit') },
    { type: 'update-user', userId: 'ada', name: 'GONE-name' },
  ]);
  await shop.archive();
  await accept(shop, [
    refund('hers', { lines: [line('many')], ...noted('GONE-refund') }),
    {
      type: 'transaction',
      ...noted('GONE-deal'),
      commands: [
        { type: 'update-order', orderId: 'his', ...noted('GONE-step') },
        { type: 'deposit', userId: 'ada', amount: 1 },
      ],
    },
  ]);
  await shop.archive();
  expect(marksIn(await shop.text())).toHaveLength(7);
  await expect(eraseUsers(shop.target, shop.name, { userIds: ['ada'] })).rejects.toThrow('needs STOCKADE_ARCHIVE_URL');

  expect(await eraseAda(shop)).toMatchObject({ archive: 'erased', orders: 2 });
  for (const isMovedAgain of [false, true]) {
    if (isMovedAgain) await shop.archive();
    expect(marksIn(await shop.text())).toEqual(['KEPT-placed']);
    expect(marksIn(JSON.stringify([await allEvents(shop.client), await exported(shop)]))).toEqual(['KEPT-placed']);
    expect(await shop.problems()).toEqual([]);
  }
});

test('an erasure that is stopped before it reaches the archive does so when it is run again', async () => {
  const shop = await filledShop();
  await accept(shop, [
    order('ada', line('many'), { id: 'hers', metadata: { note: 'GONE-placed' } }),
    order('bob', line('many'), { id: 'his', metadata: { note: 'KEPT-placed' } }),
  ]);
  await shop.archive();
  jest.spyOn(shop.database, 'addMove').mockRejectedValueOnce(new Error('Killed'));
  await expect(eraseAda(shop)).rejects.toThrow('Killed');
  await shop.archive();
  expect(await eraseAda(shop)).toMatchObject({ archive: 'erased' });
  expect(marksIn(await shop.text())).toEqual(['KEPT-placed']);
});

describe("a plug-in's settled rows", () => {
  function club(version = 1, descending = false) {
    const members = table('members', {
      row: z.object({ userId: z.string(), nickname: z.string(), rank: z.int(), leftAt: z.int().optional() }),
      readable: true,
      indexes: { byRank: { order: 'rank', descending }, byName: { group: 'nickname' } },
      personal: ['nickname'],
      settledAt: 'leftAt',
    });
    const fields = { key: z.string().optional(), row: z.any().optional() };
    const rules = {
      put: (tx, { key, row }) => members(tx).set(key, row),
      drop: (tx, { key }) => members(tx).delete(key),
      get: (tx, { key }) => ({ ...members(tx).get(key) }),
      top: (tx) => ({
        keys: members(tx)
          .find('byRank', { limit: 3 })
          .map(({ key }) => key),
      }),
    };
    const commands = Object.entries(rules).map(([name, decide]) => command(name, { scope: 'order', fields, decide }));
    return definePlugin({ name: 'club', version, tables: [members], commands });
  }
  const put = (key, rank, more = { leftAt: 1 }) => ({
    type: 'club.put',
    key,
    row: { userId: key, nickname: 'n', rank, ...more },
  });

  async function expectRanks(shop, keys) {
    const rows = await allPages((cursor) => shop.client.rows('club.members', { index: 'byRank', cursor, limit: 3 }));
    expect(rows.map(({ key }) => key)).toEqual(keys);
    expect(await shop.send('club.top')).toMatchObject({ keys: keys.slice(0, 3) });
    expect((await listPlugins(shop.target, shop.name))[0].tables).toMatchObject([{ rows: keys.length }]);
    expect(await shop.problems()).toEqual([]);
  }

  test('they move, and are found, changed, deleted, rewritten and purged as if they had not', async () => {
    const shop = await archivedShop(postgres.url, { plugins: [club()] });
    await accept(shop, [...[...'abcdefg'].map((key, rank) => put(key, rank)), put('stays', 2, {})]);
    await shop.archive();
    expect(await inRedis(shop, 'plugin-rows')).toBe(1);
    await expectRanks(shop, ['a', 'b', 'c', 'stays', 'd', 'e', 'f', 'g']);

    await accept(shop, [put('a', 9), put('g', -1, {}), ...[...'bc'].map((key) => ({ type: 'club.drop', key }))]);
    for (const isMovedAgain of [false, true]) {
      if (isMovedAgain) await shop.archive();
      await expectRanks(shop, ['g', 'stays', 'd', 'e', 'f', 'a']);
      expect(await shop.client.row('club.members', 'b')).toBeNull();
      expect(await shop.send('club.get', { key: 'a' })).toMatchObject({ rank: 9 });
    }
    expect(await inRedis(shop, 'plugin-rows')).toBe(2);

    await shop.workers[0].close();
    const later = await archivedShop(postgres.url, { name: shop.name, plugins: [club(2, true)] });
    await later.send('club.top');
    await later.archive();
    await expectRanks(later, ['a', 'f', 'e', 'd', 'stays', 'g']);
    expect(await removePlugin(later.target, shop.name, 'club', true)).toMatchObject({ deleted: { rows: 6 } });
  });

  test('a version that brings their table back is installed and rewrites them, though the archive is slow', async () => {
    let shop = await archivedShop(postgres.url, { plugins: [club()] });
    await accept(shop, [put('a', 1), put('b', 2)]);
    await shop.archive();
    for (const plugin of [definePlugin({ name: 'club', version: 2 }), club(3, true)]) {
      await shop.workers[0].close();
      shop = await archivedShop(postgres.url, { name: shop.name, plugins: [plugin], strategies: [] });
      const read = shop.database.read.bind(shop.database);
      jest.spyOn(shop.database, 'read').mockImplementation((query) => sleep(30).then(() => read(query)));
      await shop.addWorker().catchUp();
    }
    await expectRanks(shop, ['b', 'a']);
  });

  test('an erasure reaches their earlier versions and index entries, also of a row that was deleted', async () => {
    const shop = await archivedShop(postgres.url, { plugins: [club()] });
    const named = (key, nickname, userId = key) => put(key, 1, { leftAt: 1, nickname, userId });
    for (const commands of [
      [named('ada', 'GONE-first'), named('twin', 'GONE-twin', 'ada'), named('bob', 'KEPT-placed')],
      [named('ada', 'GONE-second'), { type: 'club.drop', key: 'twin' }, { type: 'club.get', key: 'ada' }],
    ]) {
      await accept(shop, commands);
      await shop.archive();
    }
    await eraseAda(shop);
    expect(marksIn(await shop.text())).toEqual(['KEPT-placed']);
    expect(await shop.problems()).toEqual([]);
    await shop.archive();
    expect((await shop.client.rows('club.members', { index: 'byName', group: '' })).items).toMatchObject([
      { key: 'ada' },
    ]);
  });
});
