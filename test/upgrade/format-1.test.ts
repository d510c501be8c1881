import { usersOf } from '../../src/contract/events.js';
import { parseCommand } from '../../src/contract/parse.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { format1DigestOf } from '../../src/tables/format-1-digest.js';
import { allEvents, allPages, line, sale } from '../support/commerce.js';
import { editRow } from '../support/damage.js';
import { until } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';
import { converterOf, expectJobsDecidedOnce, expectSound, fixture, oldShop } from './old-shop.js';

const stored = fixture('format-1.json');
const { prunedCursors, queued, sent, reads } = stored;

let shop, name, target, keys, redis, client, queue;

beforeEach(async () => {
  ({ name, target, keys, redis, client, queue } = shop = await oldShop(stored));
});

async function upgrade() {
  shop.addWorker();
  await until(() => client.user('till').catch(() => null));
}

const sentAs = (id) => sent.find(({ command }) => command.id === id).command;

/** What the release answered, but for its claim to have restocked a code, and with what a user has gained. */
function mended(answer) {
  const given = JSON.parse(JSON.stringify(answer).replace('"restocked":true', '"restocked":false'));
  return given?.heldFunds === undefined ? given : { ...given, assets: {}, frozen: false };
}

async function expectQueuedJobsDecidedOnce() {
  await expectJobsDecidedOnce(shop, queued);
  expect(await client.user('ada')).toEqual(mended(reads[0].answer));
  await until(async () => (await client.order('overdue')).state === 'expired');
  await expectSound(shop);
}

test('it is neither read nor pruned until it is converted, and then gives the same answers', async () => {
  await expect(client.user('ada')).rejects.toThrow('still stored in format 1');
  await expect(pruneShop(target, name, { before: new Date(0) })).rejects.toThrow('still stored in format 1');
  expect(await redis.get(keys.format)).toBe('1');
  await converterOf(shop).run();

  for (const { method, argument, answer } of reads) expect(await client[method](argument)).toEqual(mended(answer));
  for (const { command, result } of sent) expect(await client.result(command.id)).toEqual(result);
  expect((await client.events({ cursor: prunedCursors.at(-1), limit: 1 })).items).toMatchObject([{ cursor: '3' }]);
  await expect(client.events({ cursor: prunedCursors[0] })).rejects.toMatchObject({ code: 'cursor_expired' });
  await expectSound(shop);
});

test('its jobs are decided, its commands replay and conflict, and its holds and follower go on', async () => {
  const { cursor } = reads.at(-1).answer;
  await upgrade();
  await expectQueuedJobsDecidedOnce();

  const commands = sent.map(({ command }) => command);
  const replays = sent.map(({ result }) => ({ ...result, replayed: true }));
  expect(await client.sendBatch(commands)).toEqual(replays);
  const conflicts = await client.sendBatch(commands.map((command) => ({ ...command, metadata: { other: '' } })));
  expect(conflicts.map(({ reason }) => reason)).toEqual(commands.map(() => 'id_conflict'));

  expect(await shop.send('confirm-order', { orderId: 'held' })).toMatchObject({ codes: ['C'] });
  expect(await shop.send('refund-order', { orderId: 'paid-0', restock: true })).toMatchObject({ status: 'accepted' });
  expect(await shop.send('update-sale', { saleId: 'shut', paused: true })).toMatchObject({ status: 'accepted' });
  expect(await client.sendBatch(commands)).toEqual(replays);
  const events = await allEvents(client, cursor);
  expect(events.map((event) => parseInt(event.cursor) - cursor)).toEqual(events.map((_, i) => i + 1));
  expect(events).toHaveLength(queued.length + 4);

  await until(async () => (await queue.getJobCountByTypes('wait', 'active')) === 0);
  expect(await pruneShop(target, name, { before: await justNow(shop), unfulfilled: true })).toMatchObject({
    damaged: 0,
    keptForJobs: 0,
  });
  expect(await client.send(sentAs('claimed'))).toMatchObject({ reason: 'id_pruned' });
  await expectSound(shop);
});

test('its orders are amended, paid, fulfilled and partly refunded, and their commands and events stay as they were', async () => {
  await upgrade();
  await expectQueuedJobsDecidedOnce();
  const events = await allEvents(client);
  const payment = { ref: 'ch', amount: 14 };
  const results = await shop.run([
    sale('poster', { stock: 9, price: 7, payment: 'external' }),
    { type: 'amend-order', orderId: 'held', lines: [line('gpu'), line('poster', 2)], ifVersion: 1 },
    { type: 'confirm-order', orderId: 'held', payment, ifVersion: 1 },
    { type: 'confirm-order', orderId: 'held', payment, ifVersion: 2 },
    { type: 'fulfil-order', orderId: 'held', lines: [line('poster')] },
    { type: 'refund-order', orderId: 'held', restock: true, lines: [line('poster')] },
    ...['claimed', 'paid-0', 'paid-0'].map((orderId) => ({ type: 'fulfil-order', orderId, userId: 'ada' })),
    { type: 'refund-order', orderId: 'paid-0', restock: false },
    { type: 'update-order', orderId: 'cancelled', metadata: { note: 'Changed her mind' } },
  ]);
  expect(results.slice(1)).toMatchObject([
    { version: 2, total: 24 },
    { reason: 'version_changed', version: 2 },
    { version: 3, orderState: 'confirmed' },
    { version: 4, lines: [line('poster')] },
    { version: 5, refunded: 7, payment: { ref: 'ch', amount: 7 } },
    ...[{ version: 2 }, { version: 2 }, { reason: 'already_fulfilled' }],
    { version: 3, refunded: 10 },
    { version: 2, orderState: 'cancelled' },
  ]);
  expect((await client.orders({ paymentRef: 'ch' })).items).toMatchObject([
    { orderId: 'held', payment, lines: [line('gpu'), { ...line('poster'), fulfilled: 1 }] },
  ]);

  const replays = await client.sendBatch(sent.map(({ command }) => command));
  expect(replays).toEqual(sent.map(({ result }) => ({ ...result, replayed: true })));
  expect((await allEvents(client)).slice(0, events.length)).toEqual(events);
  await expectSound(shop);
});

test('a command that matches an old digest, but not what its record tells, is a conflict', async () => {
  await upgrade();
  const { metadata, ...claim } = sentAs('claimed');
  for (const forged of [
    { ...claim, metadata, userId: 'eve' },
    { ...claim, metadata, holdMs: 5 },
    { ...claim, metadata: { crafted: '' } },
    { id: 'claimed', type: 'confirm-order', orderId: 'claimed' },
    { ...sentAs('c2'), userId: 'eve' },
    { ...sentAs('over-limit'), type: 'place-order', lines: [line('old')], id: 'c2' },
  ]) {
    const digest = format1DigestOf(parseCommand(forged));
    await editRow(redis, keys, forged.id === 'claimed' ? 'orders' : 'results', forged.id, { digest });
    expect(await client.send(forged)).toMatchObject({ reason: 'id_conflict' });
  }
});

test("its users' histories have its events beside the new ones", async () => {
  await upgrade();
  await expectQueuedJobsDecidedOnce();
  const events = await allEvents(client);
  for (const userId of new Set(events.flatMap(usersOf))) {
    const { items } = await client.events({ userId, limit: 1_000 });
    expect(items).toEqual(events.filter((event) => usersOf(event).includes(userId)));
  }
});

test('its orders are listed by sale, and a cancellation that was queued refunds them', async () => {
  await converterOf(shop).run();
  const orders = await Promise.all((await redis.hkeys(keys.orders)).map((id) => client.order(id)));
  const { saleId } = (await client.order('paid-0')).lines[0];
  const ofSale = orders.filter((order) => order.lines.some((it) => it.saleId === saleId));
  const paid = ofSale.filter(({ state }) => state === 'confirmed');
  expect(paid.length).toBeGreaterThan(1);
  await queue.add('cancel-sale', { id: 'cancel', saleId });

  await upgrade();
  await until(async () => (await client.result('cancel')) && !(await client.sale(saleId)).busy);
  const listed = await allPages((cursor) => client.orders({ saleId, cursor, limit: 4 }));
  const idsOf = (some) => some.map(({ orderId }) => orderId).sort();
  expect(idsOf(listed)).toEqual(idsOf(ofSale));
  const refunds = (await allEvents(client, reads.at(-1).answer.cursor)).filter((event) => 'refunded' in event);
  expect(idsOf(refunds.map(({ order }) => order))).toEqual(idsOf(paid));
  await expectSound(shop);
});

test('its users are erased, after which its cursors hold and its commands replay', async () => {
  await upgrade();
  await expectQueuedJobsDecidedOnce();
  const before = await allEvents(client);
  expect(JSON.stringify(before)).toMatch(/"ADA".*🦊.*"cart"/);
  expect(await eraseUsers(target, name, { userIds: ['ada'] })).toMatchObject({ names: 1, orders: 1 });

  const after = await allEvents(client);
  expect(JSON.stringify([after, await client.order('claimed')])).not.toMatch(/"ADA"|🦊|"cart"|_erased/);
  expect(after.slice(0, -1).map(({ cursor }) => cursor)).toEqual(before.map(({ cursor }) => cursor));
  const replays = await client.sendBatch(sent.map(({ command }) => command));
  expect(replays).toEqual(sent.map(({ result }) => ({ ...result, replayed: true })));
  expect(await client.send({ ...sentAs('claimed'), metadata: { cart: '8' } })).toMatchObject({ reason: 'id_conflict' });
  await expectSound(shop);
});
