import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { ArchiveDatabase } from '../../src/archive/database.js';
import { loadArchives } from '../../src/archive/file.js';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { compactArchive } from '../../src/operations/archive.js';
import { auditShop } from '../../src/operations/audit/index.js';
import { backUp } from '../../src/operations/backup/backup.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { readInfo } from '../../src/redis/info.js';
import { checkArchive } from '../../src/server/archive/check.js';
import { removeShop } from '../../src/server/shops/removal.js';
import { RejectionSweeper } from '../../src/server/worker/rejections.js';
import { cursorBefore } from '../../src/store/read-journal.js';
import { afterwards, clientOf, own, redisOf, sharedShop, spawn, STRATEGIES } from '../faults/rig.js';
import { runCommand } from '../support/command.js';
import { allEvents, line, order, sale, times } from '../support/commerce.js';
import { spawnService } from '../support/service.js';
import { until } from '../support/shop.js';
import { accept, justNow, restorer } from '../upkeep/fixtures.js';
import { archivedShop, openArchived, postgresForFile } from './support.js';

const postgres = postgresForFile();

const buy = (id, more?) => order(id, line('gpu'), { id, ...more });
const refund = (orderId) => ({ id: `refund-${orderId}`, type: 'refund-order', orderId, restock: true });
const OLD = times(20, (i) => buy(`old-${i}`));

async function withHistory(opening) {
  const shop = await opening;
  await accept(shop, [sale('gpu', { stock: 1_000_000 }), ...OLD]);
  await shop.archive();
  return shop;
}

let databases = 0;
/** An empty database, or a copy of one as it is now. */
async function newDatabase(template = 'template0') {
  const name = `db${databases++}`;
  await postgres.query('select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1', [template]);
  await postgres.query(`create database ${name} template ${template}`);
  return { name, url: postgres.urlOf(name) };
}

async function stockade(env, ...args) {
  const { code, stdout, stderr } = await runCommand(args, { env });
  return { code, output: stdout + stderr };
}

/** Each holds PostgreSQL up, and gives what lets it go on. */
const outages = {
  async down() {
    await postgres.crash();
    return () => postgres.start();
  },
  async slow() {
    const client = new pg.Client(postgres.url);
    await client.connect();
    await client.query('begin; lock table stockade_archive.cells');
    return () => client.end();
  },
};

test.each(Object.keys(outages))('while PostgreSQL is %s, only what needs an archived row waits', async (outage) => {
  const shop = await withHistory(archivedShop(postgres.url));
  const { client, queue } = shop;
  await accept(shop, [sale('off', { stock: 1 }), order('ada', line('off'), { id: 'swept' })]);
  await shop.archive();
  const { cursor } = await client.events({ cursor: 'now' });
  // This worker still has the rows in its cache.
  await shop.workers.shift().close();
  shop.addWorker();
  const ends = [await outages[outage]()];
  const goOn = () => ends.pop()?.();
  afterwards(goOn);

  // Each shares its job with calls that need no archive.
  let answered = 0;
  const waiting = [client.send(refund('old-0')), client.send(OLD[1]), client.cancelSale({ id: 'off', saleId: 'off' })];
  const fresh = times(30, (i) => client.send(buy(`new-${i}`)));
  waiting.push(client.send(refund('old-2')));
  const batch = client.sendBatch([buy('before'), refund('old-3'), buy('after')]);
  for (const call of [...waiting, batch]) void call.then(() => answered++);
  const reused = client.enqueue(buy('old-5', { userId: 'another' })).catch(({ code }) => code);
  await Promise.all([client.enqueue(refund('old-4')), client.enqueue(buy('queued'))]);
  await queue.addBulk([refund('old-6'), buy('plain')].map(({ type, ...data }) => ({ name: type, data })));

  expect((await Promise.all(fresh)).map(({ status }) => status)).toEqual(times(30, () => 'accepted'));
  await client.send(buy('lapsing', { holdMs: 1 }));
  for (const id of ['queued', 'plain', 'before']) await until(() => client.order(id));
  await until(async () => (await client.order('lapsing')).state === 'expired');
  expect(await client.send(refund('new-0'))).toMatchObject({ status: 'accepted' });
  expect((await client.events({ cursor, limit: 20 })).items).toHaveLength(20);
  await expect(client.order('old-0')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('archive'),
  });
  expect(await reused).toBe('unavailable');
  expect([answered, await client.order('after')]).toEqual([0, null]);

  await goOn();
  expect(await Promise.all(waiting)).toMatchObject(
    [{}, { replayed: true }, {}, {}].map((it) => ({ status: 'accepted', ...it })),
  );
  expect(await batch).toMatchObject(times(3, () => ({ status: 'accepted' })));
  for (const id of ['old-4', 'old-6', 'swept']) await until(async () => (await client.order(id)).state === 'refunded');
  const confirmed = (await allEvents(client)).filter(
    (it) => it.type === 'order.confirmed' && it.commandId.startsWith('old'),
  );
  expect(confirmed).toHaveLength(OLD.length);
});

/** A shop with a history, whose archive then fails every read until the test ends. */
async function withoutArchive() {
  const shop = await withHistory(archivedShop(postgres.url));
  await shop.client.send({ id: 'about', type: 'cancel-order', orderId: 'old-0' });
  await shop.client.send(order('ada', line('nowhere'), { id: 'passing' }));
  const away = jest.spyOn(shop.database, 'read').mockRejectedValue(new Error('Away'));
  afterwards(() => away.mockRestore());
  return { ...shop, redis: (await shop.link.session()).redis };
}

test('rejections age out without the archive, but for those about its orders', async () => {
  const shop = await withoutArchive();
  await until(async () => (await shop.queue.getJobCountByTypes('wait', 'active')) === 0);
  await justNow(shop);
  const sweeper = new RejectionSweeper(shop.name, shop.workers[0].engine, 0);
  while (await sweeper.step(shop.redis));
  expect(await shop.redis.hkeys(`${shop.keys.prefix}table:rejections`)).toEqual(['about']);
});

test('a handler that is registered late finds its start without the archive', async () => {
  const shop = await withoutArchive();
  const [{ cursor }, askedAt] = [await shop.client.events({ cursor: 'now' }), await justNow(shop)];
  await accept(shop, [buy('missed')]);
  expect(await cursorBefore(shop.redis, shop.keys, askedAt.getTime())).toBe(cursor);
});

test('an earlier Redis fits a later archive, and the later Redis still does after that', async () => {
  const shop = await withHistory(archivedShop(postgres.url));
  const { client } = shop;
  const reopen = async (previous, restore) => {
    await previous.workers[0].close();
    await restore();
    return archivedShop(postgres.url, { name: shop.name });
  };
  const earlier = await restorer(shop);
  await accept(shop, [
    refund('old-0'),
    buy('lost', { metadata: { note: 'GONE' } }),
    ...times(30, (i) => buy(`lost-${i}`)),
  ]);
  await shop.archive();
  const [later, laterEvents] = [await restorer(shop), await allEvents(client)];

  const restored = await reopen(shop, earlier);
  expect([(await client.order('old-0')).state, await client.order('lost')]).toEqual(['confirmed', null]);
  await accept(restored, [refund('old-1'), buy('lost-0', { userId: 'another' })]);
  await restored.archive();
  expect(await client.order('old-0')).toMatchObject({ state: 'confirmed' });
  expect(await client.order('lost-0')).toMatchObject({ userId: 'another' });
  expect(await restored.problems()).toEqual([]);

  const forked = await restorer(shop);
  const back = await reopen(restored, later);
  expect(await allEvents(client)).toEqual(laterEvents);
  expect(await client.order('old-1')).toMatchObject({ state: 'confirmed' });
  expect(await back.problems()).toEqual([]);

  // An erasure cannot see into what was taken back.
  const last = await reopen(back, forked);
  const erase = () => eraseUsers(last.stores, shop.name, { userIds: ['lost'], rewriteAof: false });
  expect(await erase()).toMatchObject({ archive: 'kept' });
  expect(await compactArchive(last.stores, shop.name)).toBeGreaterThan(30);
  expect(await erase()).toMatchObject({ archive: 'erased' });
  expect(await shop.text()).not.toContain('GONE');
  const compacted = await restorer(shop);
  await last.workers[0].close();
  await earlier();
  await expect(client.order('old-0')).rejects.toThrow('was compacted');
  await compacted();
});

test('a missing, foreign or older archive is refused with the cause, and never taken for an empty one', async () => {
  const first = await newDatabase();
  const shop = await withHistory(archivedShop(first.url));
  const older = await newDatabase(first.name);
  await accept(shop, [buy('later')]);
  await shop.archive();
  await withHistory(archivedShop(postgres.url));

  const session = await shop.link.session();
  for (const [url, why] of [
    [undefined, /missing.*set STOCKADE_ARCHIVE_URL/],
    [(await newDatabase()).url, /missing: the database is empty/],
    [postgres.url, /foreign/],
    [older.url, /older than the shop: it ends with move \d+, and Redis has made/],
  ]) {
    const archive = url && (await own(new ArchiveDatabase(url)));
    await expect(checkArchive(session, { role: 'worker', redis: { archive } })).rejects.toThrow(why);
    if (archive) await expect(auditShop({ ...shop.target, archive }, shop.name)).rejects.toThrow(why);
  }
  await checkArchive(session, { role: 'api', redis: {} });
  const env = { REDIS_URL: shop.target.url, STOCKADE_SHOPS: shop.name };
  await expect(spawnService({ ...env, STOCKADE_ARCHIVE_URL: older.url })).rejects.toThrow(
    /exited with 2.*older than the shop/s,
  );
});

test('a backup has both stores, and is restored onto an empty PostgreSQL', async () => {
  const server = await own(startThrowawayRedis({ 'repl-diskless-sync-delay': 0 }));
  const shop = await withHistory(archivedShop(postgres.url, { url: server.url, name: 'main' }));
  const folder = await mkdtemp(join(tmpdir(), 'stockade-archive-'));
  afterwards(() => rm(folder, { recursive: true }));
  const file = join(folder, 'shop.rdb');
  await expect(backUp(shop.target, 'main', file)).rejects.toThrow('needs STOCKADE_ARCHIVE_URL');
  const rules = 'on >secret +sync +replconf +scan +info +select +hget ~stockade:*:table:archive';
  await shop.redis.acl('SETUSER', 'backup', ...rules.split(' '));
  const url = Object.assign(new URL(server.url), { username: 'backup', password: 'secret' }).href;
  const { archive } = await backUp({ ...shop.stores, url }, 'main', file);
  expect(await loadArchives(shop.database, archive.file)).toEqual([]);

  const empty = await newDatabase();
  const database = await own(new ArchiveDatabase(empty.url));
  const saved = await readFile(archive.file);
  for (const damaged of [saved.subarray(0, -5), await readFile(file), '']) {
    await writeFile(join(folder, 'bad'), damaged);
    await expect(loadArchives(database, join(folder, 'bad'))).rejects.toThrow(
      'is not an archive that Stockade saved whole',
    );
  }
  expect(await postgres.query('select from stockade_archive.shops', [], empty.name)).toEqual([]);

  const env = { STOCKADE_DATA_DIR: join(folder, 'data') };
  expect(await stockade(env, 'restore', file)).toEqual({
    code: 2,
    output: expect.stringContaining('needs STOCKADE_ARCHIVE_URL'),
  });
  expect(await stockade({ ...env, STOCKADE_ARCHIVE_URL: empty.url }, 'restore', file)).toEqual({
    code: 0,
    output: expect.stringContaining('with 20 orders, and passed the audit'),
  });
});

test('rows leave sooner as Redis nears maxmemory', async () => {
  const server = await own(startThrowawayRedis());
  const shop = await archivedShop(postgres.url, { url: server.url, archiveAfterMs: 86_400_000 });
  const ordersInRedis = () => shop.redis.hlen(`${shop.keys.prefix}table:orders`);
  await accept(shop, [sale('gpu', { stock: 100 }), ...OLD]);
  expect(await ordersInRedis()).toBe(OLD.length);
  await shop.redis.set('ballast', Buffer.alloc(2 ** 24));
  await until(async () => {
    const info = await readInfo(shop.redis, 'memory');
    await shop.redis.config('SET', 'maxmemory', Math.round((info.used_memory - info.mem_not_counted_for_evict) / 0.85));
    return (await ordersInRedis()) === 0;
  });
});

test.each(STRATEGIES)('rows leave a Redis that is past maxmemory, with the strategy %s', async (strategy) => {
  const server = await own(startThrowawayRedis());
  const shop = await archivedShop(postgres.url, { url: server.url, strategies: [strategy] });
  await accept(shop, [sale('gpu', { stock: 100 }), buy('first')]);
  await shop.archive();
  // The client subscribes to the service's answers, which a full Redis 8 would not let it do.
  expect(await shop.client.order('first')).toMatchObject({ state: 'confirmed' });
  await accept(shop, OLD);
  await shop.redis.config('SET', 'maxmemory', 1);
  await shop.archive();
  expect(await shop.redis.hlen(`${shop.keys.prefix}table:orders`)).toBe(0);
  expect(await shop.client.order('old-0')).toMatchObject({ state: 'confirmed' });
  await shop.redis.config('SET', 'maxmemory', 0);
});

test('a service does not start as a Redis user that could not answer clients', async () => {
  const { url } = await own(startThrowawayRedis());
  await redisOf({ REDIS_URL: url }).acl('SETUSER', 'default', '-publish');
  await expect(spawnService({ REDIS_URL: url, STOCKADE_ARCHIVE_URL: postgres.url })).rejects.toThrow('allow PUBLISH');
});

test('removing a shop deletes its archive, and no other', async () => {
  const [shop, other] = [
    await withHistory(own(openArchived(postgres.url))),
    await withHistory(archivedShop(postgres.url)),
  ];
  await shop.workers[0].close();
  const remove = (redis) => removeShop(redis, shop.name, { redis });
  await expect(remove(shop.target)).rejects.toThrow('set STOCKADE_ARCHIVE_URL');
  expect(await remove(shop.stores)).toBe(true);
  expect(await shop.text()).toBe('[]');
  expect(await other.client.order('old-0')).toMatchObject({ state: 'confirmed' });
});

test('the service archives by itself, and answers for it over HTTP, to a client and on the command line', async () => {
  const env = sharedShop();
  const service = await spawn({ ...env, STOCKADE_ARCHIVE_URL: postgres.url, STOCKADE_ARCHIVE_AFTER_MS: '100' });
  const client = clientOf(env);
  await accept({ client }, [sale('gpu', { stock: 100 }), ...OLD]);
  const shop = ['--shop', env.STOCKADE_SHOPS];
  const events =
    'select from stockade_archive.cells join stockade_archive.shops on id = shop where name = $1 and key like $2';
  await until(async () => (await postgres.query(events, [env.STOCKADE_SHOPS, 'table:results%'])).length > 0);
  await until(async () => /20 orders/.test((await stockade(env, 'archive', 'status', ...shop)).output));

  expect(await (await service.request(`/v1/shops/${env.STOCKADE_SHOPS}/orders/old-0`)).json()).toMatchObject({
    state: 'confirmed',
  });
  expect(await client.send(refund('old-0'))).toMatchObject({ status: 'accepted' });
  expect(await (await service.request('/metrics')).text()).toMatch(/^stockade_archive_lag_seconds\{/m);
  expect(await service.stop()).toBe(0);
  await expect(client.order('old-1')).rejects.toThrow('no running service has STOCKADE_ARCHIVE_URL');
});
