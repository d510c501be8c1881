import {
  appendFileSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { keepPrivateRedis } from '../../src/cli/private-redis.js';
import { DataFolder } from '../../src/settings/data-folder.js';
import { askRedis, serveIn, temporaryFolder } from '../e2e/support.js';
import { afterwards } from '../support/clean-up.js';
import { until } from '../support/shop.js';
import {
  aofFile,
  clientOf,
  privateUrl,
  redisDir,
  refused,
  seed,
  seededServer,
  smallDisk,
  stockade,
} from './support.js';

const keep = (folder, warn = () => undefined) => keepPrivateRedis(new DataFolder(join(folder, '.stockade')), warn);
const LAST_WRITE = '*3\r\n$3\r\nSET\r\n$4\r\nlast\r\n$1\r\n1\r\n';

/** A folder whose Redis wrote something, and has stopped. */
async function usedFolder(...more) {
  const folder = temporaryFolder();
  const redis = await keep(folder);
  await askRedis(privateUrl(folder), 'SET', 'last', 1);
  if (more.length > 0) await askRedis(privateUrl(folder), ...more);
  await redis.leave();
  return folder;
}

async function start(folder, warn) {
  const redis = await keep(folder, warn);
  afterwards(() => redis.leave());
}

async function servedAda(env) {
  const folder = temporaryFolder();
  const service = await serveIn(folder, env);
  const shop = await clientOf(folder);
  await shop.createUser({ id: 'ada', userId: 'ada', funds: 7 });
  const logged = (text) => until(() => service.output().includes(text));
  return { folder, service, shop, logged };
}

test('a dump.rdb in the empty folder is refused, with the command that loads it', async () => {
  const { server } = await seededServer(7);
  await server.call('SAVE');
  const folder = temporaryFolder();
  const dump = redisDir(folder, 'dump.rdb');
  mkdirSync(redisDir(folder), { recursive: true });
  copyFileSync(join(server.dir, 'dump.rdb'), dump);

  await expect(serveIn(folder)).rejects.toThrow(`"stockade restore ${dump}"`);
  expect(await stockade(folder, ['restore', dump])).toMatchObject({ code: 0 });
  await serveIn(folder);
  expect(await (await clientOf(folder)).user('ada')).toMatchObject({ funds: 7 });
});

test('a dump.rdb beside the data is refused', async () => {
  await expect(start(await usedFolder('SAVE'))).rejects.toThrow(/would ignore \S+dump.rdb/);
});

test.each([
  ['has lost its manifest', (file) => rmSync(file('.manifest')), 'manifest is missing'],
  ['has lost its base', (file) => rmSync(file('.rdb')), 'base.rdb is missing'],
  ['has an empty base', (file) => truncateSync(file('.rdb')), 'base.rdb is missing or empty'],
  ['has lost its increment', (file) => rmSync(file('.aof')), 'incr.aof is missing'],
  ['has lost every file', (file) => ['.manifest', '.rdb', '.aof'].map(file).forEach((path) => rmSync(path)), 'missing'],
  ['is cut within a write', (file) => truncateSync(file('.aof'), statSync(file('.aof')).size - 3), 'cut short'],
  [
    'is cut between two writes',
    (file) => truncateSync(file('.aof'), statSync(file('.aof')).size - LAST_WRITE.length),
    'cut short',
  ],
  [
    'is damaged',
    (file) => writeFileSync(file('.aof'), readFileSync(file('.aof'), 'latin1').replace('*3', '!3')),
    'stockade restore',
  ],
])('an AOF that %s is refused', async (_, damage, message) => {
  const folder = await usedFolder();
  damage((ending) => aofFile(folder, ending));
  await expect(start(folder)).rejects.toThrow(message);
});

test('a write that a crash left half done is dropped, and the log says so', async () => {
  const folder = await usedFolder();
  appendFileSync(aofFile(folder, '.aof'), LAST_WRITE.slice(0, 20));
  const warnings = [];
  await start(folder, (message) => warnings.push(message));
  expect(await askRedis(privateUrl(folder), 'GET', 'last')).toBe('1');
  expect(warnings).toEqual([expect.stringContaining('in the middle of a write')]);
});

test('when the folder is deleted under a running service, what Redis held is saved', async () => {
  const { folder, service, shop, logged } = await servedAda();
  rmSync(join(folder, '.stockade'), { recursive: true });
  await logged('stockade restore');
  await until(async () => (await fetch(`${service.url}/readyz`)).status === 503);
  await shop.close();
  await service.stop();

  const [rescued] = readdirSync(redisDir(folder));
  const { stdout } = await stockade(folder, ['restore', redisDir(folder, rescued), '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, shops: [{ checked: { users: 1 } }] });
});

test.each([
  ['saved if its files are removed', true, (folder) => rmSync(redisDir(folder, 'appendonlydir'), { recursive: true })],
  [
    'saved if a file is replaced by a copy, also for a shop that has an archive',
    true,
    async (folder) => {
      await askRedis(privateUrl(folder), 'HSET', 'stockade:{main}:table:archive', 'state', '["id","tag",0,"0",0,{}]');
      copyFileSync(aofFile(folder, '.aof'), join(folder, 'copy'));
      renameSync(join(folder, 'copy'), aofFile(folder, '.aof'));
    },
  ],
  [
    'left alone by a rewrite of its files',
    false,
    async (folder) => {
      const base = aofFile(folder, '.rdb');
      await askRedis(privateUrl(folder), 'BGREWRITEAOF');
      await until(() => !existsSync(base));
    },
  ],
])('the data of a Redis that is about to stop is %s', async (_, saved, change) => {
  const folder = temporaryFolder();
  const redis = await keep(folder);
  await seed(privateUrl(folder), 'main', 7);
  await change(folder);
  await redis.leave();
  const refusal = await start(folder).catch(String);
  expect(refusal).toEqual(saved ? expect.stringMatching(/stockade restore \S+rescued/) : undefined);
});

test('a Redis that dies with its files is not started empty, nor restored under its service', async () => {
  const folder = temporaryFolder();
  const backup = join(folder, 'a.rdb');
  writeFileSync(backup, '');
  // This gives the folder its address, whose reservation the service would otherwise hold from the start.
  expect(await stockade(folder, ['restore', backup])).toMatchObject(refused('not a Redis snapshot'));
  const service = await serveIn(folder);
  const pid = Number(/process_id:(\d+)/.exec(await askRedis(privateUrl(folder), 'INFO', 'server'))[1]);
  process.kill(pid, 'SIGSTOP');
  rmSync(redisDir(folder, 'appendonlydir'), { recursive: true });
  process.kill(pid, 'SIGKILL');
  await until(() => service.output().includes('appendonlydir, is gone'));
  expect(existsSync(redisDir(folder, 'appendonlydir'))).toBe(false);
  expect(await stockade(folder, ['restore', backup])).toMatchObject(refused('is in use'));
  await service.stop('SIGKILL');
});

test('a full disk is named in the log, and work resumes once there is room', async () => {
  const { PATH, makeRoom } = smallDisk();
  const { folder, service, shop, logged } = await servedAda({ PATH });
  makeRoom();
  await expect(askRedis(privateUrl(folder), 'SET', 'large', 'x'.repeat(200_000))).rejects.toThrow();
  await logged('the disk is full');
  await until(() => shop.deposit({ id: 'more', userId: 'ada', amount: 1 }).catch(() => false));
  expect(await shop.user('ada')).toMatchObject({ funds: 8 });
  expect(service.output()).not.toContain('held by something else');
});
