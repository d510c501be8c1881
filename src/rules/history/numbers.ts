import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { readAtOnce } from '../../store/at-once.js';
import { numberOf, START } from '../../store/cursors.js';
import { lexRange } from '../../store/sorted-index.js';
import { PRUNE_MARKS, totals } from '../../store/totals.js';
import { asShopper, inlineEvents, shoppers } from '../users/shoppers.js';
import { historyPages, inPage, NUMBERS_PER_PAGE, pageBound } from './pages.js';

export interface HistoryRange {
  userId: string;
  /** The number next to the range, and outside it. */
  from: number;
  newestFirst: boolean;
  limit: number;
}

/** The numbers of a user's kept events in a range, and that of the last event that was pruned. */
export async function readHistory(redis: Redis, keys: Keys, { userId, from, newestFirst, limit }: HistoryRange) {
  const [first, last] = lexRange(userId);
  const bound = `[${pageBound(userId, from)}`;
  const enough = Math.ceil(limit / NUMBERS_PER_PAGE) + 1;
  const pages = historyPages.key(keys);
  const [mark, shopper, later, earlier] = await readAtOnce<[string | null, string | null, string[], string[]]>(
    redis,
    ['HGET', totals.key(keys), PRUNE_MARKS.events],
    ['HGET', shoppers.key(keys), userId],
    // The first of these may reach back past the bound.
    ['ZRANGE', pages, bound, last, 'BYLEX', 'LIMIT', '0', String(newestFirst ? 1 : enough)],
    ['ZRANGE', pages, bound, first, 'BYLEX', 'REV', 'LIMIT', '0', String(newestFirst ? enough : 0)],
  );
  const prunedTo = numberOf(mark ?? START);
  const numbers = [...later, ...earlier]
    .flatMap((page) => inPage(page).numbers)
    .concat(shopper ? inlineEvents(asShopper.decode(shopper)) : [])
    .filter((number) => number > prunedTo && (newestFirst ? number < from : number > from))
    .sort((a, b) => (newestFirst ? b - a : a - b));
  return { numbers: numbers.slice(0, limit), prunedTo };
}
