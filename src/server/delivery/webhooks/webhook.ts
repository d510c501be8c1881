import { typesMatching } from '../../../contract/events.js';
import { numberOf } from '../../../store/cursors.js';
import type { Kind, Run } from '../follower.js';
import { Endpoint, isStale } from './endpoint.js';
import { messageOfBatch } from './message.js';
import { DEFAULT_ATTEMPTS, settingsIn } from './settings.js';
import { LONGEST_RETRY_MS, Singles } from './singles.js';

const SAVE_EVERY_MS = 250;

/**
 * Sends one batch at a time. The end of each page is saved before any of it is sent, so whoever tries again cuts
 * it into the same batches, with the same ids.
 */
async function sendBatches(run: Run, endpoint: Endpoint, types: RegExp, size: number): Promise<void> {
  const { feed, signal } = run;
  let { cursor, progress: pageEnd } = run;

  async function sendPage(): Promise<void> {
    const page = await (pageEnd ? feed.read(cursor, numberOf(pageEnd) - numberOf(cursor)) : feed.next(cursor, signal));
    const readAt = performance.now();
    const wanted = page.items.filter(({ type }) => types.test(type));
    if (wanted.length > 0) await run.save(cursor, (pageEnd = page.cursor));

    for (let from = 0, savedAt = readAt; from < wanted.length; from += size) {
      if (signal.aborted || (from > 0 && isStale(readAt))) return;
      if (performance.now() - savedAt > SAVE_EVERY_MS) {
        await run.save(cursor, pageEnd);
        savedAt = performance.now();
      }
      const events = wanted.slice(from, from + size);
      await endpoint.post(messageOfBatch(run.shop, events));
      cursor = events.at(-1)!.cursor;
      if (cursor === pageEnd) pageEnd = '';
      await run.report();
    }
    [cursor, pageEnd] = [page.cursor, ''];
    await run.save(cursor);
    await run.report();
  }

  try {
    while (!signal.aborted) await sendPage();
  } finally {
    await run.save(cursor, pageEnd);
  }
}

export const webhook: Kind = {
  longestPauseMs: LONGEST_RETRY_MS,
  keepsCursor: false,
  remedy: 'The receiver may have events that no longer happened. Settle that, and run "stockade webhooks resume"',
  async follow(run) {
    await run.feed.check();
    const { events, batch, attempts = DEFAULT_ATTEMPTS } = settingsIn(run.settings());
    const [endpoint, types] = [new Endpoint(run), typesMatching(events)];
    return batch ? sendBatches(run, endpoint, types, batch) : new Singles(run, endpoint, types, attempts).send();
  },
};
