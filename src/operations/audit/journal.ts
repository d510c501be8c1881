import { usersOf } from '../../contract/events.js';
import { numberOf } from '../../store/cursors.js';
import { archivedIds, bucketOf, EMPTY, prunedIds } from '../../store/id-sets.js';
import { pair } from '../../store/ids.js';
import { firstNumberIn, journal, lastCursorIn } from '../../store/journal.js';
import { eventIn, type EventLine } from '../../tables/events.js';
import { type Books, eventNote, histories } from './books.js';
import type { Inspection } from './inspection.js';
import { account } from './ledger.js';

/** By the number of an event: how many more pages begin after it than end with it. */
const edges = account('journal', String);

function enterEvent({ ledger }: Inspection, { toOrders }: Books, number: number, line: EventLine): void {
  const { order, remainder, facts, offer, wallets } = line;
  const owners = order?.whole ?? order?.contents;
  const about = (facts ?? offer ?? wallets ?? owners) ? usersOf({ ...facts, order: owners, offer, wallets }) : [];
  for (const userId of about) ledger.expected(histories, pair(userId, number));
  for (const it of [order, remainder]) {
    const telling = it?.whole ? 'whole' : it === order && !owners ? 'first' : 'rests';
    if (it) toOrders.events.tell(it.orderId, eventNote(number, it.state, telling, about));
  }
}

/** Every event is there and can be read, from the last that was pruned to the one that the head names. */
export async function checkJournal(audit: Inspection, books: Books): Promise<void> {
  const { snapshot, ledger, findings, checked } = audit;
  const [prunedTo, lastEvent] = [numberOf(snapshot.prunedTo), numberOf(snapshot.cursor)];
  const cover = (side: 'stored' | 'expected', after: number, last: number) => {
    if (after >= last) return;
    ledger[side](edges, String(after));
    ledger[side === 'stored' ? 'expected' : 'stored'](edges, String(last));
  };
  let endsWith = snapshot.prunedTo;
  cover('expected', prunedTo, lastEvent);
  await audit.each(journal, (page) => {
    const [first, last] = [firstNumberIn(page), Number(page.last)];
    cover('stored', Math.max(first - 1, prunedTo), Math.min(last, lastEvent));
    if (last > numberOf(endsWith)) endsWith = lastCursorIn(page);
    for (let number = Math.max(first, prunedTo + 1); number <= last; number++) {
      let line;
      checked.events++;
      try {
        ({ line } = eventIn(page, number - first));
      } catch {
        findings.damaged(`Event ${number}`);
        continue;
      }
      enterEvent(audit, books, number, line);
    }
  });
  if (numberOf(endsWith) >= lastEvent && endsWith !== snapshot.cursor) {
    findings.add('journal', `The journal ends with event ${endsWith}, and the shop's head names ${snapshot.cursor}`);
  }
  const steps = [...ledger.close(edges)].sort(([a], [b]) => Number(a) - Number(b));
  let surplus = 0n;
  steps.forEach(([after, change], i) => {
    const events = `Events ${Number(after) + 1} to ${steps[i + 1]?.[0]}`;
    surplus += change;
    if (surplus < 0) findings.add('journal', `${events} are missing from the journal`);
    if (surplus > 0) findings.add('journal', `${events} are in the journal more than once`);
  });
}

/** An id that is lost, or is not in the bucket where it is looked for, could take effect again. */
export async function checkIdSets(audit: Inspection, books: Books): Promise<void> {
  for (const set of [prunedIds, archivedIds]) {
    const before = audit.findings.count;
    let { ids, buckets } = EMPTY;
    let found = 0;
    await audit.each(set.size, (row) => ({ ids, buckets } = row));
    await audit.each(set.buckets, ({ bucket, fingerprints }) => {
      const inIt = set.fingerprintsIn(fingerprints);
      found += inIt.length;
      if (inIt.some((it) => bucketOf(it, buckets) !== bucket)) audit.findings.damaged(set.buckets.describe(bucket));
    });
    if (found !== ids) audit.findings.add('storage', `${ids} ids were ${set.adjective}, and ${found} are remembered`);
    if (set === prunedIds) books.knowsPruned = audit.findings.count === before;
  }
}
