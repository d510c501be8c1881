import { usersOf } from '../../contract/events.js';
import { type Audit, firstOf, quote } from '../../store/audit/declare.js';
import { pair } from '../../store/codecs.js';
import { migrationState } from '../../store/migration.js';
import { journalPages } from '../../store/walk.js';
import { eventOf } from '../events.js';
import { asShopper, inlineEvents, shoppers } from '../users/shoppers.js';
import { readHistory } from './numbers.js';
import { historyPages, inPage } from './pages.js';

/** Comparing every event would double the time of an audit. */
const EVENTS_COMPARED = 50_000;
const LOOK_UPS = 100;

/** Every history can be read, and has just those of the latest events that are about its user. */
export async function auditHistories({ source, findings }: Audit): Promise<void> {
  const { redis, keys } = source;
  if ((await migrationState(redis, keys)) !== 'done') return;
  const { lastEvent, lastPruned } = await source.moment();
  const after = Math.max(lastPruned, lastEvent - EVENTS_COMPARED);

  const expected = new Set<string>();
  const readable = new Set<number>();
  for await (const entries of journalPages(redis, keys.journal, lastEvent, after)) {
    for (const entry of entries) {
      for (let i = Math.max(after + 1 - entry.first, 0); i < entry.lines.length; i++) {
        try {
          for (const userId of usersOf(eventOf(entry, i))) expected.add(pair(userId, entry.first + i));
          readable.add(entry.first + i);
        } catch {
          // The audit of the journal reports it.
        }
      }
    }
  }

  const unseen = new Set(expected);
  function see(userId: string, read: () => number[]): void {
    for (const number of findings.decode('The history of user', userId, read) ?? []) {
      if (number <= after || !readable.has(number)) continue;
      const entry = pair(userId, number);
      if (expected.has(entry)) unseen.delete(entry);
      else findings.add('journal', `The history of user ${quote(userId)} has event ${number}, which is not about them`);
    }
  }
  await source.scan(shoppers, (userId, stored) => see(userId, () => inlineEvents(asShopper.decode(stored))));
  await source.scan(historyPages, (page) => see(firstOf(page), () => inPage(page).numbers));

  // A scan can miss a page that a prune shortens.
  for (const [userId = '', digits] of [...unseen].slice(0, LOOK_UPS).map((entry) => entry.split('\t'))) {
    const number = Number(digits);
    const range = { userId, from: number - 1, newestFirst: false, limit: 1 };
    const found = await readHistory(redis, keys, range).catch(() => undefined);
    if (found && found.numbers[0] !== number && found.prunedTo < number) {
      findings.add('journal', `Event ${number} is missing from the history of user ${quote(userId)}`);
    }
  }
}
