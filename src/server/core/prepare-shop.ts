import type { Redis } from 'ioredis';
import { FORMAT, keysOf, REMOVED } from '../../contract/names.js';
import { permissionProblems, refusedOnTheWay } from '../../queue/permissions.js';
import { claimPrefix, prefixProblem } from '../../queue/prefix.js';
import type { Connection } from '../../redis/connection.js';
import { durabilityProblems, mayEvict, readPersistence } from '../../redis/durability.js';
import { readInfo } from '../../redis/info.js';
import { luaBeside } from '../../redis/lua.js';
import { isServing, serveWithPolicy, type ServicePolicy } from '../../redis/policy.js';
import type { Session } from '../../redis/session.js';
import { describeTarget, type RedisTarget } from '../../redis/target.js';
import { SettingsError } from '../../settings/environment.js';
import type { Settings } from '../../settings/service.js';
import { formatProblem } from '../../store/format.js';
import { pluginProblem, readPlugins } from '../../tables/plugins.js';

const MARK_SERVED = luaBeside(import.meta.url, 'mark-served');
const MARK_REPLICATED = luaBeside(import.meta.url, 'mark-replicated');

/** The targets where no proxy refuses a command that we need. One probe answers that for all their shops. */
const probed = new WeakSet<RedisTarget>();

export type ShopSettings = Pick<
  Settings,
  'redis' | 'durability' | 'strategy' | 'maxBacklog' | 'keepRejectionsMs' | 'role' | 'namesQueuePrefix'
> &
  Partial<Pick<Settings, 'plugins' | 'archiveAfterMs'>>;

export type Unfitness = 'version' | 'commands' | 'eviction' | 'persistence' | 'format' | 'plugins' | 'prefix';

/** Redis answers, but cannot serve the shop. The `kind` is that of the first problem. */
export class UnfitError extends SettingsError {
  constructor(
    readonly kind: Unfitness,
    shop: string,
    { redis }: ShopSettings,
    problems: string[],
  ) {
    super(`Redis at ${describeTarget(redis)} cannot serve shop "${shop}"`, problems);
  }
}

/** Each commit checks this too. A service that only takes requests runs no plug-in. */
export async function lackedPlugin(redis: Redis, shop: string, { role, plugins = [] }: ShopSettings) {
  if (role === 'api') return undefined;
  return pluginProblem(
    await readPlugins(redis, keysOf(shop)),
    plugins.map(({ manifest }) => manifest),
  );
}

/** Whether the shop has no record of one of these plug-ins, not even as removed. */
export async function isForgotten(redis: Redis, shop: string, { plugins = [] }: ShopSettings): Promise<boolean> {
  const known = plugins.length > 0 ? await readPlugins(redis, keysOf(shop)) : [];
  return plugins.some(({ manifest }) => !known.some(({ name }) => name === manifest.name));
}

export const policyOf = ({ redis, durability, maxBacklog, role }: ShopSettings): ServicePolicy => ({
  minReplicas: redis.minReplicas,
  durability,
  maxBacklog,
  apiOnly: role === 'api',
});

async function checkServer({ redis, replication }: Session, shop: string, settings: ShopSettings): Promise<void> {
  const { redis_version: version = '0' } = await readInfo(redis, 'server');
  if (parseInt(version) < 7) {
    throw new UnfitError('version', shop, settings, [`it is version ${version}: Redis 7.0 or later is needed`]);
  }

  const minReplicas = settings.redis.minReplicas ?? Number(replication.replicated);
  const [denied, persistence] = await Promise.all([
    permissionProblems(redis, shop, minReplicas > 0),
    readPersistence(redis),
  ]);
  const unsafe = durabilityProblems(persistence, settings.durability, minReplicas);
  if (denied.length > 0) throw new UnfitError('commands', shop, settings, [...denied, ...unsafe]);
  if (unsafe.length > 0)
    throw new UnfitError(mayEvict(persistence) ? 'eviction' : 'persistence', shop, settings, unsafe);
}

async function checkContents(redis: Redis, shop: string, settings: ShopSettings, confirm?: () => Promise<void>) {
  const format = await redis.get(keysOf(shop).format);
  if (format === null || format === REMOVED) await confirm?.();
  const tooNew = formatProblem(format);
  if (tooNew) throw new UnfitError('format', shop, settings, [`the shop ${tooNew}`]);
  const lacking = await lackedPlugin(redis, shop, settings);
  if (lacking) throw new UnfitError('plugins', shop, settings, [`the shop ${lacking}`]);
}

async function checkOwnPolicy(session: Session, shop: string, settings: ShopSettings, confirm?: () => Promise<void>) {
  const { redis, replication } = session;
  await checkServer(session, shop, settings);
  await checkContents(redis, shop, settings, confirm);
  if (replication.unrecorded) await redis.eval(MARK_REPLICATED, 1, keysOf(shop).replicated);
}

async function checkPrefix(redis: Connection, shop: string, settings: ShopSettings): Promise<void> {
  const moved = await prefixProblem(redis, shop);
  if (moved) throw new UnfitError('prefix', shop, settings, [moved]);
}

/** The part of `checkShop` that depends on the shop's keys, and not on the server. */
export async function checkStored(redis: Connection, shop: string, settings: ShopSettings): Promise<void> {
  await checkContents(redis, shop, settings);
  await checkPrefix(redis, shop, settings);
}

/** A relaxed worker also answers the callers of a strict service, and so must hold back whenever that one would. */
async function stricterServiceProblem(session: Session, settings: ShopSettings): Promise<string | undefined> {
  if (settings.durability === session.replication.durability) return undefined;
  const problem = await session.durabilityProblem();
  return problem && `another service of the shop runs with STOCKADE_DURABILITY=strict, and ${problem}`;
}

/** Throws an `UnfitError` unless this primary can keep the promises. */
export async function checkShop(session: Session, shop: string, settings: ShopSettings): Promise<void> {
  await session.replication.freshen();
  await checkOwnPolicy(session, shop, settings);
  await checkPrefix(session.redis, shop, settings);
  const problem = await stricterServiceProblem(session, settings);
  if (problem) throw new UnfitError('persistence', shop, settings, [problem]);
}

/**
 * Checks the primary, and marks the shop as served. It runs on every new connection, and so after every failover and
 * whenever the shop wakes. `confirm` is asked before a shop that Redis does not have is made, and refuses by throwing.
 */
export async function prepareShop(
  session: Session,
  shop: string,
  settings: ShopSettings,
  confirm?: () => Promise<void>,
) {
  const { redis: target } = settings;
  const keys = keysOf(shop);
  const starting = !isServing(target, keys);
  await checkOwnPolicy(session, shop, settings, confirm);
  const refused = probed.has(target) ? [] : await refusedOnTheWay(target, shop);
  if (refused.length > 0) throw new UnfitError('commands', shop, settings, refused);
  probed.add(target);
  // Only a prefix that is set explicitly moves the queue, and only a service with a worker, which will read it there.
  const mayMove = settings.namesQueuePrefix && settings.role !== 'api';
  const elsewhere = await claimPrefix(session, shop, { starting, mayMove });
  if (elsewhere) throw new UnfitError('prefix', shop, settings, [elsewhere]);

  serveWithPolicy(target, keys, policyOf(settings));
  // The policy goes first, so that no client finds the shop served without it.
  await Promise.all([session.replication.refresh(), session.redis.eval(MARK_SERVED, 1, keys.format, FORMAT)]);
  const problem = await stricterServiceProblem(session, settings);
  if (problem) throw new OutrankedError(problem);
}

/** This passes when the stricter service stops, so it must not end the start as a `SettingsError` does. */
export class OutrankedError extends Error {}
