import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { backUp } from '../../src/operations/backup/backup.js';
import { ShopClient } from '../../src/client/shop-client.js';
import { freePort } from '../../src/local/redis-server.js';
import { run, serveIn, temporaryFolder } from '../e2e/support.js';
import { afterwards, own } from '../support/clean-up.js';
import { keysOf } from '../support/keys.js';
import { needing } from '../support/programs.js';
import { until } from '../support/shop.js';
import { startSentinel, startSingle } from '../support/topologies.js';
import { refused, seed, seededServer, stockade } from './support.js';

const manual = readFileSync(new URL('../../docs/backup.md', import.meta.url), 'utf8');
const RULES = /^user backup on >\S+ (.+)$/m.exec(manual)[1];
const user = `backup on >open-sesame ${RULES}`;

/** Makes a snapshot take about this long. */
async function slowSnapshots(server, ms) {
  await server.call('CONFIG', 'SET', 'rdb-key-save-delay', Math.ceil((ms * 1_000) / (await server.call('DBSIZE'))));
}

test('a server that snapshots to its disk gives the bytes that it wrote', async () => {
  const { env, server } = await seededServer(7, { 'repl-diskless-sync': 'no' });
  await server.call('SET', `${keysOf('main').user}x}:format`, 'not a shop');
  const folder = temporaryFolder();
  const { code, stdout } = await stockade(folder, ['backup', 'a.rdb', '--json'], env);
  const written = readFileSync(join(server.dir, 'dump.rdb'));
  expect([code, JSON.parse(stdout)]).toEqual([
    0,
    { file: join(folder, 'a.rdb'), bytes: written.length, shops: ['main'] },
  ]);
  expect(readFileSync(join(folder, 'a.rdb')).equals(written)).toBe(true);
});

test('a backup replaces a file only when told to, and only with a whole snapshot of a shop', async () => {
  const { env, server } = await seededServer(7, { user: 'shop on >pw ~* &* +@all -@dangerous +info' });
  const folder = temporaryFolder();
  const file = join(folder, 'a.rdb');
  const force = (more = env) => stockade(folder, ['backup', file, '--force'], more);
  writeFileSync(file, 'good');

  expect(await stockade(folder, ['backup', file], env)).toMatchObject(refused('exists', '--force'));
  expect(await force({ REDIS_URL: `redis://shop:pw@${server.address}` })).toMatchObject(refused('NOPERM', '\\+sync'));
  expect(await force({ REDIS_URL: `redis://shop:no@${server.address}` })).toMatchObject(refused('WRONGPASS'));
  expect(await force({ REDIS_URL: `${env.REDIS_URL}/3` })).toMatchObject(refused('holds no shop'));

  await slowSnapshots(server, 20_000);
  const cut = force();
  await until(async () => (await server.info()).rdb_bgsave_in_progress === '1');
  await server.kill('SIGTERM');
  expect(await cut).toMatchObject(refused('No backup was written', 'before the snapshot was whole'));
  expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['a.rdb'], 'good']);

  await server.start();
  expect(await force()).toMatchObject({ code: 0 });
  expect(readFileSync(file, 'latin1')).toMatch(/^(REDIS|VALKEY)/);
});

test('a server without SYNC is told apart from one that denies it', async () => {
  const { env } = await seededServer(7, { 'rename-command': 'SYNC ""' });
  const file = join(temporaryFolder(), 'a.rdb');
  await expect(backUp({ url: env.REDIS_URL }, 'main', file)).rejects.toThrow(/unknown command.*provider's own backup/);
});

test('neither the service nor a sentinel takes a slow backup for a replica', async () => {
  const { env, target, nodes, sentinels } = await own(
    startSentinel({ replicas: 0, downAfterMs: 60_000, password: 'open-sesame' }),
  );
  const folder = temporaryFolder();
  await serveIn(folder, env);
  const shop = new ShopClient(target, 'main');
  afterwards(() => shop.close());
  await shop.createUser({ id: 'ada', userId: 'ada' });

  // Sentinels ask for the list of replicas every 0.2 s here, and the service every second.
  await slowSnapshots(nodes[0], 2_500);
  let result;
  void stockade(folder, ['backup', 'a.rdb'], env).then((ended) => (result = ended));
  await until(async () => (await nodes[0].info()).rdb_bgsave_in_progress === '1');
  let deposits = 0;
  const deposit = () => shop.deposit({ id: `d${deposits++}`, userId: 'ada', amount: 1 });
  await until(async () => {
    expect(await deposit()).toMatchObject({ status: 'accepted' });
    expect((await nodes[0].info()).slave0 ?? '').not.toContain('online');
    return result;
  });
  expect(result).toMatchObject({ code: 0 });
  for (const sentinel of sentinels) expect(await sentinel.call('SENTINEL', 'REPLICAS', 'stockade')).toEqual([]);
  expect(await deposit()).toMatchObject({ status: 'accepted' });
  expect(await nodes[0].call('HEXISTS', keysOf('main').replicated, 'seen')).toBe(0);
});

needing(test, 'openssl')('a backup goes over TLS as the documented user', async () => {
  const folder = temporaryFolder();
  const [cert, key, port] = [join(folder, 'cert.pem'), join(folder, 'key.pem'), await freePort()];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await run('openssl', [...request.split(' '), '-out', cert, '-keyout', key]);
  await seededServer(7, {
    'tls-port': port,
    'tls-cert-file': cert,
    'tls-key-file': key,
    'tls-auth-clients': 'no',
    user,
  });
  const env = { REDIS_URL: `rediss://backup:open-sesame@localhost:${port}`, NODE_EXTRA_CA_CERTS: cert };
  expect(await stockade(folder, ['backup', 'a.rdb'], env)).toMatchObject({ code: 0, stderr: '' });
  expect(await stockade(folder, ['restore', 'a.rdb'])).toMatchObject({ code: 0 });
});

test("on a cluster it saves one shop's primary, unless a slot is moving", async () => {
  const start = async () => {
    const settings = { 'cluster-enabled': 'yes', 'cluster-port': await freePort(), user };
    const [node] = (await own(startSingle({ settings }))).nodes;
    return Object.assign(node, { bus: settings['cluster-port'], id: await node.call('CLUSTER', 'MYID') });
  };
  const [other, holder] = await Promise.all([start(), start()]);
  await holder.call('CLUSTER', 'ADDSLOTSRANGE', 1, 16_383);
  await other.call('CLUSTER', 'ADDSLOTS', 0);
  await other.call('CLUSTER', 'MEET', holder.host, holder.port, holder.bus);
  for (const node of [other, holder]) await until(async () => /state:ok/.test(await node.call('CLUSTER', 'INFO')));
  await seed(`redis://${holder.address}`, 'tickets', 7);

  const folder = temporaryFolder();
  const target = { url: `redis://backup:open-sesame@${other.address}`, cluster: true };
  expect(await backUp(target, 'tickets', join(folder, 'a.rdb'))).toMatchObject({
    shops: ['tickets'],
    bytes: statSync(join(folder, 'a.rdb')).size,
  });
  expect(await stockade(folder, ['restore', 'a.rdb'])).toMatchObject({ code: 0 });

  const file = join(folder, 'b.rdb');
  await expect(backUp(target, 'main', file)).rejects.toThrow('--shop');
  await expect(backUp({ url: `redis://${holder.address}` }, 'tickets', file)).rejects.toThrow('REDIS_CLUSTER');
  await holder.call('CLUSTER', 'SETSLOT', await holder.call('CLUSTER', 'KEYSLOT', 'tickets'), 'MIGRATING', other.id);
  await expect(backUp(target, 'tickets', file)).rejects.toThrow('moving a slot');
  expect(existsSync(file)).toBe(false);
});
