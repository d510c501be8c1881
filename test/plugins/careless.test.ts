import { command, definePlugin, event, table, z } from '../../src/plugin/index.js';
import { StepFailure } from '../../src/store/step.js';
import { line, order, sale, user } from '../support/commerce.js';
import { deposit } from '../support/economy.js';
import { pluginOf, pluginShopForEachTest } from './support.js';

const shop = pluginShopForEachTest();
const things = table('things', { row: z.object({ n: z.int(), list: z.array(z.any()).optional() }), readable: true });
const unlisted = table('unlisted', { row: z.object({}) });
const scored = event('scored', { facts: { points: z.int() } });

const fine = (tx) => things(tx).set('kept', { n: 1, list: [1] });
const swallow = (work) => {
  try {
    work();
  } catch {
    // As a careless author would.
  }
};

let leaked;
const mistakes = [
  [() => JSON.parse('{'), /failed in p\.bad: .*JSON.* \(careless\.test\.ts:\d+\)/],
  [(tx) => void things(tx).get('kept').n++, /read only property 'n'.*Rows are frozen/],
  [(tx) => void things(tx).get('kept').list.push(2), /not extensible.*Rows are frozen/],
  [(tx) => things(tx).set('k', { n: 'one' }), /a row for p\.things does not fit its schema: n .*careless\.test\.ts/],
  [(tx) => swallow(() => things(tx).set('k', { n: 0.5 })), /does not fit its schema/],
  [(tx) => things(tx).set('k', { n: 1, list: [new Date()] }), /list\[0\] must be JSON/],
  [(tx) => things(tx).set('k', { n: 1, list: ['x'.repeat(70_000)] }), /longer than 65536 characters/],
  [(tx) => things(tx).set('a\tb', { n: 1 }), /a key must be text/],
  [(tx) => unlisted(tx).get('k'), /the table unlisted is not among its tables/],
  [(tx) => tx.run(deposit('ada', -1)), /the step deposit is malformed: amount must be/],
  [(tx) => tx.run({ type: 'p.fine', n: 'x' }), /the step p\.fine is malformed: n /],
  [(tx) => tx.run({ type: 'transaction', commands: [] }), /other than a transaction/],
  [(tx) => tx.run({ type: 'p.bad' }), /run each other in a loop: p\.bad, then p\.bad/],
  [(tx) => tx.emit('looped'), /in a loop: on p\.looped, then on p\.looped/],
  [(tx) => tx.emit('vetoed'), /failed in on p\.vetoed: it met unknown_user, but a hook on an event cannot reject/],
  [(tx) => tx.emit('paid', { wallets: [] }), /cannot have a fact named wallets/],
  [(tx) => tx.emit('opened', { sale: { saleId: 'x', metadata: {} } }), /cannot have a fact named sale/],
  [(tx) => tx.emit('order.confirmed'), /an event's type must be/],
  [(tx) => tx.emit('scored', { points: 'many' }), /the event scored does not fit its schema: points/],
  [(tx) => tx.emit('seen', { userId: 'a\tb' }), /names a user by something that is not an id/],
  [(tx) => tx.schedule('k', NaN, deposit('ada', 1)), /needs a time/],
  [(tx) => tx.schedule('k', tx.now, { type: 'p.nothing' }), /p\.nothing is not a command/],
  [(tx) => void tx.reject('too_late'), /called tx\.reject\("too_late"\) without returning that/],
  [(tx) => tx.reject('id_conflict'), /a reason must be a word of the plug-in's own/],
  [() => ({ status: 'rejected' }), /its result cannot have a fact named status/],
  [() => 7, /its result must be an object/],
  [(tx) => Promise.resolve().then(() => tx.run(deposit('ada', 1))), /returned a promise/],
  [() => leaked.run(deposit('ada', 1)), /The tx of p\.fine was used after/],
  [
    (tx) => {
      for (;;) tx.run(deposit('ada', 1));
    },
    /does too much for one commit/,
  ],
  [
    (tx) => {
      for (let i = 0; ; i++) things(tx).get(`cold ${i}`);
    },
    /does too much for one commit/,
  ],
  [
    () => {
      for (;;);
    },
    /ran for more than 500 ms, and was stopped/,
  ],
];

test.each(mistakes)('a rule fails alone, changes nothing and says why: %s', async (mistake, message) => {
  const bad = (tx) => {
    tx.run(deposit('ada', 1_000));
    things(tx).set('lost', { n: 1 });
    return mistake(tx);
  };
  const on = { 'p.looped': (tx) => tx.emit('looped'), 'p.vetoed': (tx) => void tx.run(deposit('nobody', 1)) };
  const rules = { bad, fine: (tx) => fine((leaked = tx)) };
  shop.serve([pluginOf(rules, { tables: [things], events: [scored], on })]);
  await shop.given([user('ada'), { type: 'p.fine' }]);
  await shop.newEvents();

  const [before, failed, after] = await shop.run([deposit('ada', 1), { type: 'p.bad', id: 'bad' }, deposit('ada', 1)]);
  expect(failed).toBeInstanceOf(StepFailure);
  expect(failed.error.message).toMatch(message);
  expect([before.funds, after.funds, (await shop.newEvents()).length]).toEqual([1, 2, 2]);
  expect((await shop.client.rows('p.things')).items).toEqual([{ key: 'kept', row: { n: 1, list: [1] } }]);
  expect(await shop.client.result('bad')).toBeNull();
});

test('a rule that loops is stopped on a machine that gives the worker less than half a core', async () => {
  const cpuUsage = jest.spyOn(process, 'cpuUsage');
  cpuUsage.mockImplementation((since) => ({ user: performance.now() * 300 - (since?.user ?? 0), system: 0 }));
  let runs = 0;
  const bad = (tx) => {
    // Each attempt begins with a miss, and so with a run that ends in time.
    if (!tx.user('ada') || ++runs > 2) return;
    for (;;);
  };
  shop.serve([pluginOf({ bad })]);
  await shop.given([user('ada')]);
  const failed = await shop.one({ type: 'p.bad' }).finally(() => cpuUsage.mockRestore());
  expect(failed).toMatchObject({ error: { message: expect.stringContaining('ran for more than 500 ms') } });
});

test('catching the rejection of a step does not undo it', async () => {
  const bad = (tx) => {
    swallow(() => tx.run({ type: 'withdraw', userId: 'ada', amount: 5 }));
    swallow(() => tx.run({ type: 'grant-item', userId: 'ada', itemId: 'axe' }));
    return { bought: true };
  };
  shop.serve([pluginOf({ bad })]);
  await shop.given([user('ada')]);
  expect(await shop.one({ type: 'p.bad' })).toMatchObject({ reason: 'insufficient_funds' });
  expect((await shop.client.user('ada')).items).toEqual([]);
});

test('a rule that catches everything still decides on the stored rows, and not on what it has missed', async () => {
  const next = (tx) => {
    let n = 0;
    swallow(() => (n = things(tx).get('kept').n + tx.user('ada').funds));
    swallow(() => things(tx).set('kept', { n: n + 1 }));
    return { n };
  };
  const plugin = pluginOf({ fine, next }, { tables: [things] });
  shop.serve([plugin]);
  await shop.given([user('ada', 10), { type: 'p.fine' }]);
  shop.serve([plugin]);
  expect(await shop.one({ type: 'p.next' })).toMatchObject({ n: 11 });
});

test('what a rule does to a view, a command or an event reaches nothing else', async () => {
  const spoil = (tx) => void Object.assign(tx.order('o').metadata, { card: 'spoiled' });
  const before = { 'place-order': (_, sent) => void ((sent.lines[0].quantity = 5), (sent.metadata.card = 'spoiled')) };
  const on = { 'order.confirmed': (_, { order }) => void (order.metadata.card = 'spoiled') };
  shop.serve([pluginOf({ spoil }, { before, on })]);
  await shop.given([sale('s', { stock: 1 }), order('ada', line('s'), { id: 'o', metadata: { card: 'visa' } })]);
  await shop.given([{ type: 'p.spoil' }, { type: 'refund-order', orderId: 'o', restock: true }]);
  expect(await shop.client.order('o')).toMatchObject({ lines: [{ quantity: 1 }], metadata: { card: 'visa' } });
});

const decide = () => ({});
test.each([
  [() => command('go', { scope: 'order', decide: async () => ({}) }), 'Command "go": decide cannot be async'],
  [() => command('go', { scope: 'read', decide }), 'scope must be one of order, trade, mint, manage'],
  [() => command('Go!', { scope: 'order', decide }), 'its name must be'],
  [() => command('go', { scope: 'order', fields: { id: z.string() }, decide }), 'a field cannot be named id'],
  [() => command('go', { scope: 'order', fields: z.object({}), decide }), 'not a z.object'],
  [() => table('t', { row: { n: z.int() } }), 'row must be a z.object'],
  [() => table('t', { row: z.object({}), indexes: { i: { group: 'n' } } }), 'n must be the name of a field'],
  [() => table('t', { row: z.object({ mail: z.email() }), personal: ['mail'] }), 'so that it can be erased'],
  [() => definePlugin({ name: 'order', version: 1 }), 'its name is taken'],
  [() => definePlugin({ name: 'p', version: 0 }), 'version must be'],
  [() => definePlugin({ name: 'p', version: 1, tables: [things, things] }), 'two tables named things'],
  [() => definePlugin({ name: 'p', version: 1, before: { 'plaice-order': decide } }), 'which is no command'],
  [() => definePlugin({ name: 'p', version: 1, on: { 'order.payed': decide } }), 'which is no event'],
  [() => definePlugin({ name: 'p', version: 1, on: { 'order.held': async () => {} } }), 'cannot be async'],
])('a mistake in a declaration is refused when it is loaded: %#', (declare, message) => {
  expect(declare).toThrow(message);
});
