import { parseHead } from '../../src/store/head.js';
import { journalHolds } from '../../src/store/read-journal.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, times, user } from '../support/commerce.js';
import { audit, justNow } from '../upkeep/fixtures.js';

let shop, client, redis, keys, restore, backedUp, lost;
let serial = 0;
const addEvents = (count) => shop.given(times(count, () => user(serial++)));
const lastCursor = async () => (await allEvents(client)).at(-1).cursor;

beforeEach(async () => {
  ({ client, redis, keys } = shop = await openBareShop());
  await addEvents(1);
  backedUp = await lastCursor();
  const names = [keys.head, keys.journal, keys.journalInOrder];
  const dumps = await Promise.all(names.map((key) => redis.dumpBuffer(key)));
  restore = () => names.reduce((multi, key, i) => multi.restore(key, 0, dumps[i], 'REPLACE'), redis.multi()).exec();
  await addEvents(10);
  lost = await lastCursor();
});
afterEach(() => shop.close());

async function expectDiverged(cursor) {
  await expect(client.events({ cursor })).rejects.toMatchObject({ code: 'cursor_diverged' });
  expect(await journalHolds(redis, keys, cursor)).toBe(false);
}

test.each([0, 9, 10, 12])('a cursor that a restore took back is refused, %i events later', async (count) => {
  await restore();
  await addEvents(count);
  await expectDiverged(lost);
  expect(await allEvents(client, backedUp)).toHaveLength(count);
  for (const cursor of ['0', backedUp]) expect(await journalHolds(redis, keys, cursor)).toBe(true);
});

test('a bare number is no cursor of an event that has a tag', () => expectDiverged(String(parseInt(lost))));

test('a long poll notices the restore', async () => {
  const waiting = client.events({ cursor: lost, waitMs: 50_000 }).catch((error) => error);
  await client.user('nobody');
  await restore();
  expect(await waiting).toMatchObject({ code: 'cursor_diverged' });
});

test.each([0, 2])('a cursor at the last pruned event is still checked, with %i events kept', async (kept) => {
  await restore();
  await addEvents(10);
  const good = await lastCursor();
  const before = await justNow(shop);
  await addEvents(kept);
  await pruneShop(shop.target, shop.name, { before, unfulfilled: true });

  await expectDiverged(lost);
  expect(await allEvents(client, good)).toHaveLength(kept);
  expect((await client.events()).cursor).toBe((await client.events({ cursor: good })).cursor);
  await expect(client.events({ cursor: backedUp })).rejects.toMatchObject({ code: 'cursor_expired' });
  for (const cursor of [backedUp, good]) expect(await journalHolds(redis, keys, cursor)).toBe(true);
});

test('the head and the audit give the last cursor, and the head counts commits without events too', async () => {
  await shop.run([{ type: 'deposit', userId: 'nobody', amount: 1 }]);
  expect(parseHead(await redis.get(keys.head))).toEqual({ cursor: lost, commits: 3 });
  expect(await audit(shop)).toMatchObject({ ok: true, cursor: lost });
});

test('a reader stops at a gap in the journal', async () => {
  await addEvents(1);
  await redis.zrem(keys.journalInOrder, `\t${'11'.padStart(16, '0')}`);
  expect(await client.events()).toMatchObject({ items: [{ cursor: backedUp }], cursor: backedUp });
  await expect(client.events({ cursor: backedUp })).rejects.toThrow('Event 2 or its order is missing');
});
