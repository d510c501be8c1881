import type { ChainableCommander, Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { firstOf, pair } from '../../store/ids.js';
import { secondNow } from './layout.js';

/*
 * What the shop's sales took, less refunds, by the minute and by the hour. Each grain has an expiring hash for every few
 * periods. A field is a period's number and a currency, which is empty for the shop's funds.
 */

const [MINUTE, HOUR, DAY] = [60, 3_600, 86_400];

const GRAINS = {
  minutes: { seconds: MINUTE, perKey: 60, keptSeconds: 2 * HOUR },
  hours: { seconds: HOUR, perKey: 24, keptSeconds: 32 * DAY },
};
type Grain = keyof typeof GRAINS;

/** What can be shown: so many periods of so many seconds. */
const SPANS = {
  hour: { grain: 'minutes', seconds: MINUTE, count: 60 },
  day: { grain: 'hours', seconds: HOUR, count: 24 },
  month: { grain: 'hours', seconds: DAY, count: 30 },
} as const;
export type Span = keyof typeof SPANS;

export interface Takings {
  /** When each period begins. The last is under way. */
  seconds: number[];
  /** The shop's funds come first, and lack a `currency`. */
  currencies: { currency?: string; total: number; amounts: number[] }[];
}

const keyOf = (keys: Keys, grain: Grain, number: number) => `${keys.stats}takings:${grain}:${number}`;

export function addTakings(multi: ChainableCommander, keys: Keys, second: number, currency: string, amount: number) {
  for (const [grain, { seconds, perKey, keptSeconds }] of Object.entries(GRAINS)) {
    const period = Math.floor(second / seconds);
    const key = keyOf(keys, grain as Grain, Math.floor(period / perKey));
    multi.hincrby(key, pair(String(period), currency), amount).expire(key, keptSeconds);
  }
}

/** A day begins at midnight in a zone that is so many hours ahead of UTC. */
export async function readTakings(redis: Redis, keys: Keys, span: Span, hoursAhead: number): Promise<Takings> {
  const { grain, seconds, count } = SPANS[span];
  const now = secondNow();
  const start = now - ((now + hoursAhead * HOUR) % seconds) - (count - 1) * seconds;
  const [from, to] = [start, now].map((second) => Math.floor(second / GRAINS[grain].seconds / GRAINS[grain].perKey));
  const hashes = Array.from({ length: to! - from! + 1 }, (_, i) => redis.hgetall(keyOf(keys, grain, from! + i)));

  const byCurrency = new Map<string, number[]>();
  for (const [name, amount] of (await Promise.all(hashes)).flatMap((fields) => Object.entries(fields))) {
    const at = Math.floor((Number(firstOf(name)) * GRAINS[grain].seconds - start) / seconds);
    if (at < 0 || at >= count) continue;
    const currency = name.slice(name.indexOf('\t') + 1);
    if (!byCurrency.has(currency)) byCurrency.set(currency, Array<number>(count).fill(0));
    byCurrency.get(currency)![at]! += Number(amount);
  }
  return {
    seconds: Array.from({ length: count }, (_, i) => start + i * seconds),
    currencies: [...byCurrency.keys()].sort().map((currency) => {
      const amounts = byCurrency.get(currency)!;
      return { currency: currency || undefined, total: amounts.reduce((sum, amount) => sum + amount), amounts };
    }),
  };
}
