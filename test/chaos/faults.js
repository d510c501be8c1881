import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { keysOf, queueName } from '../../dist/contract/names.js';
import { eventually } from '../support/redis-node.js';
import { killPostgres, stallPostgres } from './archive.js';
import { acceptLoss, comeBack } from './losses.js';
import { prune } from './prune.js';

const EVERYWHERE = ['single', 'sentinel', 'cluster'];
const REPLICATED = ['sentinel', 'cluster'];
/** Long enough for a worker that skipped the wait for replicas to get its results to their callers. */
const HELD_BACK_MS = 1_000;
const DELAYED_FOR_MS = 4_000;

/** One of those that are committing just now, if any is. Harming a worker that stands by would show little. */
async function pickLeader(workers, random) {
  const count = () => Promise.all(workers.map((worker) => worker.commits()));
  const before = await count();
  await sleep(100);
  const after = await count();
  const leaders = workers.filter((_, i) => after[i] > before[i]);
  return random.pick(leaders.length > 0 ? leaders : workers);
}

/** Starts a fault on one worker, and lets other faults strike while it lasts. One worker is always spared. */
async function onWorker({ workers, random }, harm) {
  const idle = () => workers.filter((worker) => !worker.busy);
  await eventually('a worker to come back', () => idle().length > 1);
  const worker = await pickLeader(idle(), random);
  worker.busy = true;
  void harm(worker).then(() => (worker.busy = false));
}

/** Prefers one worker, so that every strategy gets its share. That one may be standing by, and commit nothing. */
async function cutCommit({ workers, random }, when) {
  const cuts = () => workers.reduce((sum, worker) => sum + worker.commitsCut, 0);
  const before = cuts();
  for (let armed = [random.pick(workers)], tries = 0; cuts() === before; armed = workers) {
    if (++tries > 100) throw new Error('No commit came by to be cut');
    for (const worker of armed) worker.tellProxies('cutCommit', when);
    await eventually('a commit', () => cuts() > before, 500).catch(() => undefined);
  }
  for (const worker of workers) worker.tellProxies('disarm');
}

async function replicasOf({ topology, primary }) {
  const infos = await Promise.all(topology.nodes.map((node) => node.info()));
  return topology.nodes.filter((_, i) => infos[i].master_port === String(primary.port));
}

/** Brings a dead primary back once another has its place. */
async function awaitSuccessor({ topology, shop, primary }) {
  await topology.primaryOf(shop);
  await primary.start();
}

/** Makes a replica the one that every sentinel would promote, and returns a function that undoes that. */
async function prefer(replica, { sentinels, target }) {
  const [, usual] = await replica.call('CONFIG', 'GET', 'replica-priority');
  await replica.call('CONFIG', 'SET', 'replica-priority', 1);
  await eventually('the sentinels to prefer a replica', async () => {
    const known = await Promise.all(sentinels.map((node) => node.call('SENTINEL', 'REPLICAS', target.sentinelName)));
    return known.every((replicas) => replicas.some((fields) => fields[fields.indexOf('slave-priority') + 1] === '1'));
  });
  return async () => {
    await replica.call('CONFIG', 'SET', 'replica-priority', usual);
    // Sentinel had it save its settings when it was promoted.
    await replica.call('CONFIG', 'REWRITE');
  };
}

/**
 * Each fault strikes one shop, whose primary it is given. `weight` favours the quick ones. After one that
 * `unsettles` Redis, the next fault waits until every node is back: no more than one is ever lost at a time.
 * A round has an archive if one of its faults needs it. One that comes `last` strikes after the round's checks.
 */
export const faults = {
  /** SIGKILL, and a new process. */
  'kill-worker': {
    on: EVERYWHERE,
    weight: 2,
    strike: (scene) => onWorker(scene, (worker) => worker.kill().then(() => worker.start())),
  },

  /** SIGSTOP for longer than its leases, or than its job locks too. */
  'freeze-worker': {
    on: EVERYWHERE,
    weight: 4,
    strike: (scene) =>
      onWorker(scene, async (worker) => {
        worker.process.kill('SIGSTOP');
        // Past its leases, or past the locks on its jobs as well.
        await sleep(scene.random.pick([1_500, 1_500, 6_500]));
        worker.process.kill('SIGCONT');
      }),
  },

  /** A proxy drops a commit and its connection. Under `watch` that is between WATCH and EXEC. */
  'cut-before-commit': { on: EVERYWHERE, weight: 7, strike: (scene) => cutCommit(scene, 'before') },

  /** The proxy cuts the connection in place of the reply to a commit that was applied. */
  'cut-after-commit': { on: EVERYWHERE, weight: 7, strike: (scene) => cutCommit(scene, 'after') },

  /** Every connection of the workers is cut. */
  'cut-workers': {
    on: EVERYWHERE,
    weight: 3,
    strike: ({ workers }) => workers.forEach((worker) => worker.tellProxies('cutAll')),
  },

  /** Every connection to a primary is cut. */
  'cut-everyone': {
    on: EVERYWHERE,
    weight: 3,
    strike: ({ primary }) =>
      primary.using((redis) => Promise.all(['normal', 'pubsub'].map((type) => redis.client('KILL', 'TYPE', type)))),
  },

  /** `SCRIPT FLUSH`. */
  'flush-scripts': { on: EVERYWHERE, weight: 4, strike: ({ primary }) => primary.call('SCRIPT', 'FLUSH') },

  /** For 4 s, each service's round trips to Redis take 2, 10 or 50 ms longer. */
  'delay-network': {
    on: EVERYWHERE,
    weight: 3,
    strike({ workers, random }) {
      for (const worker of workers) worker.tellProxies('delay', random.pick([2, 10, 50]));
      void sleep(DELAYED_FOR_MS).then(() => workers.forEach((worker) => worker.tellProxies('delay', 0)));
    },
  },

  /**
   * `stockade prune`, up to the last event followed. Pruned ids are then sent again by every way in. An accepted one
   * must get `id_pruned`, and no other may. A pruned rejection frees its id, which may be decided once more.
   */
  prune: { on: EVERYWHERE, weight: 1, strike: prune },

  /** PostgreSQL is killed while it has a move that it has not committed, and restarts. */
  'kill-postgres': { on: EVERYWHERE, weight: 2, needsArchive: true, strike: killPostgres },

  /** The archive is locked for 1 or 3.5 s. */
  'stall-postgres': { on: EVERYWHERE, weight: 1, needsArchive: true, strike: stallPostgres },

  /**
   * One server restarts on an earlier copy of its files. Every service must then answer `/readyz` with 503 and name
   * `stockade accept-loss`, `enqueue` must be `unavailable`, the follower must get `cursor_diverged`, and nothing may
   * be written. With the newer files back, the shops must go on by themselves.
   */
  'come-back-older': { on: ['single'], weight: 1, strike: (scene) => comeBack(scene, { older: true }) },

  /** The same, on no files. */
  'come-back-empty': { on: ['single'], weight: 1, strike: (scene) => comeBack(scene, { older: false }) },

  /**
   * The same loss, ended by `stockade accept-loss`, after the round's checks and without load. The shop must take the
   * lost command as a new one, still refuse the old cursor, and pass the audit.
   */
  'accept-loss': { on: ['single'], weight: 1, last: true, strike: acceptLoss },

  /** SIGKILL, and a restart from the AOF. */
  'restart-primary': { on: EVERYWHERE, weight: 1, unsettles: true, strike: ({ primary }) => primary.restart() },

  /** The same, for a replica. */
  'restart-replica': {
    on: REPLICATED,
    weight: 1,
    unsettles: true,
    strike: async (scene) => scene.random.pick(await replicasOf(scene)).restart(),
  },

  /** `SENTINEL FAILOVER` or `CLUSTER FAILOVER`. */
  'failover-by-command': {
    on: REPLICATED,
    weight: 1,
    unsettles: true,
    strike: ({ topology, shop }) => topology.failover(shop),
  },

  /** The primary is killed, and stays down until it is replaced. */
  'failover-by-crash': {
    on: REPLICATED,
    weight: 1,
    unsettles: true,
    async strike(scene) {
      await scene.primary.kill();
      await awaitSuccessor(scene);
    },
  },

  /** The primary takes writes that no replica gets, and then dies: those writes are really lost. */
  'failover-losing-writes': {
    on: REPLICATED,
    weight: 1,
    unsettles: true,
    async strike(scene) {
      const { primary, shop } = scene;
      const replicas = await replicasOf(scene);
      for (const replica of replicas) replica.freeze();
      await primary.using(async (redis) => {
        // A frozen replica would still find the writes in its socket when it thawed.
        await redis.client('KILL', 'TYPE', 'replica');
        const head = await redis.get(keysOf(shop).head);
        // A worker that is already waiting for the replicas commits nothing more.
        await eventually('a commit', async () => (await redis.get(keysOf(shop).head)) !== head, 1_000).catch(() => {});
        await sleep(HELD_BACK_MS);
        // A worker would carry the jobs that it fetched over to the new primary, and hide their loss. The pause
        // is itself lost with the primary.
        await new Queue(queueName(shop), { connection: redis }).on('error', () => undefined).pause();
        await sleep(HELD_BACK_MS / 2);
      });
      await primary.kill();
      for (const replica of replicas) replica.thaw();
      await awaitSuccessor(scene);
    },
  },

  /** Under Sentinel, the replica that will win the election is cut off for 2 s, and then the primary is killed. */
  'failover-to-laggard': {
    on: ['sentinel'],
    weight: 1,
    unsettles: true,
    async strike(scene) {
      const laggard = scene.random.pick(await replicasOf(scene));
      const undo = await prefer(laggard, scene.topology);
      // With a wrong password it cannot connect again.
      await laggard.call('CONFIG', 'SET', 'masterauth', 'wrong');
      await laggard.call('CLIENT', 'KILL', 'TYPE', 'master');
      await sleep(2 * HELD_BACK_MS);
      await scene.primary.kill();
      await laggard.call('CONFIG', 'SET', 'masterauth', '');
      await awaitSuccessor(scene);
      await undo();
    },
  },

  /** On a cluster, the shop's slot migrates to another primary. */
  'move-slot': {
    on: ['cluster'],
    weight: 1,
    unsettles: true,
    strike: ({ topology, shop }) => topology.moveSlot(shop, { keysPerStep: 100 }),
  },
};
