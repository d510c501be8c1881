import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../src/client/index.js';
import { backUp } from '../../src/operations/backup/backup.js';
import { restore } from '../../src/operations/backup/restore.js';
import { keepPrivateRedis, placePrivateRedis } from '../../src/cli/private-redis.js';
import { addShop } from '../../src/server/shops/listing.js';
import { DataFolder } from '../../src/settings/data-folder.js';
import { askRedis, run, serveIn, temporaryFolder } from '../e2e/support.js';
import { own } from '../support/clean-up.js';
import { keysOf } from '../support/keys.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { fixture, putBack } from '../upgrade/old-shop.js';
import { clientOf, privateUrl, redisDir, refused, seed, seededServer, stockade } from './support.js';

const keys = keysOf('main');
const dataFolder = (folder) => new DataFolder(join(folder, '.stockade'));
const restoreIn = async (folder, file, options = {}) =>
  restore(file, await placePrivateRedis(dataFolder(folder)), options);

const killAtRename = (count) => ({
  NODE_OPTIONS: `--import ${new URL('kill-at-rename.js', import.meta.url)}`,
  AT_RENAME: String(count),
});

async function snapshotOf(server) {
  return (await backUp({ url: `redis://${server.address}` }, 'main', join(temporaryFolder(), 'a.rdb'))).file;
}

/** Ada's funds, as the next service in this folder would find them. */
async function fundsIn(folder) {
  const redis = await keepPrivateRedis(dataFolder(folder), () => undefined);
  return askRedis(privateUrl(folder), 'HGET', `${keys.user}ada`, 'funds')
    .then(Number)
    .finally(() => redis.leave());
}

test('a backup of a busy private Redis is restored, audited and served, and what it replaced is kept', async () => {
  const folder = temporaryFolder();
  const service = await serveIn(folder);
  await addShop({ url: privateUrl(folder) }, 'tickets');
  const shop = await clientOf(folder);
  await shop.createUser({ id: 'ada', userId: 'ada', funds: 1 });
  let [funds, backup] = [1, undefined];
  const deposit = () => shop.deposit({ id: `d${funds++}`, userId: 'ada', amount: 1 });
  void stockade(folder, ['backup', 'a.rdb']).then((ended) => (backup = ended));
  await until(() => deposit().then(() => backup));
  await deposit();
  expect(backup).toMatchObject({ code: 0, stdout: expect.stringContaining('2 shops (main, tickets)') });
  expect(statSync(join(folder, 'a.rdb')).mode & 0o777).toBe(0o600);

  expect(await stockade(folder, ['restore', 'a.rdb'])).toMatchObject(refused('is in use', 'Stop every service'));
  await shop.close();
  await service.stop();
  const { code, stdout } = await stockade(folder, ['restore', 'a.rdb'], { REDIS_URL: privateUrl(folder) });
  expect(code).toBe(0);
  expect(stdout).toMatch(/cursor_diverged[^]*"main" is at event \d+.*passed the audit[^]*"tickets".*passed the audit/);

  const again = await serveIn(folder);
  const restored = await clientOf(folder);
  expect((await restored.user('ada')).funds).toBeLessThan(funds);
  // The snapshot may hold a deposit that is still queued, so only the sum after sending all again is certain.
  const deposits = Array.from({ length: funds - 1 }, (_, i) => ({ id: `d${i + 1}`, userId: 'ada', amount: 1 }));
  const results = await Promise.all(deposits.map((command) => restored.deposit(command)));
  expect(results.at(-1)).toMatchObject({ status: 'accepted' });
  expect(results.at(-1).replayed).toBeUndefined();
  expect(await restored.user('ada')).toMatchObject({ funds });
  const tickets = await connect({ url: privateUrl(folder), shop: 'tickets' });
  const served = await tickets.createUser({ id: 'bob', userId: 'bob' }).finally(() => tickets.close());
  expect(served).toMatchObject({ status: 'accepted' });
  await again.stop();

  const { shops } = await restoreIn(folder, /is kept in (\S+)\. /.exec(stdout)[1]);
  expect(shops).toMatchObject(['main', 'tickets'].map((shop) => ({ shop, ok: true, hold: expect.any(Object) })));
  expect(await fundsIn(folder)).toBe(funds);
});

test('a file that is damaged, cut short, too new or without a shop changes nothing', async () => {
  const { server } = await seededServer(7);
  const [folder, file] = [temporaryFolder(), await snapshotOf(server)];
  await restoreIn(folder, file);
  const good = readFileSync(file);
  const changed = (at, text) =>
    Buffer.concat([good.subarray(0, at), Buffer.from(text), good.subarray(at + text.length)]);
  await server.call('SET', keys.format, 999);
  const newerFormat = readFileSync(await snapshotOf(server));
  await server.call('FLUSHALL');
  await until(() => server.call('SAVE').catch(() => false));

  for (const [content, cause] of [
    ['', 'not a Redis snapshot'],
    ['userId,funds\nada,5\n', 'not a Redis snapshot'],
    [good.subarray(0, good.length / 2), 'damaged or cut short'],
    [good.subarray(0, -1), 'damaged or cut short'],
    [changed(good.indexOf('ada'), 'bob'), 'damaged or cut short'],
    [changed(0, 'REDIS0999'), 'a newer server'],
    [newerFormat, 'upgrade Stockade'],
    [readFileSync(join(server.dir, 'dump.rdb')), 'holds no shop'],
  ]) {
    writeFileSync(file, content);
    await expect(restoreIn(folder, file)).rejects.toThrow(new RegExp(`the data is as it was.*${cause}`));
    expect(readdirSync(redisDir(folder))).toEqual(['appendonlydir']);
  }
  await expect(restoreIn(folder, temporaryFolder())).rejects.toThrow('not a whole append-only one');
  expect(await fundsIn(folder)).toBe(7);
});

test('a restore is refused where the settings name another server', async () => {
  const folder = temporaryFolder();
  const { env } = await seededServer(7);
  expect(await stockade(folder, ['restore', 'a.rdb'], env)).toMatchObject(
    refused('Only the private', 'docs/backup.md'),
  );
  expect(readdirSync(folder)).toEqual([]);
});

test('a shop that fails its audit is named, with exit code 1', async () => {
  const { server } = await seededServer(7);
  await server.call('HSET', `${keys.user}ada`, 'funds', 8);
  const { code, stdout } = await stockade(temporaryFolder(), ['restore', await snapshotOf(server), '--json']);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, keptAside: null, shops: [{ shop: 'main', ok: false }] });
});

test('a snapshot of another database, on a primary that had replicas, is served', async () => {
  const { env, server } = await seededServer(7);
  await seed(`${env.REDIS_URL}/2`, 'main', 9);
  await askRedis(`${env.REDIS_URL}/2`, 'HSET', keys.replicated, 'seen', 1, 'required', 2);
  const [folder, file] = [temporaryFolder(), await snapshotOf(server)];
  await expect(restoreIn(temporaryFolder(), file)).rejects.toThrow('databases 0 and 2: choose one with --db');
  expect(await stockade(folder, ['restore', file, '--db', '2'])).toMatchObject({ code: 0 });
  await serveIn(folder);
  const shop = await clientOf(folder);
  await shop.deposit({ id: 'more', userId: 'ada', amount: 1 });
  expect(await shop.user('ada')).toMatchObject({ funds: 10 });
});

test('a restore that is killed at any step leaves the old data or the new', async () => {
  const [older, newer] = await Promise.all([7, 9].map(async (funds) => snapshotOf((await seededServer(funds)).server)));
  const original = temporaryFolder();
  await restoreIn(original, older);
  const outcomes = [];
  for (const step of [1, 2, 3, 4, 5]) {
    const folder = temporaryFolder();
    cpSync(redisDir(original), redisDir(folder), { recursive: true });
    const { code } = await stockade(folder, ['restore', newer], killAtRename(step));
    outcomes.push([code, await fundsIn(folder)]);
  }
  // prettier-ignore
  expect(outcomes).toEqual([[null, 7], [null, 7], [null, 7], [null, 9], [0, 9]]);
});

test('during a restore, neither a service nor another restore gets in', async () => {
  const folder = temporaryFolder();
  const { server } = await seededServer(7);
  // A snapshot that arrives through a pipe keeps the restore waiting for as long as the test likes.
  const pipe = join(folder, 'pipe');
  await run('mkfifo', [pipe]);
  const restoring = restoreIn(folder, pipe).catch(String);
  await until(() => existsSync(redisDir(folder)) && readdirSync(redisDir(folder)).length > 0);
  const [served, restored] = await Promise.all([
    stockade(folder, ['serve']),
    stockade(folder, ['restore', await snapshotOf(server)]),
  ]).finally(() => writeFileSync(pipe, ''));
  await restoring;
  expect(served).toMatchObject(refused('A restore is replacing'));
  expect(restored).toMatchObject(refused('is in use'));
});

describe('a shop of an earlier format', () => {
  async function oldServer(file) {
    const { env, nodes } = await own(startSingle());
    await nodes[0].using((redis) => putBack({ redis, name: 'main' }, fixture(file)));
    return { env, server: nodes[0] };
  }

  test('is backed up as it is, and restored converted', async () => {
    const { server } = await oldServer('format-1.json');
    const before = await server.call('MGET', keys.format, keys.head);
    const folder = temporaryFolder();
    const { ok, shops } = await restoreIn(folder, await snapshotOf(server));
    expect(await server.call('MGET', keys.format, keys.head)).toEqual(before);
    expect([ok, shops[0].problems]).toEqual([true, []]);
    expect(shops[0]).toMatchObject({ cursor: before[1].split(':')[0], hold: { cause: 'the shop was restored' } });
    expect(shops[0].checked.orders).toBeGreaterThan(0);
    await serveIn(folder);
    expect((await (await clientOf(folder)).sales()).items).not.toEqual([]);
  });

  test('is restored with exit code 1 if the conversion sets something aside', async () => {
    const { server } = await oldServer('format-2.json.gz');
    await server.call('HSET', `${keys.prefix}records`, 'broken', '?');
    const { code, stdout } = await stockade(temporaryFolder(), ['restore', await snapshotOf(server)]);
    expect([code, stdout]).toEqual([1, expect.stringContaining(`set aside in ${keys.prefix}unconverted:records`)]);
  });

  test('can have its delivery held, and refuses whatever needs its tables without writing', async () => {
    const { env, server } = await oldServer('format-2.json.gz');
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'users.csv'), 'user,funds\nnewcomer,1\n');
    const size = await server.call('DBSIZE');
    for (const args of [
      'export orders',
      'import users users.csv',
      'webhooks add new --after 0 --url http://127.0.0.1:1',
    ]) {
      const outcome = await stockade(folder, args.split(' '), env);
      expect(outcome).toMatchObject({ ...refused('still stored in format 2'), stdout: '' });
    }
    expect(await server.call('DBSIZE')).toBe(size);
    const held = { code: 0, stdout: expect.stringContaining('Delivery is held') };
    expect(await stockade(folder, ['delivery', 'hold'], env)).toMatchObject(held);
  });
});
