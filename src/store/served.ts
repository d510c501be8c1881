import type { Redis } from 'ioredis';
import { StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { formatProblem } from './head.js';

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
