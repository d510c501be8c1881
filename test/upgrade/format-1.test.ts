import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { auditShop } from '../../src/operations/audit/index.js';
import { ShopClient } from '../../src/client/shop-client.js';
import { queueName } from '../../src/contract/names.js';
import { parseCommand } from '../../src/contract/parse.js';
import { usersOf } from '../../src/contract/events.js';
import { eraseUsers } from '../../src/operations/erase/erase.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { format1DigestOf } from '../../src/store/format-1-digest.js';
import { raiseFormat } from '../../src/store/raise-format.js';
import { allEvents, allPages, line } from '../support/commerce.js';
import { keysOf } from '../support/keys.js';
import { MAIN } from '../support/service.js';
import { freshShopName, openShop, sharedRedisUrl, until } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';

const { prunedCursors, queued, sent, reads, dumps } = JSON.parse(
  readFileSync(new URL('format-1.json', import.meta.url), 'utf8'),
);
const target = { url: sharedRedisUrl };
const FOR_EVER = Number.MAX_SAFE_INTEGER;

let name, keys, redis, client, queue, shop;
beforeEach(async () => {
  name = freshShopName();
  keys = keysOf(name);
  redis = new Redis(target.url);
  await Promise.all(
    dumps.map(([key, dump]) => redis.restore(key.replace('{main}', `{${name}}`), 0, Buffer.from(dump, 'base64'))),
  );
  client = new ShopClient(target, name);
  queue = new Queue(queueName(name), { connection: redis });
});
afterEach(async () => {
  await Promise.all([shop?.close(), client.close(), queue.close()]);
  shop = undefined;
  redis.disconnect();
});

const upgrade = async () => (shop = await openShop({ name, keepRejectionsMs: FOR_EVER }));
const expectSound = async () => expect((await auditShop(target, name)).problems).toEqual([]);
const sentAs = (id) => sent.find(({ command }) => command.id === id).command;

/** What the release answered, but for its claim to have restocked a code, and with what a user has gained. */
function mended(answer) {
  const given = JSON.parse(JSON.stringify(answer).replace('"restocked":true', '"restocked":false'));
  return given?.heldFunds === undefined ? given : { ...given, assets: {}, frozen: false };
}

async function expectReadsAsReleased() {
  for (const { method, argument, answer } of reads) expect(await client[method](argument)).toEqual(mended(answer));
  for (const { command, result } of sent) expect(await client.result(command.id)).toEqual(result);
  expect((await client.events({ cursor: prunedCursors.at(-1), limit: 1 })).items).toMatchObject([{ cursor: '3' }]);
  await expect(client.events({ cursor: prunedCursors[0] })).rejects.toMatchObject({ code: 'cursor_expired' });
  await expectSound();
}

async function expectQueuedJobsDecidedOnce() {
  await queue.retryJobs();
  await queue.promoteJobs();
  await until(async () => (await queue.getJobCountByTypes('wait', 'active', 'delayed', 'failed')) === 0);
  for (const id of queued) expect(await client.result(id)).toMatchObject({ status: 'accepted' });
  expect(await client.user('till')).toMatchObject({ funds: queued.length });
  expect(await client.user('ada')).toEqual(mended(reads[0].answer));
  await until(async () => (await client.order('overdue')).state === 'expired');
  await expectSound();
}

test('it is read and audited before its format is raised and after, and is not pruned before', async () => {
  await expectReadsAsReleased();
  await expect(pruneShop(target, name, { before: new Date(0) })).rejects.toThrow('still stored in format 1');
  expect(await redis.get(keys.format)).toBe('1');

  await raiseFormat(redis, keys);
  expect(await redis.get(keys.format)).toBe('2');
  await expectReadsAsReleased();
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
  expect(await pruneShop(target, name, { before: await justNow(shop) })).toMatchObject({ damaged: 0, keptForJobs: 0 });
  expect(await client.send(sentAs('claimed'))).toMatchObject({ reason: 'id_pruned' });
  await expectSound();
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
    const record = await redis.hget(keys.records, forged.id);
    await redis.hset(keys.records, forged.id, format1DigestOf(parseCommand(forged)) + record.slice(10));
    expect(await client.send(forged)).toMatchObject({ reason: 'id_conflict' });
  }
});

test('workers that are killed as they raise the format, and as they first commit, lose nothing', async () => {
  const env = {
    ...process.env,
    REDIS_URL: target.url,
    STOCKADE_SHOPS: name,
    STOCKADE_API_KEY: 'a-key-for-tests-0123456789',
    PORT: '0',
  };
  for (const key of [keys.format, keys.head]) {
    const before = await redis.get(key);
    const child = fork(MAIN, ['serve'], { env, stdio: ['ignore', 'ignore', 'ignore', 'ipc'], execArgv: [] });
    const closed = once(child, 'close');
    // The first may have got as far as deciding everything, so the second is given something to commit.
    await queue.add('create-user', { id: key, userId: key });
    await until(async () => (await redis.get(key)) !== before).finally(() => child.kill('SIGKILL'));
    await closed;
  }
  await upgrade();
  await expectQueuedJobsDecidedOnce();
});

test("its users' histories are unavailable until a worker has indexed them, once, beside new events", async () => {
  const historyOf = async (userId) => (await client.events({ userId, limit: 1_000 })).items;
  const unready = (cause) => ({ code: 'unavailable', message: expect.stringContaining(cause) });
  await expect(historyOf('ada')).rejects.toMatchObject(unready('Start a worker'));
  await raiseFormat(redis, keys);
  await expect(historyOf('ada')).rejects.toMatchObject(unready('still indexing'));

  await upgrade();
  await expectQueuedJobsDecidedOnce();
  for (let round = 0; round < 2; round++) {
    await until(async () => !(await redis.hexists(keys.totals, 'migrating')));
    const events = await allEvents(client);
    for (const userId of new Set(events.flatMap(usersOf))) {
      expect(await historyOf(userId)).toEqual(events.filter((event) => usersOf(event).includes(userId)));
    }
    // As if the leader had died just before it finished.
    await shop.workers.pop().close();
    await redis.hset(keys.totals, 'migrating', 1);
    shop.addWorker();
  }
});

test('its orders are listed by sale, and a cancellation that comes before that is done refunds them', async () => {
  await raiseFormat(redis, keys);
  await expectSound();
  const orders = [];
  for (const id of await redis.hkeys(keys.records)) orders.push(await client.order(id));
  const { saleId } = (await client.order('paid-0')).lines[0];
  const ofSale = orders.filter((order) => order?.lines.some((it) => it.saleId === saleId));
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
  await expectSound();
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
  await expectSound();
});
