// Upgrades a shop from an earlier release by the steps in docs/upgrading.md, while its callers keep sending.
//   node test/upgrade/busy-shop.js <folder of the built release> [--archive]
import assert from 'node:assert/strict';
import { execFile, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { connect, queueName } from '../../dist/client/index.js';
import { startThrowawayRedis } from '../../dist/local/redis-server.js';
import { startPostgres } from '../support/postgres.js';
import { seeded } from '../support/random.js';
import { eventually } from '../support/redis-node.js';

const [NEW, OLD] = [fileURLToPath(new URL('../../dist', import.meta.url)), resolve(process.argv[2], 'dist')];
const [FUNDS, PRICE, PLENTY] = [1e9, 7, 1e9];
const [LONG_HOLD_MS, SHORT_HOLD_MS, LIMIT_MS] = [600_000, 3_000, 180_000];
/** Each stage of the upgrade lasts for at least so many results. */
const RESULTS_PER_STAGE = 2_000;

const { between, pick } = seeded('upgrade');
const old = await import(pathToFileURL(join(OLD, 'client/index.js')));
const hasWaitingLists = (await import(pathToFileURL(join(OLD, 'contract/names.js')))).FORMAT >= 2;
const { Queue, QueueEvents } = createRequire(join(OLD, 'main.js'))('bullmq');

const { url, dir, stop } = await startThrowawayRedis({ 'repl-diskless-sync-delay': 0 });
const postgres = process.argv.includes('--archive') && (await startPostgres());
const env = { PATH: process.env.PATH, REDIS_URL: url, PORT: '0', STOCKADE_API_KEY: randomUUID() };
const archive = postgres && { STOCKADE_ARCHIVE_URL: postgres.url, STOCKADE_ARCHIVE_AFTER_MS: '500' };
setTimeout(() => assert.fail('It took too long'), LIMIT_MS);

const stockade = (...args) =>
  promisify(execFile)(process.execPath, [join(NEW, 'main.js'), ...args], { env: { ...env, ...archive } });

async function serve(dist, more) {
  const service = fork(join(dist, 'main.js'), ['serve'], { env: { ...env, STOCKADE_LOG_LEVEL: 'warn', ...more } });
  process.on('exit', () => service.kill('SIGKILL'));
  const [{ url }] = await once(service, 'message');
  await eventually('/readyz', async () => (await fetch(`${url}/readyz`)).ok);
  return () => service.kill() && once(service, 'exit');
}

const stopOld = await serve(OLD);
const oldClient = await old.connect({ url, timeoutMs: LIMIT_MS });
let client = oldClient;
const queue = new Queue(queueName('main'), { connection: { url } }).setMaxListeners(0);
const queueEvents = new QueueEvents(queue.name, { connection: { url } }).setMaxListeners(0);
await queueEvents.waitUntilReady();

/** By id: each command and its result. None is sent twice under load, so a lost job or an error ends the run. */
const told = new Map();
const noting = (send) => async (type, fields) => {
  const command = { id: randomUUID(), type, ...fields };
  const result = await send(command);
  assert.equal(result.status, 'accepted', JSON.stringify(result));
  told.set(command.id, { command, result });
  return result;
};
const byClient = noting((command) => client.send(command));
const asJob = noting(async ({ type, ...data }) => (await queue.add(type, data)).waitUntilFinished(queueEvents));

const users = Array.from({ length: 200 }, (_, i) => `user-${i}`);
await Promise.all(users.map((userId) => byClient('create-user', { userId, funds: FUNDS })));
await byClient('create-sale', { saleId: 'plenty', stock: PLENTY, price: PRICE, payment: 'wallet' });
await byClient('create-sale', { saleId: 'scarce', stock: 0 });

const order = (saleId, more) => ({ userId: pick(users), lines: [{ saleId, quantity: 1 }], ...more });
/** Each is taken up again only once many more have come, so that it often begins and ends in different versions. */
const [holds, listings] = [[], []];
const tasks = [
  (send) => send('deposit', { userId: pick(users), amount: between(1, 100) }),
  (send) => send('place-order', order('plenty')),
  (send) => send('place-order', order('plenty', { holdMs: SHORT_HOLD_MS })),
  async (send) => {
    holds.push(await send('place-order', order('plenty', { holdMs: LONG_HOLD_MS })));
    if (holds.length > 100) await send(pick(['confirm-order', 'cancel-order']), { orderId: holds.shift().orderId });
  },
  async (send) => {
    const [sellerId, itemId] = [pick(users.slice(0, 100)), randomUUID()];
    await send('grant-item', { userId: sellerId, itemId });
    await send('list-item', { sellerId, itemId, price: between(1, 100) });
    if (listings.push({ sellerId, itemId }) > 100)
      await send('purchase-item', { ...listings.shift(), buyerId: pick(users.slice(100)), maxPrice: 100 });
  },
  async (send) => {
    if (hasWaitingLists) await send('place-order', order('scarce', { wait: true, holdMs: LONG_HOLD_MS }));
    if (between(0, 2) === 0) await send('adjust-stock', { saleId: 'scarce', delta: 1 });
  },
];

let isSending = true;
const callers = Array.from({ length: 100 }, async (_, i) => {
  while (isSending) await pick(tasks)(i % 5 === 0 ? asJob : byClient);
});
async function underLoad(stage) {
  const enough = told.size + RESULTS_PER_STAGE;
  await eventually(`results ${stage}`, () => told.size >= enough);
  console.log(`${told.size} results ${stage}`);
}

await underLoad('from the old service');
const { cursor: savedCursor, items: before } = await oldClient.events({ limit: 100 });
await stockade('backup', join(dir, 'before-upgrade.backup'));

client = await connect({ url, timeoutMs: LIMIT_MS });
await underLoad('with new clients');

await stopOld();
// A caller that was overlooked may still queue commands.
const enqueued = users.map((userId) => ({ id: randomUUID(), type: 'deposit', userId, amount: 1 }));
await Promise.all(enqueued.map((command) => oldClient.enqueue(command)));
console.log(`${await queue.getJobCountByTypes('wait', 'active')} jobs are queued`);
const stopNew = await serve(NEW, archive);
await underLoad('from the new service');
isSending = false;
await Promise.all(callers);

for (const command of enqueued) {
  told.set(command.id, { command, result: await eventually('an enqueued result', () => client.result(command.id)) });
}
await assert.rejects(old.connect({ url }), /format/);

const sent = (type) => [...told.values()].map(({ command }) => command).filter((command) => command.type === type);
const total = (list, valueOf) => list.reduce((sum, it) => sum + valueOf(it), 0);
const orders = sent('place-order');
await eventually('the short holds to expire', async () => (await client.sale('plenty')).held === holds.length);
if (archive) {
  const isArchived = 'select from stockade_archive.cells where key = $1';
  const first = `table:orders\t${orders.find(({ holdMs }) => !holdMs).id}`;
  await eventually('an old order to move', async () => (await postgres.query(isArchived, [first])).length > 0);
}

// One result for each command: sent again, it gets what it got at first.
const replays = await Promise.all([...told.values()].map(({ command }) => client.send(command)));
for (const replay of replays) assert.deepEqual(replay, { ...told.get(replay.id).result, replayed: true });

// One effect for each: the journal goes on from the saved cursor, and has each command's event once.
const events = [...before];
for (let page = { cursor: savedCursor }; page.items?.length !== 0; events.push(...page.items)) {
  page = await client.events({ cursor: page.cursor, limit: 1_000 });
}
events.forEach(({ cursor }, i) => assert.equal(parseInt(cursor), i + 1));
assert.equal(new Set(events.map(({ type, commandId }) => `${type} ${commandId}`)).size, events.length);
assert.deepEqual(new Set(events.map(({ commandId }) => commandId)), new Set(told.keys()));

// The books add up.
const [plenty, scarce] = await Promise.all([client.sale('plenty'), client.sale('scarce')]);
const sold = orders.filter(({ holdMs }) => !holdMs).length + sent('confirm-order').length;
assert.deepEqual([plenty.sold, plenty.available], [sold, PLENTY - sold - holds.length]);
const waited = orders.filter(({ wait }) => wait).length;
const served = Math.min(waited, sent('adjust-stock').length);
assert.deepEqual([scarce.held, scarce.waiting ?? 0], [served, waited - served]);
const wallets = await Promise.all(users.map((userId) => client.user(userId)));
assert.equal(
  total(wallets, ({ funds, heldFunds }) => funds + heldFunds),
  users.length * FUNDS + total(sent('deposit'), ({ amount }) => amount) - sold * PRICE,
);
assert.deepEqual(
  [total(wallets, (user) => user.items.length), total(wallets, (user) => user.listings.length)],
  [sent('purchase-item').length, listings.length],
);
console.log((await stockade('audit')).stdout);

console.log(`Passed: ${told.size} commands and ${events.length} events`);
await stopNew();
await Promise.all([stop(), postgres && postgres.stop()]);
process.exit();
