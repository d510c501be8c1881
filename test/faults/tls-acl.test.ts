import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from '../../src/client/index.js';
import { CommandStep } from '../../src/rules/command-step.js';
import { freePort } from '../../src/local/redis-server.js';
import { findTarget } from '../../src/settings/redis.js';
import { runCommand } from '../support/command.js';
import { needing } from '../support/programs.js';
import { RedisNode } from '../support/redis-node.js';
import { until } from '../support/shop.js';
import { startSingle } from '../support/topologies.js';
import {
  afterwards,
  clientOf,
  deposit,
  order,
  own,
  privateCertificate,
  serve,
  spawn,
  stock,
  STRATEGIES,
} from './rig.js';

/** The rules that the manual tells operators to grant. */
const manual = await readFile(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
const RULES = /^user stockade on >\S+ (.+)$/m.exec(manual)[1];
const user = `stockade on >open-sesame ${RULES}`;
const asUser = (env) => ({ ...env, REDIS_URL: env.REDIS_URL.replace('//', '//stockade:open-sesame@') });

async function takeAllSlots(node) {
  await node.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await until(async () => (await node.call('CLUSTER', 'INFO')).includes('cluster_state:ok'));
}

needing(test, 'openssl').each(['one server', 'a cluster'])(
  '%s with TLS and the documented ACL serves HTTP and the command line',
  async (kind) => {
    const [tls, port] = await Promise.all([privateCertificate(), freePort()]);
    const cluster = kind === 'a cluster';
    const clustered = {
      'cluster-enabled': 'yes',
      'tls-cluster': 'yes',
      'cluster-announce-hostname': 'localhost',
      'cluster-announce-ip': '127.0.0.1',
    };
    const { nodes } = await own(
      startSingle({ settings: { ...tls, 'tls-port': port, user, ...(cluster && clustered) } }),
    );
    if (cluster) await takeAllSlots(nodes[0]);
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
    for (const line of ['audit', 'export orders', 'retry --list', 'prune --before 1d']) {
      expect(await runCommand(line.split(' '), { env })).toMatchObject({ code: 0 });
    }
    expect(await nodes[0].call('ACL', 'LOG')).toEqual([]);
  },
);

/** For each topology: starts it with these TLS settings, and says how to reach it by IP address. */
const withTls = {
  async 'one server'(settings) {
    await own(startSingle({ settings }));
    return {};
  },
  async 'a cluster'(settings) {
    const clustered = { 'cluster-enabled': 'yes', 'tls-cluster': 'yes', 'cluster-announce-ip': '127.0.0.1' };
    await takeAllSlots((await own(startSingle({ settings: { ...settings, ...clustered } }))).nodes[0]);
    return { REDIS_CLUSTER: 'true' };
  },
  async Sentinel(settings) {
    await own(startSingle({ settings }));
    const port = await freePort();
    const listening = { ...settings, 'tls-port': port, 'tls-replication': 'yes' };
    const lines = [...Object.entries(listening), ['sentinel monitor stockade 127.0.0.1', settings['tls-port'], 1]];
    const sentinel = await RedisNode.create(() => lines.map((words) => words.join(' ')), { sentinel: true });
    await sentinel.start();
    afterwards(() => sentinel.remove());
    return { REDIS_SENTINELS: `127.0.0.1:${port}`, REDIS_SENTINEL_NAME: 'stockade' };
  },
};

needing(test, 'openssl').each(Object.keys(withTls))(
  '%s that wants a client certificate names each setting that is missing, and then serves',
  async (kind) => {
    const [tls, other, port] = await Promise.all([privateCertificate(), privateCertificate(), freePort()]);
    const where = await withTls[kind]({ ...tls, 'tls-port': port, 'tls-auth-clients': 'yes' });
    const [cert, key] = [tls['tls-cert-file'], tls['tls-key-file']];
    const env = { ...where, REDIS_URL: `rediss://127.0.0.1:${port}` };
    for (const [advice, more] of [
      ['REDIS_TLS_CA', { REDIS_TLS_CA: cert }],
      ['REDIS_TLS_SERVERNAME', { REDIS_TLS_SERVERNAME: 'localhost' }],
      ['REDIS_TLS_CERT', { REDIS_TLS_CERT: other['tls-cert-file'], REDIS_TLS_KEY: other['tls-key-file'] }],
      ['REDIS_TLS_CERT', { REDIS_TLS_CERT: cert, REDIS_TLS_KEY: key }],
    ]) {
      await expect(serve(env)).rejects.toThrow(advice);
      Object.assign(env, more);
    }

    await serve(env);
    const options = { url: env.REDIS_URL, tlsCa: cert, tlsCert: cert, tlsKey: key, tlsServername: 'localhost' };
    const topology = {
      cluster: env.REDIS_CLUSTER,
      sentinels: env.REDIS_SENTINELS,
      sentinelName: env.REDIS_SENTINEL_NAME,
    };
    const client = await stock(await own(connect({ ...options, ...topology })));
    expect(await client.send(order('o'))).toMatchObject({ status: 'accepted' });
  },
);

needing(test, 'openssl')('mistakes in the TLS settings are named, and no key is quoted or held', async () => {
  const [tls, other] = await Promise.all([privateCertificate(), privateCertificate()]);
  const [cert, key] = [tls['tls-cert-file'], tls['tls-key-file']];
  const env = { REDIS_URL: 'rediss://127.0.0.1', REDIS_TLS_CERT: cert, REDIS_TLS_KEY: key };
  const pem = await readFile(key, 'utf8');
  const secret = pem.split('\n')[1];
  expect(JSON.stringify(structuredClone(findTarget(env)))).not.toContain(secret);
  for (const [mistake, reason] of [
    [{ REDIS_URL: 'redis://127.0.0.1' }, 'REDIS_TLS_CERT needs a REDIS_URL that starts with rediss://'],
    [{ REDIS_TLS_KEY: '' }, 'must be set together'],
    [{ REDIS_TLS_KEY: pem }, 'REDIS_TLS_KEY must name a file that can be read'],
    [{ REDIS_TLS_KEY: other['tls-key-file'] }, 'is not the key of REDIS_TLS_CERT'],
    [{ REDIS_TLS_CA: key }, 'REDIS_TLS_CA must name a PEM file of certificates'],
    [{ REDIS_TLS_SERVERNAME: 'localhost:6379' }, 'must be a host name'],
  ]) {
    const find = () => findTarget({ ...env, ...mistake });
    expect(find).toThrow(reason);
    expect(find).not.toThrow(secret);
  }
});

test.each([
  ['-zcount -lpos -memory|usage', /may not run MEMORY USAGE, LPOS, ZCOUNT/],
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

  await nodes[0].call('ACL', 'SETUSER', 'stockade', '-zadd');
  const running = engine.run([new CommandStep(deposit('d'))]);
  await once(engine, 'outage');
  expect(await nodes[0].call('GET', engine.keys.head)).toBe(before);
  expect(await client.user('ada')).toMatchObject({ funds: 0 });

  await nodes[0].call('ACL', 'SETUSER', 'stockade', '+zadd');
  expect(await running).toMatchObject([{ status: 'accepted' }]);
  expect((await client.events()).items.at(-1)).toMatchObject({ commandId: 'd' });
});
