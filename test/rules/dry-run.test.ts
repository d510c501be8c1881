import { hash, randomUUID } from 'node:crypto';
import { Worker } from 'bullmq';
import { ShopClient } from '../../src/client/shop-client.js';
import { queueName } from '../../src/contract/names.js';
import { parseCommand } from '../../src/contract/parse.js';
import { dryRun } from '../../src/engine/dry-run.js';
import { JobRunner } from '../../src/queue/job-runner.js';
import { queueOptions } from '../../src/redis/target.js';
import { own } from '../faults/rig.js';
import { pluginOf } from '../plugins/support.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, HOUR, line, listed, order, PAST, sale, times, user, wallet } from '../support/commerce.js';
import { refund, transaction, waiting } from '../support/on-sale.js';
import { openShop, until } from '../support/shop.js';
import { stockade } from '../upkeep/fixtures.js';

const plugin = pluginOf({
  roll: (tx) => ({ value: tx.random() }),
  buy: (tx, { userId }) => ({ key: tx.run(order(userId, line('keys'))).codes[0] }),
  peek: (tx) => (tx.dryRun ? tx.reject('no_peeking') : {}),
  fail() {
    throw new Error('a mistake');
  },
});

const external = (price) => ({ price, payment: 'external' });
const withId = (command) => ({ id: randomUUID(), ...command });
const NO_MONEY = { toWallets: 0, fromWallets: 0, paidElsewhere: 0, payBack: 0 };

describe('a dry run', () => {
  let shop, client;
  beforeAll(async () => ({ client } = shop = await openShop({ plugins: [plugin] })));
  afterAll(() => shop.close());

  async function given(commands) {
    for (const rest = commands.map(withId); rest.length > 0;) {
      const results = await client.sendBatch(rest.splice(0, 1_000));
      expect(results.filter(({ status }) => status !== 'accepted')).toEqual([]);
    }
  }
  const tried = (command) => client.dryRun(withId(command));

  /** Makes a dry run and then sends the command, whose result and events must be as foretold. */
  async function triedAndSent(fields) {
    const command = withId(fields);
    const [{ cursor }, head] = await Promise.all([client.events({ cursor: 'now' }), shop.redis.get(shop.keys.head)]);
    const answer = await client.dryRun(command);
    expect(answer).toMatchObject({ dryRun: true, complete: true, random: false });
    expect([await shop.redis.get(shop.keys.head), await client.result(command.id)]).toEqual([head, null]);

    expect(await client.send(command)).toEqual(answer.result);
    await until(async () => (await shop.redis.hlen(`${shop.keys.prefix}table:tasks`)) === 0);
    const events = await allEvents(client, cursor);
    const counts = {};
    for (const { type } of events) counts[type] = (counts[type] ?? 0) + 1;
    expect(answer.effects.eventCounts).toEqual(counts);
    const timeless = (list) =>
      JSON.stringify(list, (name, value) => (/^(cursor|at)$|At$/.test(name) ? undefined : value));
    expect(timeless(answer.events)).toBe(timeless(events.slice(0, 100)));
    return answer.effects;
  }

  test('of a cancellation counts what is left to refund, carts that end whole, and money paid elsewhere', async () => {
    await given([
      user('ada', 1_000),
      sale('gig', { stock: 9, ...external(25) }),
      sale('mug', { stock: 9, ...wallet(7) }),
      order('ada', [line('gig', 6), line('mug')], { id: 'six' }),
      refund('six', [line('gig', 2)], false),
      order('ada', [line('gig'), line('mug', 3)], { holdMs: HOUR }),
      waiting('bob', 'gig', 4),
    ]);
    expect(await triedAndSent({ type: 'cancel-sale', saleId: 'gig' })).toMatchObject({
      orders: {
        refunded: { orders: 1, units: 4, carts: 0, bySale: [{ saleId: 'gig', units: 4 }] },
        cancelled: { orders: 2, units: 8, carts: 1, bySale: [{ units: 5 }, { saleId: 'mug', units: 3 }] },
      },
      money: [{ ...NO_MONEY, toWallets: 21, payBack: 100 }],
    });
  });

  test('says who is served and charged, who cannot pay, and whose wait ends', async () => {
    await given([
      ...[user('rich', 50), user('poor', 1), sale('shoe', { stock: 0, ...wallet(10) })],
      ...[waiting('poor', 'shoe'), waiting('rich', 'shoe', 2, { id: 'pair' }), waiting('rich', 'shoe', 9)],
    ]);
    expect(await triedAndSent({ type: 'adjust-stock', saleId: 'shoe', delta: 2 })).toMatchObject({
      orders: { served: { orders: 1, units: 2 }, cancelled: { orders: 1 } },
      served: [{ orderId: 'pair', userId: 'rich', units: 2, total: 20, walletTotal: 20 }],
      money: [{ ...NO_MONEY, fromWallets: 20 }],
    });
    const { orders } = await triedAndSent({ type: 'update-sale', saleId: 'shoe', endsAt: PAST });
    expect(orders).toEqual({ expired: expect.objectContaining({ orders: 1, units: 9 }) });
  });

  test('follows tasks through all their parts', async () => {
    await given([sale('big', { stock: 0, ...external(3) }), ...times(1_100, (i) => waiting(`u${i}`, 'big'))]);
    const { served, orders } = await triedAndSent({ type: 'adjust-stock', saleId: 'big', delta: 1_050 });
    expect([served.length, orders.served.orders]).toEqual([100, 1_050]);
    expect((await triedAndSent({ type: 'cancel-sale', saleId: 'big' })).orders.cancelled.orders).toBe(1_100);

    await given([user('seller'), ...times(300, (i) => listed('seller', `item${i}`, 5)).flat()]);
    const { eventCounts } = await triedAndSent({ type: 'update-user', userId: 'seller', frozen: true });
    expect(eventCounts['listing.cancelled']).toBe(300);
  });

  test('records no rejection, takes transactions, and replays an id that is used', async () => {
    const deposit = { type: 'deposit', id: 'pay-in', userId: 'cy', amount: 5 };
    expect((await client.dryRun(deposit)).result.reason).toBe('unknown_user');
    expect((await triedAndSent(transaction([user('cy', 2), user('di', 3)]))).money[0].toWallets).toBe(5);
    await triedAndSent(deposit);
    expect(await client.dryRun(deposit)).toMatchObject({ result: { replayed: true }, events: [] });
    expect((await client.dryRun({ ...deposit, amount: 6 })).result.reason).toBe('id_conflict');
    expect((await client.dryRun({ ...deposit, amount: -1 })).result.reason).toBe('invalid');
  });

  test('gives away no code, issued or not, even through a plug-in', async () => {
    const codes = ['SECRET-1', 'SECRET-2'];
    const bought = order('ada', line('keys'), { id: 'bought' });
    await given([sale('keys', { kind: 'codes' }), { type: 'add-codes', saleId: 'keys', codes }, bought]);
    const commands = [bought, order('ada', line('keys')), { type: 'p.buy', userId: 'ada' }, refund('bought')];
    for (const command of [...commands, transaction(commands.slice(1, 2))]) {
      const answer = await tried(command);
      expect(answer.result.status).toBe('accepted');
      expect(JSON.stringify(answer)).not.toContain('SECRET');
    }
  });

  test("draws other numbers than a plug-in's command will, and leaves those that were undone", async () => {
    const roll = { type: 'p.roll', id: 'roll', userId: 'ada' };
    const [one, other] = await Promise.all([client.dryRunsOf(plugin).roll(roll), client.dryRun(roll)]);
    expect(one.random).toBe(true);
    expect(new Set([one.result.value, other.result.value, (await client.send(roll)).value]).size).toBe(3);

    await shop.send('transaction', { commands: [{ type: 'p.roll', userId: 'ada' }, user('ada')] });
    const [kept] = await shop.redis.hvals(`${shop.keys.prefix}table:undone-draws`);
    expect(kept).not.toContain(String((await client.dryRun({ ...roll, id: 'next' })).result.value));
    expect(kept).toContain(String((await client.send({ ...roll, id: 'next' })).value));
  });

  test("checks a raffle's seed, and ranks the entries by another", async () => {
    const terms = { stock: 30, raffle: true, seedHash: hash('sha256', 'dice') };
    await given([sale('lot', terms), ...times(60, (i) => waiting(`e${i}`, 'lot'))]);
    const draw = { type: 'draw-raffle', id: 'draw', saleId: 'lot', seed: 'dice' };
    expect((await client.dryRun({ ...draw, seed: 'coin' })).result.reason).toBe('wrong_seed');
    const { random, result, effects } = await client.dryRun(draw);
    expect([random, result, effects.served.length]).toEqual([true, await client.send(draw), 30]);
    const { items: winners } = await client.orders({ saleId: 'lot', state: 'held' });
    const usersOf = (list) => list.map(({ userId }) => userId).sort();
    expect(usersOf(effects.served)).not.toEqual(usersOf(winners));
  });

  test('lets a plug-in refuse it, and reports its mistake without leaving a job', async () => {
    expect((await tried({ type: 'p.peek' })).result.reason).toBe('no_peeking');
    expect((await shop.send('p.peek')).status).toBe('accepted');
    await expect(tried({ type: 'p.fail' })).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('a mistake'),
    });
    await until(async () => (await shop.redis.keys(shop.queue.toKey('*dry-run*'))).length === 0);
  });

  test('is offered by stockade send', async () => {
    const args = ['send', 'deposit', '--user-id', 'ada', '--amount', '7', '--dry-run'];
    const { funds } = await client.user('ada');
    expect(await stockade(shop, ...args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /^Dry run.*\ndeposit accepted\n.*\nfunds: toWallets 7\nevents: funds.deposited 1\n$/s,
      ),
    });
    expect((await client.user('ada')).funds).toBe(funds);
  });
});

describe('a dry run beside real commands', () => {
  const run = (shop, command, mayGoOn) => dryRun(shop.redis, shop.keys, {}, parseCommand(withId(command)), { mayGoOn });

  test('says so if it has to stop, and starts again if what it has read no longer adds up', async () => {
    const shop = await own(openBareShop());
    await shop.given([sale('big', { stock: 0 }), ...times(3_500, (i) => waiting(`u${i}`, 'big', 1, { id: `o${i}` }))]);
    const restock = { type: 'adjust-stock', saleId: 'big', delta: 4_000 };
    const cut = await run(shop, restock, () => false);
    expect(cut).toMatchObject({ complete: false, result: { status: 'accepted' } });
    expect(cut.effects.orders.served.orders).toBeLessThan(3_500);

    // The sale, as the dry run has it, then counts a waiting order that its list lacks.
    let cancelled;
    const cancelLast = () => (cancelled ??= shop.given([{ type: 'cancel-order', orderId: 'o3499' }]));
    const whole = await run(shop, restock, async () => Boolean(await cancelLast()));
    expect(whole).toMatchObject({ complete: true, effects: { orders: { served: { orders: 3_499 } } } });
  });

  test('leaves out what was overdue, and would have happened anyway', async () => {
    const shop = await own(openBareShop());
    await shop.given([sale('one', { stock: 1 }), order('ada', line('one'), { holdMs: 1_000 })]);
    await shop.redis.incrby(shop.keys.clock, 2_000);
    const { effects } = await run(shop, order('bob', line('one')), () => true);
    expect(effects.eventCounts).toEqual({ 'order.confirmed': 1 });
  });

  test('is withdrawn if no worker takes it, and a worker that does not know it runs nothing', async () => {
    const shop = await own(openBareShop());
    const hasty = await own(new ShopClient(shop.target, shop.name, { timeoutMs: 300 }));
    await expect(hasty.dryRun(withId(user('ada')))).rejects.toMatchObject({ code: 'unavailable' });
    await until(async () => (await shop.queue.getWaitingCount()) === 0);

    // Earlier releases hand every job to this.
    const runner = new JobRunner(shop.engines[0], shop.link, shop.activity, undefined);
    const connection = queueOptions(shop.target, shop.name);
    await own(new Worker(queueName(shop.name), (job) => runner.run(job), { connection }));
    await expect(shop.client.dryRun(withId(user('ada')))).rejects.toThrow('needs a later version of the worker');
    expect(await shop.client.user('ada')).toBeNull();
  });
});
