import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { numberOf } from '../../store/cursors.js';
import { earliestCursor } from '../../store/followers.js';
import type { Step } from '../../store/step.js';
import { tablePages } from '../../store/walk.js';
import { asShopper, inlineEvents, isBlank, shoppers } from '../users/shoppers.js';
import { forgetEvents, listAfter } from './forget.js';
import { historyPages, inPage, pageOf } from './pages.js';

/** Takes the pruned events out of every history. Reads pass over them meanwhile. */
export async function* pruneHistories(redis: Redis, keys: Keys): AsyncGenerator<Step[]> {
  const prunedTo = numberOf(await earliestCursor(redis, keys));
  if (prunedTo === 0) return;

  const hasPruned = (read: () => number[]) => {
    try {
      return read().some((number) => number <= prunedTo);
    } catch {
      // Damage is for the audit to report.
      return false;
    }
  };

  const pruneShopper = (userId: string): Step => ({
    peek: (draft) => shoppers(draft).peek(userId),
    decide(draft) {
      if (!shoppers(draft).get(userId)) return;
      if (isBlank(forgetEvents(draft, userId, prunedTo))) shoppers(draft).delete(userId);
    },
  });
  for await (const page of tablePages(redis, keys, shoppers)) {
    const stale = page.filter(([, stored]) => hasPruned(() => inlineEvents(asShopper.decode(stored))));
    yield stale.map(([userId]) => pruneShopper(userId));
  }

  const prunePage = (page: string): Step => ({
    peek: () => undefined,
    decide(draft) {
      const { userId, numbers } = inPage(page);
      const rest = listAfter(numbers, prunedTo);
      historyPages(draft).remove(page);
      if (rest) historyPages(draft).add(pageOf(userId, rest));
    },
  });
  for await (const members of tablePages(redis, keys, historyPages)) {
    const pages = members.map(([page]) => page);
    yield pages.filter((page) => hasPruned(() => inPage(page).numbers)).map(prunePage);
  }
}
