// What it takes to understand a round that went wrong.
import { createWriteStream } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { keysOf, queueName } from '../../dist/contract/names.js';

const ANSWER_WITHIN_MS = 3_000;

const orError = (asking) => asking.catch((error) => error.message);

export const queueKey = (shop, name) => `bull:${queueName(shop)}:${name}`;

/** Who holds each lease, and where the jobs are. An active job shows whose lock is on it. */
async function shopOn(redis, shop) {
  const keys = keysOf(shop);
  const [head, loss, lead, turn, lock] = await redis.mget(keys.head, keys.loss, keys.lead, keys.turn, keys.lock);
  const active = await redis.lrange(queueKey(shop, 'active'), -5, -1);
  return {
    ...{ head, loss, lead, turn, lock },
    paused: await redis.hexists(queueKey(shop, 'meta'), 'paused'),
    waiting: await redis.llen(queueKey(shop, 'wait')),
    active: await redis.llen(queueKey(shop, 'active')),
    delayed: await redis.zcard(queueKey(shop, 'delayed')),
    failed: await redis.zcard(queueKey(shop, 'failed')),
    oldestActive: await Promise.all(active.map(async (id) => [id, await redis.get(queueKey(shop, `${id}:lock`))])),
  };
}

/** Asks every node, since they may not agree on which is the primary. */
const nodeState = (node, traffic) =>
  node.using(async (redis) => ({
    replication: await redis.info('replication'),
    cluster: await orError(redis.cluster('NODES')),
    clients: await redis.client('LIST'),
    shops: await Promise.all(traffic.map(async ({ shop }) => [shop, await orError(shopOn(redis, shop))])),
  }));

/** What the callers, the services and the nodes each say of themselves just now. */
export async function describeRound({ topology, workers = [], traffic = [] }) {
  const ready = (worker) => worker.request('/readyz', { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
  const [services, nodes] = await Promise.all([
    Promise.all(
      workers.map(async (worker) => ({
        strategy: worker.strategy,
        busy: worker.busy,
        ready: await orError(ready(worker)),
        metrics: (await worker.metrics()).match(/^stockade_(?!\w+_bucket).*/gm),
      })),
    ),
    Promise.all(
      (topology?.nodes ?? []).map(async (node) => [node.port, node.up && (await orError(nodeState(node, traffic)))]),
    ),
  ]);
  const callers = traffic.map(({ shop, waiting, answers, lastError }) => ({ shop, waiting, answers, lastError }));
  return { at: new Date(), callers, services, nodes: Object.fromEntries(nodes) };
}

function writeLines(path, items, lineOf) {
  return pipeline(function* () {
    for (const item of items) yield `${lineOf(item)}\n`;
  }, createWriteStream(path));
}

/** `state` is from `describeRound`. Each node's folder has its log, its settings and its data. */
export async function keepEvidence(
  dir,
  state,
  { notes, topology, workers = [], traffic = [], auctions, handlers, archive },
) {
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, 'state.json'), JSON.stringify(state, null, 2));
  await writeLines(join(dir, 'round.log'), notes, String);
  for (const { strategy, output } of workers) await writeFile(join(dir, `${strategy}.log`), output);
  for (const { shop, ledger } of traffic) {
    await writeLines(join(dir, `${shop}-commands.jsonl`), ledger.entries.values(), JSON.stringify);
    await writeLines(join(dir, `${shop}-events.jsonl`), ledger.followed, String);
  }
  for (const node of [...(topology?.nodes ?? []), ...(topology?.sentinels ?? [])]) {
    node.freeze();
    await cp(node.dir, join(dir, `node-${node.port}`), { recursive: true });
  }
  if (auctions) await writeLines(join(dir, 'auctions-commands.jsonl'), auctions.told.values(), JSON.stringify);
  if (handlers) await cp(handlers.dir, join(dir, 'handlers'), { recursive: true });
  if (archive) await writeLines(join(dir, 'archive.jsonl'), await archive.everyCell(), JSON.stringify);
}
