import { FORMAT, keysOf } from '../contract/names.js';
import { durabilityProblems } from '../redis/durability.js';
import type { Session } from '../redis/session.js';
import { describeTarget } from '../redis/target.js';
import { SettingsError } from '../settings/environment.js';
import type { Settings } from '../settings/service.js';
import { formatProblem } from '../store/head.js';

export type ShopSettings = Pick<Settings, 'redis' | 'durability' | 'strategy' | 'maxBacklog' | 'keepRejectionsMs'>;

/** Checks that a primary can keep the promises, and marks the shop as served. It runs on every new connection. */
export async function prepareShop({ redis }: Session, shop: string, settings: ShopSettings): Promise<void> {
  const keys = keysOf(shop);
  const problems = await durabilityProblems(redis, settings.redis, settings.durability);
  const [format, maxBacklog] = await redis.mget(keys.format, keys.admission);
  const tooNew = formatProblem(format);
  if (tooNew) problems.push(`the shop ${tooNew}`);
  if (problems.length > 0) {
    throw new SettingsError(`Redis at ${describeTarget(settings.redis)} cannot serve shop "${shop}"`, problems);
  }

  if (Number(maxBacklog) !== settings.maxBacklog) await redis.set(keys.admission, settings.maxBacklog);
  if (format === null) await redis.set(keys.format, FORMAT, 'NX');
}
