import { Logger } from '@nestjs/common';
import { Archiver } from '../../src/archive/archiver.js';
import { ArchiveDatabase } from '../../src/archive/database.js';
import { startEmbedded } from '../../src/cli/embedded.js';
import { keysOf } from '../../src/contract/names.js';
import { Engine } from '../../src/engine/engine.js';
import { startTestService } from '../../src/local/test-service.js';
import { Link } from '../../src/redis/link.js';
import { journal } from '../../src/store/journal.js';
import { orders } from '../../src/tables/orders.js';
import { afterwards, clientOf, own, redisOf, sharedShop } from '../faults/rig.js';
import { decide } from '../support/bare-shop.js';
import { line, order, sale } from '../support/commerce.js';
import { until } from '../support/shop.js';
import { accept, justNow } from '../upkeep/fixtures.js';
import { readEverything } from '../upgrade/answers.js';
import { converterOf, fixture, oldShop } from '../upgrade/old-shop.js';
import { archivedShop, postgresForFile } from './support.js';

const postgres = postgresForFile();

const HISTORY = [sale('gpu', { stock: 5 }), order('ada', line('gpu'), { id: 'old' })];
const REFUND = { id: 'refund', type: 'refund-order', orderId: 'old', restock: true };
const ordersIn = (redis, shop) => redis.hlen(orders.key(keysOf(shop)));

async function expectServedFromArchive(client, redis) {
  await until(async () => (await ordersIn(redis, client.shop)) === 0);
  expect(await client.order('old')).toMatchObject({ state: 'confirmed' });
  expect(await client.send(HISTORY[1])).toMatchObject({ status: 'accepted', replayed: true });
  expect(await client.send(REFUND)).toMatchObject({ status: 'accepted' });
}

test('an embedded worker archives, answers for the archive, and lets go of PostgreSQL when it stops', async () => {
  const env = sharedShop();
  const url = `${postgres.url}?application_name=embedded`;
  const settings = { ...env, STOCKADE_ARCHIVE_URL: url, STOCKADE_ARCHIVE_AFTER_MS: 100, STOCKADE_LOG_LEVEL: 'error' };
  Logger.overrideLogger(false);
  const worker = await own(startEmbedded({ settings }));
  const client = clientOf(env);
  await accept({ client }, HISTORY);
  await expectServedFromArchive(client, redisOf(env));

  const connections = () => postgres.query("select from pg_stat_activity where application_name = 'embedded'");
  expect(await connections()).not.toEqual([]);
  await worker.close();
  await until(async () => (await connections()).length === 0);
});

test('the test service archives by its own clock, and forgets the archive at a reset', async () => {
  const settings = { STOCKADE_ARCHIVE_URL: postgres.url };
  const { client, redisUrl, advanceTime, reset } = await own(startTestService({ settings }));
  const redis = redisOf({ REDIS_URL: redisUrl });
  for (let round = 0; round < 2; round++) {
    expect(await client.order('old')).toBeNull();
    await accept({ client }, HISTORY);
    await advanceTime(2 * 86_400_000);
    await expectServedFromArchive(client, redis);
    await reset();
  }
});

test('a converted shop gives the same answers from its archive', async () => {
  const stored = fixture('format-2.json.gz');
  const old = await oldShop(stored);
  await converterOf(old).run();
  const before = await ordersIn(old.redis, old.name);
  const read = () => readEverything(old.client, stored.commands.slice(-50));
  const answers = await read();
  // A worker would expire its holds and decide its jobs.
  const shop = await archivedShop(postgres.url, { name: old.name, strategies: [] });
  const [archiver, session] = [new Archiver(old.engines[0], shop.database, 0), await shop.link.session()];
  while ((await archiver.step(session)) || (await shop.redis.exists(journal.key(shop.keys))));
  expect(await ordersIn(old.redis, old.name)).toBeLessThan(before / 2);
  expect(await read()).toEqual(answers);
});

test('an order that another engine changes while it is being moved stays', async () => {
  const shop = await archivedShop(postgres.url);
  await accept(shop, HISTORY);
  const other = await own(new Engine(new Link(shop.stores, shop.name), 'script'));
  const addMove = shop.database.addMove.bind(shop.database);
  jest.spyOn(shop.database, 'addMove').mockImplementation(async (after, tag, cellsOf, overwritten) => {
    const moved = await addMove(after, tag, cellsOf, overwritten);
    if ((await cellsOf?.())?.has('table:orders\told')) await decide(other, [REFUND]);
    return moved;
  });
  await shop.archive();
  expect(await shop.client.order('old')).toMatchObject({ state: 'refunded' });
});

test('no row leaves for a PostgreSQL whose fsync was turned off after the start', async () => {
  const shop = await archivedShop(postgres.url);
  await accept(shop, HISTORY);
  await shop.archive();
  await shop.client.send(REFUND);
  async function setFsync(fsync) {
    await postgres.query(`alter system set fsync = ${fsync}`);
    await postgres.query('select pg_reload_conf()');
    await until(async () => (await postgres.query('show fsync'))[0].fsync === fsync);
  }
  await setFsync('off');
  afterwards(() => setFsync('on'));

  const strict = await own(new ArchiveDatabase(postgres.url, true));
  await expect(strict.checkServer()).rejects.toThrow('has fsync off');
  const [archiver, session] = [new Archiver(shop.workers[0].engine, strict, 0), await shop.link.session()];
  await justNow(shop);
  await expect(archiver.step(session)).rejects.toThrow('has fsync off');
  expect(await ordersIn(shop.redis, shop.name)).toBe(1);
});
