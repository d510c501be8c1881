import { usersOf } from '../../contract/events.js';
import type { Draft } from '../../store/draft.js';
import { lastEventOf } from '../../store/head.js';
import type { JournalEntry } from '../../store/journal.js';
import type { Backfill } from '../../store/migration.js';
import type { Step } from '../../store/step.js';
import { totals } from '../../store/totals.js';
import { journalPages } from '../../store/walk.js';
import { eventOf } from '../events.js';
import { editShopper, shoppers } from '../users/shoppers.js';
import { withEvent } from './pages.js';

/** The total that says up to which event of format 1 the histories reach. */
const INDEXED = 'indexed-events';
/** Commands wait behind no more than this many. */
const EVENTS_PER_COMMIT = 500;

function indexEvent(entry: JournalEntry, index: number): Step {
  const number = entry.first + index;
  let userIds: string[] | undefined;
  const users = () => (userIds ??= usersOf(eventOf(entry, index)));
  return {
    peek(draft: Draft) {
      totals(draft).peek(INDEXED);
      for (const userId of users()) shoppers(draft).peek(userId);
    },
    decide(draft: Draft) {
      if ((totals(draft).get(INDEXED) ?? 0n) >= number) return;
      for (const userId of users()) {
        const shopper = editShopper(draft, userId);
        shopper.oldEvents = withEvent(draft, userId, shopper.oldEvents, number);
      }
      totals(draft).set(BigInt(number), INDEXED);
    },
  };
}

/** Enters the events of format 1, which are those without a tag, in their users' histories. */
export const backfillHistories: Backfill = async function* (redis, keys) {
  const [head, indexed] = await Promise.all([redis.get(keys.head), redis.hget(totals.key(keys), INDEXED)]);
  for await (const entries of journalPages(redis, keys.journal, lastEventOf(head), Number(indexed))) {
    const old = entries.filter(({ tag }) => tag === undefined);
    const steps = old.flatMap((entry) => entry.lines.map((_, i) => indexEvent(entry, i)));
    while (steps.length > 0) yield steps.splice(0, EVENTS_PER_COMMIT);
    if (old.length < entries.length) return;
  }
};
