import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { StockadeError } from '../../contract/errors.js';
import type { Keys } from '../../contract/names.js';
import { explain, id } from '../../contract/values.js';
import type { Engine } from '../../engine/engine.js';
import type { Connection } from '../../redis/connection.js';
import type { RedisTarget } from '../../redis/target.js';
import { Erasure } from '../../rules/erasure/erasure.js';
import {
  announceErasure,
  detachEvent,
  emptyPersonal,
  eraseEvent,
  eraseFromOrder,
  eraseFromSale,
} from '../../rules/erasure/stored.js';
import { numberOf } from '../../store/cursors.js';
import { listFollowers, STALE_AFTER_MS } from '../../store/followers.js';
import { lastEventOf } from '../../store/head.js';
import { firstOf } from '../../store/ids.js';
import type { Step } from '../../store/step.js';
import { deleteRow } from '../../store/tidy.js';
import { encodeEvent, ordersBehind, type StoredEvent } from '../../tables/events.js';
import { orders, prunedOrders } from '../../tables/orders.js';
import { readPlugins } from '../../tables/plugins.js';
import { mentions } from '../../tables/users.js';
import { findArchive } from '../archive.js';
import { runAll, withOwnEngine } from '../own-engine.js';
import { deletePrunedPages } from '../prune/steps.js';
import { ArchiveEraser } from './archive.js';
import { editJournal, historiesOf } from './events.js';
import { Finder } from './finder.js';
import { eraseFromHandlers } from './handlers.js';
import { JobEraser } from './jobs.js';
import { PluginEraser } from './plugins.js';
import { rewriteAofs } from './rewrite-aof.js';

/** How long the mirror may make no progress. */
const WAIT_FOR_MIRROR_MS = 10_000;

export interface EraseOptions {
  userIds: string[];
  rewriteAof?: boolean | undefined;
  /** Called after each page, with what is being done and how much has been read. */
  onProgress?: (stage: string, read: number) => void;
}

export interface EraseReport {
  /** The shop's name. */
  shop: string;
  /** How many users were named. */
  users: number;
  /** The ids of which Redis had no trace. Check them for typing errors. */
  unknownUsers: string[];
  /** How many names were emptied. */
  names: number;
  /** How many orders lost something. */
  orders: number;
  /** The same for sales. */
  sales: number;
  /** The same for events. */
  events: number;
  /** The same for jobs. */
  jobs: number;
  /** The same for plug-ins' rows. */
  rows: number;
  /** The same for their timers. */
  timers: number;
  /** The same for their results. */
  results: number;
  /** Batches at the size limit that could not be packed again. Run it again once they are gone. */
  jobsLeft: string[];
  /** `none`, `erased`, or `behind` if it is not running or got no further in 10 s. It erases when it catches up. */
  mirror: 'none' | 'erased' | 'behind';
  /** `none`, `erased`, or `kept` in moves that a restore took back, until the archive is compacted. */
  archive: 'none' | 'erased' | 'kept';
  /** `off`, `rewritten`, or `kept` if an append-only file still has the text. */
  aof: 'off' | 'rewritten' | 'kept';
  /** For each server that could not be seen to be rid of the text, why. */
  serversLeft: string[];
}

function checked(userId: string): string {
  const { data, error } = id.safeParse(userId);
  if (error) throw new StockadeError('invalid', `The user id ${JSON.stringify(userId)} ${explain(error)}`);
  return data;
}

/**
 * Removes users' names, and the metadata of commands about them. It may be stopped and run again at any point: the
 * journal and the mentions, which tell what else to erase, are changed last.
 */
export async function eraseUsers(target: RedisTarget, shop: string, options: EraseOptions): Promise<EraseReport> {
  const users = new Set(options.userIds.map(checked));
  return withOwnEngine(target, shop, 'erasure', async (redis, engine, session) => {
    const { keys } = engine;
    await findArchive(redis, target, shop);
    const archive = new ArchiveEraser(session, engine);
    let read = 0;
    const onPage = (more: number) => options.onProgress?.('Reading', (read += more));
    const erasure = new Erasure(users, new Map((await readPlugins(redis, keys)).map((it) => [it.name, it])));
    const finder = new Finder(redis, keys, erasure, onPage);
    const plugins = new PluginEraser(redis, shop, engine, erasure, archive, onPage);
    const jobs = new JobEraser(redis, shop, engine, erasure, finder);

    await finder.readHistories();
    await finder.readTables();
    // The second round is for what workers decided during the first.
    for (let round = 0; round < 2; round++) {
      await jobs.run();
      if (round === 0) await jobs.settle();
      await finder.readHistories();
    }
    await plugins.eraseTables();
    const changed = await eraseRows(redis, engine, erasure, finder);
    await archive.eraseOrders(erasure);

    // New events showed the orders' metadata until the orders were erased, so read on.
    await finder.readHistories();
    await plugins.eraseResults();
    const events = new Set(finder.events.showing);
    const erased = (event: StoredEvent) => eraseEvent(erasure, event);
    const losesText = (event: StoredEvent) => encodeEvent(erased(event)) !== encodeEvent(event.line);
    const numbers = [...finder.events.about, ...(await finder.readCopies())];
    await editJournal(redis, engine, numbers, losesText, erased, (edited) => {
      for (const number of edited) events.add(number);
      options.onProgress?.('Erasing events', events.size);
    });
    const archived = await archive.eraseEvents();
    const handlerJobs = await eraseFromHandlers(redis, shop, new Set([...finder.events.about, ...events]));
    await deletePrunedPages(redis, engine);
    await runAll(
      engine,
      finder.mentions.map((key) => deleteRow(mentions, key)),
    );

    // Jobs were changed outside the engine, so those writes must be durable before a commit announces the erasure.
    await session.fenced();
    const runId = `erase:${randomUUID()}`;
    const known = await runAll(
      engine,
      [...users].map((userId) => announceErasure(runId, userId, erasure.personal)),
    );
    const mentioned = new Set(finder.mentions.map(firstOf));
    const [mirror, files] = await Promise.all([
      awaitMirror(redis, keys),
      rewriteAofs(redis, target, options.rewriteAof ?? true),
      awaitWebhooks(redis, keys, finder.lastEvent),
    ]);
    return {
      shop,
      users: users.size,
      unknownUsers: [...users].filter((userId, i) => !known[i] && !mentioned.has(userId)),
      ...changed,
      events: events.size,
      jobs: jobs.changed.size + handlerJobs,
      ...plugins.changed,
      jobsLeft: [...jobs.left],
      mirror,
      archive: archived,
      ...files,
    };
  });
}

/** Erases everything but jobs and events, and counts the rows that lost something. */
async function eraseRows(redis: Connection, engine: Engine, erasure: Erasure, finder: Finder) {
  const count = async (ids: Iterable<string>, stepFor: (id: string) => Step<boolean>) =>
    (await runAll(engine, [...ids].map(stepFor))).filter(Boolean).length;

  // An event is shown from its order's row. For another user's order, it may first need a copy of what the row loses.
  const others = erasure.ordersOfOthers();
  const orderIds = new Set(others.keys());
  const rests = ({ line }: StoredEvent) => ordersBehind(line).some((orderId) => orderIds.has(orderId));
  const numbers = await historiesOf(redis, engine.keys, new Set(others.values()));
  await editJournal(redis, engine, numbers, rests, (event, draft) => detachEvent(draft, event, orderIds));

  const { orderId: losing, saleId: losingSales } = erasure.losses;
  const changed = {
    names: 0,
    orders: await count(losing.keys(), (orderId) => eraseFromOrder(erasure, orders, orderId)),
    sales: await count(losingSales.keys(), (saleId) => eraseFromSale(erasure, saleId)),
  };
  await count(losing.keys(), (orderId) => eraseFromOrder(erasure, prunedOrders, orderId));
  for await (const [table, keys] of finder.readPersonal())
    changed.names += await count(keys, (key) => emptyPersonal(table, key));
  return changed;
}

async function awaitMirror(redis: Connection, keys: Keys): Promise<EraseReport['mirror']> {
  const last = lastEventOf(await redis.get(keys.head));
  for (let reached = -1, reachedAt = 0; ; await sleep(50)) {
    const mirror = (await listFollowers(redis, keys)).find(({ kind }) => kind === 'mirror');
    if (!mirror) return 'none';
    if (numberOf(mirror.cursor) > reached) [reached, reachedAt] = [numberOf(mirror.cursor), performance.now()];
    if (reached >= last) return 'erased';
    if (mirror.state !== 'running' || performance.now() > reachedAt + WAIT_FOR_MIRROR_MS) return 'behind';
  }
}

/** Waits until no webhook would still send an event up to `last` as it read it before. */
async function awaitWebhooks(redis: Connection, keys: Keys, last: number): Promise<void> {
  for (const deadline = performance.now() + STALE_AFTER_MS; performance.now() < deadline; await sleep(50)) {
    const followers = await listFollowers(redis, keys);
    const running = followers.filter(({ kind, attended }) => kind === 'webhook' && attended);
    if (running.every(({ cursor, parked }) => numberOf(cursor) >= last && parked === 0)) return;
  }
}
