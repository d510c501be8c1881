import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, StockadeError } from '../../contract/errors.js';
import { DEFAULT_QUEUE_PREFIX, keysOf, queueName, REMOVED } from '../../contract/names.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside } from '../../redis/lua.js';
import { setEvenIfFull } from '../../redis/pressure.js';
import { Session } from '../../redis/session.js';
import type { RedisTarget } from '../../redis/target.js';
import { readPolicy, stopServing } from '../../redis/policy.js';
import type { Settings } from '../../settings/service.js';
import { archiveState, readArchiveState, STATE } from '../../store/archive/state.js';
import { MIRROR, readFollower, removeFollower } from '../../store/followers.js';
import { changeListing, isLive, LIST, type Listing, readList } from '../../store/shop-list.js';
import { databaseIn } from '../archive/check.js';

const DELETE_KEYS = luaBeside(import.meta.url, 'delete-keys');

/** A client trusts its last look at a shop for a second. A service that has died is not waited out. */
const LET_GO_MS = { clients: 1_100, services: 6_000, look: 50 };
const KEYS_PER_SCAN = 1_000;

/** Where a shop may have rows, as far as this process knows. */
export type Databases = Pick<Settings, 'postgresUrl' | 'redis'>;

/** Deletes all that a shop has outside Redis. It throws if some is left, and is safe to run again. */
async function deleteRows(redis: Connection, shop: string, databases: Databases): Promise<void> {
  const [keys, { postgresUrl }] = [keysOf(shop), databases];
  const [archived, database] = [await readArchiveState(redis, keys), databaseIn(databases)];
  if (archived) {
    if (!database) throw new Error('It has rows in an archive: set STOCKADE_ARCHIVE_URL to that');
    // Once this is noted, a missing archive no longer means that the setting names the wrong database.
    if (!(await redis.exists(keys.archiveFound))) await database.check(archived);
    await setEvenIfFull(redis, keys.archiveFound, '1');
    await database.delete(archived.archiveId);
    await redis.hdel(archiveState.key(keys), STATE);
  }
  const mirror = await readFollower(redis, keys, MIRROR);
  // Most commands never need PostgreSQL's driver.
  const { deleteMirrored } = postgresUrl ? await import('./mirror-rows.js') : {};
  if (await deleteMirrored?.(postgresUrl!, shop, mirror?.target)) await removeFollower(redis, keys, MIRROR);
  else if (mirror) throw new Error(`It has rows in the mirror at ${mirror.target}: set STOCKADE_POSTGRES_URL to that`);
}

/** Deletes a removed shop's keys and queues, unless its name is in use again. `format` goes last, as it bars the rest. */
export async function deleteKeys(redis: Connection, shop: string, queuePrefix: string): Promise<void> {
  const keys = keysOf(shop);
  const prefixes = [await redis.get(keys.queuePrefix), queuePrefix, DEFAULT_QUEUE_PREFIX];
  // Another shop's key can hold any text, but not at its start.
  const starts = [keys.prefix, ...prefixes.flatMap((prefix) => (prefix ? `${prefix}:${queueName(shop)}` : []))];
  const last = [keys.queuePrefix, keys.format];
  const unlink = (names: string[]) => redis.eval(DELETE_KEYS, names.length + 1, keys.format, ...names, REMOVED);
  for await (const found of redis.scanStream({ match: `*{${shop}}*`, count: KEYS_PER_SCAN })) {
    const own = (found as string[]).filter(
      (key) => starts.some((start) => key.startsWith(start)) && !last.includes(key),
    );
    for (let from = 0; from < own.length; from += KEYS_PER_SCAN)
      if (!(await unlink(own.slice(from, from + KEYS_PER_SCAN)))) return;
  }
  await unlink(last);
}

/**
 * Deletes a shop with all its data, and says whether there was one. The list is told first, so that no service takes
 * what follows for a loss. With `force`, rows outside Redis that cannot be deleted stay.
 */
export function removeShop(target: RedisTarget, name: string, databases: Databases, force = false): Promise<boolean> {
  const keys = keysOf(name);
  return Session.lend(target, LIST, (list) =>
    Session.lend(target, name, async (shop) => {
      const { redis } = shop;
      const listing = await beginRemoval(list, shop, name);
      if (!listing) return false;
      try {
        await list.fenced();
        await setEvenIfFull(redis, keys.format, REMOVED);
        await untilLetGo(redis, target, name);
        // Someone else may have finished meanwhile, and added the name again.
        if ((await redis.get(keys.format)) === REMOVED)
          await deleteRows(redis, name, databases).catch((error: Error) => force || Promise.reject(error));
        await deleteKeys(redis, name, list.redis.queuePrefix);
        await shop.replicated();
        // The wait for replicas may have written it.
        await redis.del(keys.fence);
        await changeListing(list.redis, name, listing, { ...listing, state: 'removed' });
        await list.fenced();
        return true;
      } catch (cause) {
        const message = `Shop "${name}" is closed, but its removal has not finished. Remove it again. ${messageOf(cause)}`;
        throw new StockadeError('unavailable', message, { cause });
      }
    }),
  );
}

async function beginRemoval(list: Session, { redis }: Session, name: string): Promise<Listing | undefined> {
  for (;;) {
    const listing = (await readList(list.redis)).get(name);
    if (listing?.state === 'removing') return listing;
    if (!isLive(listing) && !(await redis.exists(keysOf(name).format))) {
      if (listing) await deleteKeys(redis, name, list.redis.queuePrefix);
      return undefined;
    }
    const next = { state: 'removing', removals: (listing?.removals ?? 0) + 1 } as const;
    if (await changeListing(list.redis, name, listing, next)) return next;
  }
}

async function untilLetGo(redis: Connection, target: RedisTarget, shop: string): Promise<void> {
  const deadline = performance.now() + LET_GO_MS.services;
  await sleep(LET_GO_MS.clients);
  while (performance.now() < deadline && (await readPolicy(redis, target, keysOf(shop))).services > 0)
    await sleep(LET_GO_MS.look);
}

/** What a service does once it has stopped all its work for a shop that was removed. The removal waits for this. */
export async function leaveRemovedShop(name: string, settings: Settings): Promise<void> {
  const keys = keysOf(name);
  const field = stopServing(settings.redis, keys);
  await Session.lend(settings.redis, name, async ({ redis }) => {
    const format = await redis.get(keys.format);
    // The removal did not wait for this process, which may since have written something.
    if (format === null) return deleteKeys(redis, name, redis.queuePrefix);
    const state = await Session.lend(
      settings.redis,
      LIST,
      async (list) => (await readList(list.redis)).get(name)?.state,
    );
    // Whoever removes the shop may not know its databases. What is left here, the removal reports.
    if (state === 'removing' && settings.role !== 'api') await deleteRows(redis, name, settings).catch(() => undefined);
    if (field) await redis.hdel(keys.replicated, field);
  });
}
