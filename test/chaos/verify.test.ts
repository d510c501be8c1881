import { setTimeout as sleep } from 'node:timers/promises';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { stoppedBy } from '../../src/store/loss.js';
import { allEvents, HOUR, line, sale, times } from '../support/commerce.js';
import { damageRow, editRow } from '../support/damage.js';
import { seeded } from '../support/random.js';
import { openShop, until } from '../support/shop.js';
import { justNow } from '../upkeep/fixtures.js';
import { DROPS } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';
import { checkHandled } from './handlers.js';
import { Ledger } from './ledger.js';
import { readRecords } from './records.js';
import { verifyShop } from './verify.js';
import { Violations } from './violations.js';

const order = (id, userId) => ({ id, type: 'place-order', userId, lines: [{ saleId: 'gpu', quantity: 1 }] });
const COMMANDS = [
  { id: 'user', type: 'create-user', userId: 'ada', funds: 10 },
  { id: 'sale', type: 'create-sale', saleId: 'gpu', stock: 2, price: 5, payment: 'wallet' },
  order('first', 'ada'),
  order('second', 'ada'),
  order('late', 'ada'),
];

/** Runs the commands, lets `spoil` change the shop or what its callers remember, and returns what is found. */
async function findingsAfter(spoil) {
  const shop = await openShop();
  try {
    const { client, redis, name } = shop;
    const all = new Violations();
    const violations = all.of(name);
    const ledger = new Ledger(violations);
    const results = await client.sendBatch(COMMANDS);
    COMMANDS.forEach((command, i) => ledger.answered(ledger.enter({ ...command }), results[i]));
    ledger.followed.push(...(await client.events()).items.map((event) => JSON.stringify(event)));

    await spoil({ ...shop, ledger, entry: (id) => ledger.entries.get(id) });
    await verifyShop({ shop: name, ledger, client, redis, violations });
    return all.found;
  } finally {
    await shop.close();
  }
}

/** Prunes every record, and all events but the last. The ledger expects what came before `expectedMs` to go. */
async function pruneAll({ client, redis, name, target, ledger }, expectedMs) {
  await sleep(2);
  const last = { id: 'last', type: 'create-user', userId: 'bo', funds: 0 };
  ledger.answered(ledger.enter(last), await client.send(last));
  const before = new Date((await client.events()).items.at(-1).at);
  ledger.expectPrune(expectedMs ?? before.getTime(), await readRecords(redis, name, ledger, client));
  await until(
    async () => (await pruneShop(target, name, { before, unfulfilled: true })) && !(await client.result('first')),
  );
}

/** An order for two units is passed over, and a later one for one unit is served. */
async function serveOneOfTwo({ client, ledger }) {
  const waiting = (id, quantity) => ({
    ...order(id, 'ada'),
    lines: [{ saleId: 'gpu', quantity }],
    wait: true,
    holdMs: HOUR,
  });
  const restock = (id) => ({ id, type: 'adjust-stock', saleId: 'gpu', delta: 1 });
  const rich = { id: 'rich', type: 'deposit', userId: 'ada', amount: 50 };
  for (const command of [rich, waiting('older', 2), waiting('newer', 1), restock('more'), restock('last')]) {
    ledger.answered(ledger.enter(command), await client.send(command));
  }
}

/** Sends more commands, and has their caller remember other fields for the last of them. */
async function misremember({ client, ledger }, commands, fields) {
  for (const [i, each] of commands.entries()) {
    const command = { id: `later-${i}`, ...each };
    const remembered = i === commands.length - 1 ? { ...command, ...fields } : command;
    ledger.answered(ledger.enter(remembered), await client.send(command));
  }
}

const scan = { type: 'fulfil-order', orderId: 'first' };
const paid = (orderId, ref) => ({
  ...order(orderId, 'bo'),
  lines: [line('free')],
  orderId,
  payment: { ref, amount: 0 },
});

const spoilers = {
  'fulfilled-twice': (shop) => misremember(shop, [scan, { ...scan, orderId: 'second' }], { orderId: 'first' }),
  'lost-update': (shop) => misremember(shop, [scan, { ...scan, undo: true }], { ifVersion: 1 }),
  'paid-twice': (shop) =>
    misremember(shop, [sale('free', { stock: 2 }), paid('a', 'one'), paid('b', 'other')], { orderId: 'a' }),
  'journal-gap': (shop) => pruneAll(shop, 0),
  'wrongly-pruned': ({ ledger, entry }) => ledger.answered(entry('late'), { reason: 'id_pruned' }),
  'shop-stopped': ({ ledger }) => ledger.refused({ code: 'unavailable', message: stoppedBy('a loss') }, false),
  oversold: ({ entry }) => (entry('sale').command.stock = 1),
  stranded: ({ entry }) => (entry('sale').command.stock = 3),
  'over-limit': ({ entry }) => (entry('sale').command.perUserLimit = 1),
  'negative-balance': ({ entry }) => (entry('user').command.funds = 9),
  'doubled-effect': async ({ redis, keys, client }) => {
    await client.send({ id: 'more', type: 'adjust-stock', saleId: 'gpu', delta: 1 });
    await client.send({ id: 'rich', type: 'deposit', userId: 'ada', amount: 5 });
    await damageRow(redis, keys, 'orders', 'first', null);
    await client.send(order('first', 'ada'));
  },
  'missing-event': ({ entry }) => {
    const { id, ...step } = entry('user').command;
    entry('user').command = { id, type: 'transaction', commands: [step, { type: 'create-user', userId: 'bo' }] };
  },
  'served-out-of-turn': async (shop) => {
    await serveOneOfTwo(shop);
    shop.entry('older').command.lines[0].quantity = 1;
  },
  'work-left-undone': async (shop) => {
    await serveOneOfTwo(shop);
    shop.entry('last').command.delta = 2;
  },
  'decided-twice': ({ ledger, entry }) => ledger.answered(entry('first'), entry('first').told),
  'lost-result': ({ redis, keys }) => damageRow(redis, keys, 'rejections', 'late', null),
  'changed-result': ({ entry }) => (entry('first').told.total = 4),
  'lost-enqueue': ({ ledger }) => Object.assign(ledger.enter(order('x', 'bo')), { mayRun: true, enqueued: true }),
  'left-without-result': ({ ledger }) => (ledger.enter(order('x', 'bo')).mayRun = true),
  'ran-though-refused': ({ entry }) => (entry('late').mayRun = false),
  'changed-event': ({ ledger }) => ledger.followed.reverse(),
  'state-not-in-journal': ({ ledger }) => ledger.sightings.add('user ada 7'),
  'wrong-final-state': ({ redis, keys }) => editRow(redis, keys, 'users', 'ada', { funds: 1 }),
};

test('a sound shop passes', async () => {
  expect(await findingsAfter(() => undefined)).toEqual({});
});

test('a pruned shop passes, also when a rejected id is then accepted', async () => {
  const findings = await findingsAfter(async (shop) => {
    const { client, ledger, entry } = shop;
    await pruneAll(shop);
    ledger.enter({ id: 'more', type: 'adjust-stock', saleId: 'gpu', delta: 1 });
    ledger.enter({ id: 'rich', type: 'deposit', userId: 'ada', amount: 5 });
    for (const again of ['more', 'rich', 'first', 'late'].map(entry)) {
      ledger.answered(again, await client.send(again.command));
    }
    expect(entry('late').told.status).toBe('accepted');
  });
  expect(findings).toEqual({});
});

test('a shop passes after the load of the harness, with a prune in the middle', async () => {
  const findings = await findingsAfter(async ({ client, ledger, redis, name, target }) => {
    const workload = new Workload(seeded(1), { ...DROPS, shortHolds: 0, maxStock: 100, venues: 1 / 500 });
    async function send(commands) {
      const results = await client.sendBatch(commands);
      commands.forEach((command, i) => {
        ledger.answered(ledger.enter(command), results[i]);
        workload.learn(command, results[i]);
      });
    }
    const load = async () => {
      for (let i = 0; i < 4; i++) await send(times(300, () => workload.next()));
    };
    await send(workload.opening());
    await load();
    const before = await justNow({ redis });
    ledger.followed = (await allEvents(client)).map((event) => JSON.stringify(event));
    ledger.expectPrune(before.getTime(), await readRecords(redis, name, ledger, client));
    await pruneShop(target, name, { before, unfulfilled: true });
    await load();
  });
  expect(findings).toEqual({});
});

test.each([
  [3, {}],
  [2, { stranded: expect.anything() }],
])('an amendment to %i units that was told sold_out is held to what it could add', async (quantity, findings) => {
  const hold = { ...order('cart', 'bo'), orderId: 'cart', lines: [line('free')], holdMs: HOUR };
  const amend = { type: 'amend-order', orderId: 'cart', lines: [line('free', 3)] };
  const commands = [sale('free', { stock: 2 }), hold, amend];
  expect(await findingsAfter((shop) => misremember(shop, commands, { lines: [line('free', quantity)] }))).toEqual(
    findings,
  );
});

test.each(Object.keys(spoilers))('the checks find %s', async (kind) => {
  expect(Object.keys(await findingsAfter(spoilers[kind]))).toContain(kind);
});

test.each([
  ['began 1, began 1, ended 1, began 2, ended 2, began 2, ended 2', []],
  ['began 1, began 2, ended 1, ended 2', ['handled-out-of-order']],
  ['began 1, ended 1, began 2, ended 2, began 1', ['handled-out-of-order']],
  ['began 1, ended 1, began 2', ['never-handled']],
])('handlers that noted "%s" have the violations %j', (notes, kinds) => {
  const events = ['1', '2'].map((cursor) => ({ cursor, type: 'order.held', order: { orderId: 'o' } }));
  const found = [];
  checkHandled(events, notes.split(', '), { add: (kind) => found.push(kind) }, {});
  expect(found).toEqual(kinds);
});
