// Prints each event as it is committed, and after a restart goes on from where it stopped.
//   npx jiti examples/journal-follower.ts follower.cursor
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, type ShopEvent, StockadeError } from 'stockade/client';

const [cursorFile = 'follower.cursor'] = process.argv.slice(2);

/** A crash before the cursor is saved repeats events. Store the cursor with the effect to act exactly once. */
async function handle(event: ShopEvent) {
  await new Promise((written) => process.stdout.write(`${JSON.stringify(event)}\n`, written));
}

function save(cursor: string) {
  writeFileSync(`${cursorFile}.new`, cursor, { flush: true });
  renameSync(`${cursorFile}.new`, cursorFile);
}

const shop = createClient();
let cursor = existsSync(cursorFile) ? readFileSync(cursorFile, 'utf8') : undefined;
for (;;) {
  try {
    const page = await shop.events({ cursor, waitMs: 10_000 });
    for (const event of page.items) await handle(event);
    if (page.cursor !== cursor) save((cursor = page.cursor));
  } catch (error) {
    // An outage passes. Anything else, such as `cursor_expired` or `cursor_diverged`, needs a person.
    if (!(error instanceof StockadeError) || error.code !== 'unavailable') throw error;
    console.error(error.message);
    await sleep(1_000);
  }
}
