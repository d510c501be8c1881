import { until } from './shop.js';

export const MAX = Number.MAX_SAFE_INTEGER;
export const HOUR = 3_600_000;
export const PAST = '2001-01-01T00:00:00.000Z';
export const FUTURE = '2999-01-01T00:00:00.000Z';

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const user = (userId, funds = 0) => ({ type: 'create-user', userId, funds });
export const sale = (saleId, fields) => ({ type: 'create-sale', saleId, ...fields });
export const wallet = (price) => ({ price, payment: 'wallet' });
export const line = (saleId, quantity = 1) => ({ saleId, quantity });
export const order = (userId, lines, fields) => ({ type: 'place-order', userId, lines: [lines].flat(), ...fields });
export const listed = (sellerId, itemId, price) => [
  { type: 'grant-item', userId: sellerId, itemId },
  { type: 'list-item', sellerId, itemId, price },
];

export const verdictOf = (result) => result.reason ?? result.status;

/** How many results had each verdict. */
export function tally(results) {
  const counts = {};
  for (const verdict of results.map(verdictOf)) counts[verdict] = (counts[verdict] ?? 0) + 1;
  return counts;
}

export async function redisNow(redis) {
  const [seconds, micros] = await redis.time();
  return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
}

/** Waits until Redis's clock has reached a time. */
export const clockReaches = (redis, time) => until(async () => (await redisNow(redis)) >= Date.parse(time));

/** Every item of a paged read. */
export async function allPages(read, cursor = undefined) {
  const items = [];
  do {
    const page = await read(cursor);
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor !== null);
  return items;
}

/** Every event after a cursor. */
export async function allEvents(client, cursor = undefined) {
  const events = [];
  for (;;) {
    const page = await client.events({ cursor, limit: 1_000 });
    if (page.items.length === 0) return events;
    events.push(...page.items);
    cursor = page.cursor;
  }
}
