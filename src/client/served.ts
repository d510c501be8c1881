import type { Redis } from 'ioredis';
import { messageOf, StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { RefusedError } from '../redis/errors.js';
import { formatProblem } from '../store/head.js';

/** Refuses a shop that no service has served, where a command would wait for ever. */
export async function requireServed(redis: Redis, shop: string): Promise<void> {
  const format = await redis.get(keysOf(shop).format);
  if (format === null) {
    throw new StockadeError(
      'unknown_shop',
      `Shop "${shop}" has never been served: check the name, or add it to STOCKADE_SHOPS`,
    );
  }
  const problem = formatProblem(format);
  if (problem) throw new StockadeError('unavailable', `Shop "${shop}" ${problem}`);
}

/** Whether trying again on a new connection would only meet the same error. */
export const isFinal = (error: unknown) =>
  error instanceof StockadeError || error instanceof RefusedError || /WRONGTYPE|NOPERM/.test(messageOf(error));

export function unavailable(error: unknown, ids?: string[]): StockadeError {
  const code = error instanceof StockadeError ? error.code : 'unavailable';
  return new StockadeError(code, messageOf(error), { ids, cause: error });
}
