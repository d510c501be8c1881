import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { FORMAT, type Keys, keysOf, REMOVED, REVISION } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';

/* A shop's `format` key says whether the shop exists, and which versions of Stockade may use it. */

const RAISE = luaBeside(import.meta.url, 'raise');

/** A key's value, as MGET gives it. */
type Stored = string | null | undefined;

/**
 * Says why this code may not touch a shop, if it may not. Code that writes or judges passes the stored revision
 * too. Code that only reads or queues leaves it out, and so carries on through later revisions.
 */
export function formatProblem(format: Stored, revision?: Stored): string | undefined {
  if (format === REMOVED) return 'is being removed';
  const newer = (what: string, stored: Stored, known: number) =>
    !stored || Number(stored) <= known
      ? undefined
      : `is stored in ${what} ${stored}, and this version of Stockade knows only ${what} ${known}: upgrade Stockade`;
  return newer('format', format, FORMAT) ?? newer('revision', revision, REVISION);
}

/** Says why a shop's tables cannot be read yet, if they cannot. `converting` is the progress of its conversion. */
export function conversionProblem(format: Stored, converting: Stored) {
  if (converting) return `is being converted to format ${FORMAT}: ${converting}`;
  if (!format || !(Number(format) < FORMAT)) return undefined;
  return `is still stored in format ${format}: start a worker of this version, which converts it to ${FORMAT}`;
}

export const commitProblem = (format: Stored, revision: Stored, converting?: Stored) =>
  formatProblem(format, revision) ?? conversionProblem(format, converting);

/**
 * Shuts out the workers of earlier versions, and marks a shop of an earlier format for conversion. A commit of theirs
 * that is under way either comes before this version's first, or finds the head changed.
 */
export async function raiseFormat(redis: Redis, keys: Keys): Promise<void> {
  await redis.eval(RAISE, 3, keys.format, keys.revision, keys.converting, FORMAT, REVISION, 'not started yet');
}

/** Refuses a shop that no service has served, where a command would wait for ever. Reading it needs today's format. */
export async function requireServed(redis: Redis, shop: string, toRead = false): Promise<void> {
  const keys = keysOf(shop);
  const [format = null, converting] = await redis.mget(keys.format, keys.converting);
  if (format === null || format === REMOVED) {
    throw new StockadeError(
      'unknown_shop',
      `Shop "${shop}" has never been served, or was removed: check the name, or add it with "stockade shops add" or STOCKADE_SHOPS`,
    );
  }
  const problem = formatProblem(format) ?? (toRead ? conversionProblem(format, converting) : undefined);
  if (problem) throw new StockadeError('unavailable', `Shop "${shop}" ${problem}`);
}

/** Lends a connection of its own to an operator's task, which ends with an error if the connection does. */
export function withServedShop<T>(
  target: RedisTarget,
  shop: string,
  use: (redis: Connection, session: Session) => Promise<T>,
): Promise<T> {
  return Session.lend(target, shop, async (session) => {
    await requireServed(session.redis, shop);
    return use(session.redis, session);
  });
}
