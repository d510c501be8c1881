import { setTimeout as sleep } from 'node:timers/promises';
import { createUser, grant, list, priceOf, purchase, times } from '../commands.js';

const EACH = 5;

/** Five listers and five buyers, each sending one command at a time. Buyers take the oldest listing. */
export async function classicMarket(_stage, contender, { seconds = 3 }) {
  const itemsEach = seconds * 3_000;
  const item = (lister, i) => `item-${lister}-${i}`;
  await contender.setUp([
    ...times(EACH, (n) => createUser(`lister-${n}`)),
    ...times(EACH, (n) => createUser(`buyer-${n}`)),
    ...times(EACH, (n) => times(itemsEach, (i) => grant(`lister-${n}`, item(n, i)))).flat(),
  ]);

  const listed = [];
  let purchases = 0;
  let waitedMs = 0;
  const endsAt = performance.now() + seconds * 1000;
  async function send(command) {
    const result = await contender.send(command);
    if (result.status !== 'accepted') throw new Error(`Unexpected result: ${JSON.stringify(result)}`);
    contender.count?.(result);
  }
  async function lister(n) {
    for (let i = 0; i < itemsEach && performance.now() < endsAt; i++) {
      await send(list(`lister-${n}`, item(n, i), priceOf(i)));
      listed.push([`lister-${n}`, item(n, i)]);
    }
  }
  async function buyer(n) {
    for (let now; (now = performance.now()) < endsAt;) {
      if (listed.length === 0) {
        await sleep(1);
        continue;
      }
      await send(purchase(`buyer-${n}`, ...listed.shift()));
      purchases++;
      waitedMs += performance.now() - now;
    }
  }
  await Promise.all([...times(EACH, lister), ...times(EACH, buyer)]);
  return { rate: purchases / seconds, retries: (await contender.retries()) / seconds, waitMs: waitedMs / purchases };
}
