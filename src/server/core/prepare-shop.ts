import { FORMAT, keysOf } from '../../contract/names.js';
import { prefixProblem } from '../../queue/prefix.js';
import { durabilityProblems, readPersistence } from '../../redis/durability.js';
import { readInfo } from '../../redis/info.js';
import { luaBeside } from '../../redis/lua.js';
import { permissionProblems } from '../../queue/permissions.js';
import type { Session } from '../../redis/session.js';
import { describeTarget } from '../../redis/target.js';
import { serveOnTerms } from '../../redis/terms.js';
import { SettingsError } from '../../settings/environment.js';
import type { Settings } from '../../settings/service.js';
import { formatProblem } from '../../store/head.js';

const MARK_SERVED = luaBeside(import.meta.url, 'mark-served');
const MARK_REPLICATED = luaBeside(import.meta.url, 'mark-replicated');

export type ShopSettings = Pick<Settings, 'redis' | 'durability' | 'strategy' | 'maxBacklog' | 'keepRejectionsMs'>;

async function problemsOf({ redis, replication }: Session, shop: string, settings: ShopSettings): Promise<string[]> {
  const { redis_version: version = '0' } = await readInfo(redis, 'server');
  if (parseInt(version) < 7) return [`it is version ${version}: Redis 7.0 or later is needed`];

  const minReplicas = settings.redis.minReplicas ?? Number(replication.replicated);
  const [denied, persistence] = await Promise.all([
    permissionProblems(redis, shop, minReplicas > 0),
    readPersistence(redis),
  ]);
  const unsafe = durabilityProblems(persistence, settings.durability, minReplicas);
  const tooNew = denied.length === 0 && formatProblem(await redis.get(keysOf(shop).format));
  return [...denied, ...unsafe, ...(tooNew ? [`the shop ${tooNew}`] : [])];
}

const cannotServe = (shop: string, settings: ShopSettings, problems: string[]) =>
  new SettingsError(`Redis at ${describeTarget(settings.redis)} cannot serve shop "${shop}"`, problems);

async function checkOwnTerms(session: Session, shop: string, settings: ShopSettings): Promise<void> {
  const problems = await problemsOf(session, shop, settings);
  if (problems.length > 0) throw cannotServe(shop, settings, problems);
  if (session.replication.unrecorded) await session.redis.eval(MARK_REPLICATED, 1, keysOf(shop).replicated);
}

/** A relaxed worker also answers the callers of a strict service, and so must hold back whenever that one would. */
async function stricterServiceProblem(session: Session, settings: ShopSettings): Promise<string | undefined> {
  if (settings.durability === session.replication.durability) return undefined;
  const problem = await session.durabilityProblem();
  return problem && `another service of the shop runs with STOCKADE_DURABILITY=strict, and ${problem}`;
}

/** Throws a `SettingsError` unless this primary can keep the promises. */
export async function checkShop(session: Session, shop: string, settings: ShopSettings): Promise<void> {
  await session.replication.freshen();
  await checkOwnTerms(session, shop, settings);
  const problem = await stricterServiceProblem(session, settings);
  if (problem) throw cannotServe(shop, settings, [problem]);
}

/** Checks the primary, and marks the shop as served. It runs on every new connection, and so after every failover. */
export async function prepareShop(session: Session, shop: string, settings: ShopSettings): Promise<void> {
  await checkOwnTerms(session, shop, settings);
  const prefixMove = await prefixProblem(session.redis, shop);
  if (prefixMove) throw cannotServe(shop, settings, [prefixMove]);
  const { redis: target, durability, maxBacklog } = settings;
  const keys = keysOf(shop);
  serveOnTerms(target, keys, { minReplicas: target.minReplicas, durability, maxBacklog });
  // The terms go first, so that no client finds the shop served without them.
  await Promise.all([
    session.replication.refresh(),
    session.redis.eval(MARK_SERVED, 2, keys.format, keys.queuePrefix, FORMAT, session.redis.queuePrefix),
  ]);
  // This passes when the other service stops, so it must not end the start as a `SettingsError` does.
  const problem = await stricterServiceProblem(session, settings);
  if (problem) throw new Error(problem);
}
