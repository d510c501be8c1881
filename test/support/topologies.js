/**
 * Real Redis deployments on loopback. Each has:
 *
 *   env               the settings that name it, for the service, the client or a command
 *   target            the same as a RedisTarget
 *   nodes             its servers, each with kill, start, restart, freeze, thaw, call and info
 *   primaryOf(shop)   the node that holds a shop, once there is one
 *   failover(shop)    promotes a replica by command (Sentinel and Cluster)
 *   settled()         waits until the nodes that are up agree, and their replicas are connected
 *   stop()
 *
 * `settings` adds to each server's redis.conf.
 */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { findTarget } from '../../dist/settings/redis.js';
import { freePort } from '../../dist/local/redis-server.js';
import { eventually, HOST, RedisNode } from './redis-node.js';

const SLOTS = 16_384;
const SENTINEL_NAME = 'stockade';

/** Sentinel's own timers, in ms, shortened so that a failover takes a second or two. */
const HURRIED = {
  'info-period': 200,
  'ping-period': 200,
  'ask-period': 100,
  'publish-period': 250,
  'tilt-period': 500,
};

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const up = (nodes) => nodes.filter((node) => node.up);
const askAll = (nodes, ask) => Promise.all(up(nodes).map(ask));
const allSame = (values) => new Set(values.map(String)).size === 1;
const fieldsOf = (flat) => Object.fromEntries(flat.flatMap((name, i) => (i % 2 ? [] : [[name, flat[i + 1]]])));

/** Each look connects to every node, so looking without a pause would keep a core busy. */
const atLeisure = (what, check) => eventually(what, async () => (await check()) || sleep(100));

function topology(env, nodes, more) {
  const processes = [...(more.sentinels ?? []), ...nodes];
  const stop = async () => void (await Promise.all(processes.map((node) => node.remove())));
  return { env, target: findTarget(env), nodes, stop, ...more };
}

/** Whether every replica that is up is connected to a primary that counts it as online. */
async function replicasOnline(nodes) {
  const infos = await askAll(nodes, (node) => node.info());
  const online = infos.flatMap((info) => Object.values(info)).filter((value) => value.includes('state=online'));
  const replicas = infos.filter((info) => info.role === 'slave');
  return online.length >= replicas.length && replicas.every((info) => info.master_link_status === 'up');
}

export async function startSingle({ settings } = {}) {
  const node = await RedisNode.server(settings);
  return topology({ REDIS_URL: `redis://${node.address}` }, [node], {
    primaryOf: async () => node,
    settled: async () => undefined,
  });
}

/** Attaches a replica, which has `stop`. A `portless` one is listed with port 0, and can no longer be called. */
export async function addReplica(primary, { portless = false } = {}) {
  const replica = await RedisNode.server();
  await replica.using(async (redis) => {
    if (portless) await redis.config('SET', 'port', 0);
    await redis.replicaof(primary.host, primary.port);
    await eventually('the replica', async () => (await redis.info('replication')).includes('master_link_status:up'));
  });
  const listing = `port=${portless ? 0 : replica.port},state=online`;
  await eventually('its listing', async () => (await primary.call('INFO', 'replication')).includes(listing));
  return Object.assign(replica, { stop: () => replica.remove() });
}

/**
 * A primary, its replicas and three sentinels, which are in `sentinels`. `password` protects them all.
 * With `hurried: false` Sentinel keeps its usual timers, and a deposed primary takes writes for some ten seconds.
 */
export async function startSentinel({ replicas = 2, downAfterMs = 1_000, hurried = true, password, settings } = {}) {
  const login = { password };
  const shared = { ...(password && { requirepass: password, masterauth: password }), ...settings };
  const first = await RedisNode.server(shared, { login });
  const others = await times(replicas, () =>
    RedisNode.server({ ...shared, replicaof: `${HOST} ${first.port}` }, { login }),
  );
  const nodes = [first, ...others];
  await eventually('the replicas to connect', () => replicasOnline(nodes));

  const sentinels = await times(3, async () => {
    const config = () => [
      `sentinel myid ${randomBytes(20).toString('hex')}`,
      `sentinel monitor ${SENTINEL_NAME} ${HOST} ${first.port} 2`,
      `sentinel down-after-milliseconds ${SENTINEL_NAME} ${downAfterMs}`,
      `sentinel failover-timeout ${SENTINEL_NAME} 2000`,
      `sentinel parallel-syncs ${SENTINEL_NAME} ${replicas}`,
      ...(password ? [`requirepass ${password}`, `sentinel auth-pass ${SENTINEL_NAME} ${password}`] : []),
    ];
    const node = await RedisNode.create(config, { sentinel: true, login });
    if (hurried) node.onStart = () => node.call('SENTINEL', 'DEBUG', ...Object.entries(HURRIED).flat());
    return node.start();
  });

  async function agreedPrimary() {
    const named = await askAll(sentinels, (node) => node.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', SENTINEL_NAME));
    return allSame(named) && up(nodes).find((node) => node.port === Number(named[0][1]));
  }

  const replicasKnownTo = async (sentinel) =>
    (await sentinel.call('SENTINEL', 'REPLICAS', SENTINEL_NAME)).map(fieldsOf);
  const viewOf = async (sentinel, replica) =>
    (await replicasKnownTo(sentinel)).find(({ name }) => name === replica.address);

  async function seesAll(sentinel) {
    const primary = fieldsOf(await sentinel.call('SENTINEL', 'MASTER', SENTINEL_NAME));
    const known = await replicasKnownTo(sentinel);
    const fit = known.filter((replica) => replica.flags === 'slave' && replica['master-link-status'] === 'ok');
    return primary.flags === 'master' && primary['num-other-sentinels'] === '2' && fit.length >= up(nodes).length - 1;
  }

  const primaryOf = () => atLeisure('the sentinels to agree on a primary', agreedPrimary);
  const settled = () =>
    atLeisure('Sentinel to settle', async () => {
      const primary = await agreedPrimary();
      const follows = async (node) =>
        (await node.info()).master_port === (node === primary ? undefined : `${primary.port}`);
      const checks = [askAll(nodes, follows), askAll(sentinels, seesAll), replicasOnline(nodes)];
      return (await Promise.all(checks)).flat().every(Boolean) && primary;
    });

  async function failover() {
    const old = await primaryOf();
    await eventually('a failover', async () => {
      if ((await primaryOf()) !== old) return true;
      await up(sentinels)[0].call('SENTINEL', 'FAILOVER', SENTINEL_NAME);
      return eventually('a new primary', async () => (await primaryOf()) !== old, 10_000);
    });
  }

  await settled();
  const env = {
    REDIS_SENTINELS: sentinels.map((node) => node.address).join(),
    REDIS_SENTINEL_NAME: SENTINEL_NAME,
    ...(password && { REDIS_URL: `redis://:${password}@primary` }),
  };
  return topology(env, nodes, { sentinels, viewOf, primaryOf, settled, failover });
}

/** `shards` primaries with `replicas` each. It adds `moveSlot(shop)`. */
export async function startCluster({ shards = 3, replicas = 1, nodeTimeoutMs = 1_500, settings } = {}) {
  const nodes = await times(shards * (1 + replicas), async () => {
    const busPort = await freePort();
    const node = await RedisNode.server({
      'cluster-enabled': 'yes',
      'cluster-port': busPort,
      'cluster-node-timeout': nodeTimeoutMs,
      'cluster-replica-validity-factor': 0,
      'cluster-require-full-coverage': 'no',
      'cluster-allow-replica-migration': 'no',
      'repl-ping-replica-period': 1,
      ...settings,
    });
    return Object.assign(node, { busPort, id: await node.call('CLUSTER', 'MYID') });
  });
  for (const [i, node] of nodes.entries()) {
    await node.call('CLUSTER', 'SET-CONFIG-EPOCH', i + 1);
    if (i < shards)
      await node.call(
        'CLUSTER',
        'ADDSLOTSRANGE',
        Math.ceil((SLOTS * i) / shards),
        Math.ceil((SLOTS * (i + 1)) / shards) - 1,
      );
    for (const other of nodes.slice(0, i)) await node.call('CLUSTER', 'MEET', HOST, other.port, other.busPort);
  }
  for (const [i, node] of nodes.entries()) {
    if (i >= shards)
      await eventually('the nodes to meet', () => node.call('CLUSTER', 'REPLICATE', nodes[i % shards].id));
  }

  const slotOf = (shop) => up(nodes)[0].call('CLUSTER', 'KEYSLOT', `{${shop}}`);
  const slotMaps = () => askAll(nodes, (node) => node.call('CLUSTER', 'SLOTS'));
  const withRole = async (test) =>
    (await askAll(nodes, async (node) => (test(await node.info()) ? [node] : []))).flat();

  const ownerIn = (map, slot) => map.find(([from, to]) => from <= slot && slot <= to)?.[2][1];

  const primaryOf = (shop = 'main') =>
    atLeisure(`the cluster to agree on a primary for ${shop}`, async () => {
      const [slot, maps] = await Promise.all([slotOf(shop), slotMaps()]);
      const ports = maps.map((map) => ownerIn(map, slot));
      return allSame(ports) && up(nodes).find((node) => node.port === ports[0]);
    });

  const settled = () =>
    atLeisure('the cluster to settle', async () => {
      const states = await askAll(nodes, (node) => node.call('CLUSTER', 'INFO'));
      // Of each node: its id, its primary and its slots.
      const views = await askAll(nodes, async (node) =>
        (await node.call('CLUSTER', 'NODES'))
          .split('\n')
          .map((line) => line.split(' ').filter((_, i) => i === 0 || i === 3 || i > 7))
          .sort(),
      );
      const healthy = states.every((state) => /state:ok[^]*slots_ok:16384/.test(state));
      return healthy && allSame(views) && replicasOnline(nodes);
    });

  async function failover(shop) {
    const old = await primaryOf(shop);
    await eventually('a failover', async () => {
      if ((await primaryOf(shop)) !== old) return true;
      const [replica] = await withRole((info) => info.master_port === `${old.port}`);
      await replica.call('CLUSTER', 'FAILOVER');
      return eventually('a new primary', async () => (await primaryOf(shop)) !== old, 6_000);
    });
  }

  const allowFailovers = (allowed) =>
    askAll(nodes, (node) => node.call('CONFIG', 'SET', 'cluster-replica-no-failover', allowed ? 'no' : 'yes'));

  /** Moves a shop's slot to another primary as redis-cli does. `midway` runs once, when some keys have moved. */
  async function moveSlot(shop = 'main', { keysPerStep = 10, midway } = {}) {
    const [slot, from] = await Promise.all([slotOf(shop), primaryOf(shop)]);
    const [to, ...rest] = (await withRole((info) => info.role === 'master')).filter((node) => node !== from);
    // MIGRATE can keep a primary busy until it counts as failed. Its replica knows nothing of the move, and by taking
    // over would break it, or leave the slot unclaimed.
    await allowFailovers(false);
    await to.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
    await from.using(async (redis) => {
      await redis.cluster('SETSLOT', slot, 'MIGRATING', to.id);
      for (let step = 0; ; step++) {
        const keys = await redis.cluster('GETKEYSINSLOT', slot, keysPerStep);
        if (keys.length === 0) break;
        await redis.migrate(HOST, to.port, '', 0, 10_000, 'KEYS', ...keys);
        if (step === 0) await midway?.();
      }
    });
    for (const node of [to, from, ...rest]) await node.call('CLUSTER', 'SETSLOT', slot, 'NODE', to.id);
    await settled();
    await allowFailovers(true);
    return to;
  }

  await settled();
  const env = { REDIS_URL: `redis://${nodes[0].address}`, REDIS_CLUSTER: 'true' };
  return topology(env, nodes, { primaryOf, settled, failover, moveSlot });
}

export const topologies = { single: startSingle, sentinel: startSentinel, cluster: startCluster };
