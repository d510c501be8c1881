import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CommandStep } from '../../src/engine/command-step.js';
import { freePort } from '../../src/redis/server.js';
import { needing } from '../support/programs.js';
import { MAIN } from '../support/service.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import { afterwards, clientOf, deposit, order, own, serve, spawn, stock, STRATEGIES } from './rig.js';

const run = promisify(execFile);

/** The rules that the manual tells operators to grant. */
const manual = await readFile(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
const RULES = /^user stockade on >\S+ (.+)$/m.exec(manual)[1];
const user = `stockade on >open-sesame ${RULES}`;
const asUser = (env) => ({ ...env, REDIS_URL: env.REDIS_URL.replace('//', '//stockade:open-sesame@') });

/** Settings for a Redis that has a certificate for `localhost`, signed by nobody that Node knows. */
async function privateCertificate() {
  const dir = await mkdtemp(join(tmpdir(), 'stockade-tls-'));
  afterwards(() => rm(dir, { recursive: true }));
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await run('openssl', [...request.split(' '), '-out', cert, '-keyout', key]);
  return { 'tls-cert-file': cert, 'tls-key-file': key, 'tls-ca-cert-file': cert, 'tls-auth-clients': 'no' };
}

needing(test, 'openssl').each(['one server', 'a cluster'])(
  '%s with TLS and the documented ACL serves HTTP and the command line',
  async (kind) => {
    const [tls, port] = await Promise.all([privateCertificate(), freePort()]);
    const cluster = kind === 'a cluster';
    const clustered = { 'cluster-enabled': 'yes', 'tls-cluster': 'yes', 'cluster-announce-hostname': 'localhost' };
    const { nodes } = await own(
      startSingle({ settings: { ...tls, 'tls-port': port, user, ...(cluster && clustered) } }),
    );
    if (cluster) {
      await nodes[0].call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
      await until(async () => (await nodes[0].call('CLUSTER', 'INFO')).includes('cluster_state:ok'));
    }
    const untrusting = asUser({ REDIS_URL: `rediss://localhost:${port}`, REDIS_CLUSTER: String(cluster) });
    await expect(serve(untrusting)).rejects.toThrow('NODE_EXTRA_CA_CERTS');

    const env = { ...untrusting, NODE_EXTRA_CA_CERTS: tls['tls-cert-file'] };
    const service = await spawn(env);
    const commands = [{ id: 'sale', type: 'create-sale', saleId: 'gpu', stock: 1 }, order('o')];
    const response = await service.request('/v1/shops/main/commands', {
      method: 'POST',
      body: JSON.stringify({ commands }),
    });
    expect((await response.json()).results).toMatchObject([{ status: 'accepted' }, { status: 'accepted' }]);
    for (const path of ['/readyz', '/metrics', '/v1/shops/main/sales/gpu']) {
      expect([path, (await service.request(path)).status]).toEqual([path, 200]);
    }
    const stockade = (line) => run(process.execPath, [MAIN, ...line.split(' ')], { env: { ...process.env, ...env } });
    await Promise.all(['audit', 'export orders', 'retry --list', 'prune --before 1d'].map(stockade));
    expect(await nodes[0].call('ACL', 'LOG')).toEqual([]);
  },
);

test.each([
  ['-xadd -zadd', /may not run ZADD, XADD/],
  ['resetchannels', /may not run SPUBLISH, SSUBSCRIBE/],
  ['resetkeys ~stockade:*', /the keys of the shop and its queue/],
  ['-@scripting', /needs EVAL/],
  ['-info', /NOPERM.*info/],
])('a user with %s is refused at the start', async (less, reason) => {
  const { env, nodes } = await own(startSingle({ settings: { user: `${user} ${less}` } }));
  await expect(serve(asUser(env))).rejects.toThrow(reason);
  expect(await nodes[0].call('DBSIZE')).toBe(0);
});

test('a client that may not add jobs is told so', async () => {
  const { env } = await own(startSingle({ settings: { user: `${user} -evalsha` } }));
  await serve(env);
  // The first job on a connection is sent with its script, and later ones with EVALSHA.
  const client = clientOf(asUser(env));
  await client.send(order('first'));
  await expect(client.send(order('second'))).rejects.toThrow(/not queued.*NOPERM/);
});

test.each(STRATEGIES)('%s: a permission that is taken away later holds a commit back whole', async (strategy) => {
  const { env, nodes } = await own(startSingle({ settings: { user } }));
  const [{ engine }] = (await serve({ ...asUser(env), STOCKADE_STRATEGY: strategy })).workers;
  const client = await stock(clientOf(env));
  const before = await nodes[0].call('GET', engine.keys.head);

  await nodes[0].call('ACL', 'SETUSER', 'stockade', '-xadd');
  const running = engine.run([new CommandStep(deposit('d'))]);
  await once(engine, 'outage');
  expect(await nodes[0].call('GET', engine.keys.head)).toBe(before);
  expect(await client.user('ada')).toMatchObject({ funds: 0 });

  await nodes[0].call('ACL', 'SETUSER', 'stockade', '+xadd');
  expect(await running).toMatchObject([{ status: 'accepted' }]);
  expect((await client.events()).items.at(-1)).toMatchObject({ commandId: 'd' });
});
