import { STRATEGY_NAMES } from '../../src/contract/names.js';
import { CacheBudget } from '../../src/store/generations.js';
import { Rows } from '../../src/store/rows.js';
import { users } from '../../src/tables/users.js';
import { decide, openBareShop, stepOf } from '../support/bare-shop.js';
import { HOUR, line, order, sale, tally, times, user, wallet } from '../support/commerce.js';
import { audit } from '../upkeep/fixtures.js';

let shop;
afterEach(async () => {
  expect((await audit(shop)).problems).toEqual([]);
  await shop.close();
});

/** The keys of the rows of a table that some work loads from Redis. */
async function loadedBy(name, work) {
  const [{ load }, loaded] = [Rows.prototype, []];
  Rows.prototype.load = function (redis) {
    if (this.table.name === name) loaded.push(...this.requested.map(({ key }) => key));
    return load.call(this, redis);
  };
  await work().finally(() => (Rows.prototype.load = load));
  return loaded;
}

/** Has the next call of an object's method go through `around`, which is given that call to make. */
function interceptOnce(object, name, around) {
  object[name] = (...args) => {
    delete object[name];
    return around(() => object[name](...args));
  };
}

/** Keeps its group waiting for a load, after the steps before it are decided. */
const missing = { kind: 'missing', decide: (draft) => void users(draft).get('nobody') };

/**
 * Gives an engine a command while its next commit is on its way. That commit is answered once the command is decided.
 */
async function decideMeanwhile(engine, command, answer = (call) => call()) {
  const [step, late] = [stepOf(command), { verdicts: [] }];
  interceptOnce(await engine.link.session(), 'replicated', async (call) => {
    await new Promise((resolve) => {
      const decide = (draft) => {
        const result = step.decide(draft);
        if (!draft.missed) resolve(late.verdicts.push(result.reason ?? result.status));
        return result;
      };
      setImmediate(() => (late.result = engine.run([{ decide }, missing]).then(([result]) => result)));
    });
    return answer(call);
  });
  return late;
}

const deposit = (userId) => ({ type: 'deposit', userId, amount: 1 });

describe.each(STRATEGY_NAMES)('under %s', (strategy) => {
  test('an engine keeps its rows between its commits, and reads them again after those of another', async () => {
    shop = await openBareShop([strategy, strategy]);
    await shop.given([user('ada')]);
    expect(await loadedBy('users', () => shop.given([deposit('ada')]))).toEqual([]);

    await decide(shop.engines[1], [deposit('ada')]);
    expect(await loadedBy('users', () => shop.given([deposit('ada')]))).toEqual(['ada']);
    expect(await shop.client.user('ada')).toMatchObject({ funds: 3 });
  });

  test('engines that take turns never sell from what they remember', async () => {
    shop = await openBareShop([strategy, strategy, 'script']);
    await shop.given([sale('s', { stock: 20 })]);
    const results = [];
    for (let i = 0; i < 30; i++) results.push(...(await decide(shop.engines[i % 3], [order(`u${i}`, line('s'))])));
    expect(tally(results)).toEqual({ accepted: 20, sold_out: 10 });
  });

  test('replays and changes that come while their spent rows are being unloaded see what was decided', async () => {
    shop = await openBareShop([strategy]);
    shop.engines[0].maxGroup = 2;
    await shop.given([sale('s', { stock: 8, ...wallet(1) }), user('ada', 8)]);

    // Each order's commands are one commit apart, then two, and so on.
    for (const apart of [1, 2, 3, 4]) {
      const orders = times(2 * apart, (i) => order('ada', line('s'), { id: `o${apart}-${i}` }));
      const refunds = (name) =>
        orders.map(({ id }) => ({ type: 'refund-order', id: `${name}-${id}`, orderId: id, restock: true }));
      const rounds = [orders, refunds('a'), refunds('b'), orders, refunds('a'), refunds('b')];
      const results = await shop.run(rounds.flat());
      const [first, replays] = [results.slice(0, 6 * apart), results.slice(6 * apart)];
      expect(tally(first)).toEqual({ accepted: 4 * apart, order_refunded: 2 * apart });
      expect(replays).toEqual(first.map((result) => ({ ...result, replayed: true })));
    }
    expect(await shop.client.user('ada')).toMatchObject({ funds: 8 });
    expect(await loadedBy('results', () => shop.run([{ ...deposit('ada'), id: 'd' }]))).toEqual(['d']);
    expect(await loadedBy('results', () => shop.run([{ ...deposit('ada'), id: 'd' }]))).toEqual(['d']);
  });

  test('a spent row stays if the next commit has changed it, and is still being decided', async () => {
    shop = await openBareShop([strategy]);
    await shop.given([sale('s', { stock: 1 })]);
    const late = await decideMeanwhile(shop.engines[0], { type: 'refund-order', orderId: 'o', restock: true });

    const placing = order('ada', line('s'), { id: 'o' });
    const [placed] = await shop.given([placing]);
    expect(await late.result).toMatchObject({ status: 'accepted' });
    expect(await shop.run([placing])).toEqual([{ ...placed, replayed: true }]);
    expect(await shop.client.order('o')).toMatchObject({ state: 'refunded' });
  });

  test('a command that was decided on top of a commit that is then lost is decided again', async () => {
    shop = await openBareShop([strategy, 'script']);
    const [engine, rival] = shop.engines;
    await shop.given([sale('s', { stock: 2 })]);
    // The rival commits just after the engine has read the head.
    const { redis } = await engine.link.session();
    interceptOnce(redis, 'time', async (call) => {
      const time = await call();
      await decide(rival, [order('cy', line('s'))]);
      return time;
    });
    const late = await decideMeanwhile(engine, order('bob', line('s')));

    expect(await shop.run([order('ada', line('s', 2))])).toMatchObject([{ reason: 'sold_out', available: 1 }]);
    expect(await late.result).toMatchObject({ status: 'accepted' });
    expect(late.verdicts).toEqual(['sold_out', 'accepted']);
    expect(await shop.client.sale('s')).toMatchObject({ sold: 2, available: 0 });
  });

  test('a command that was decided on top of a commit whose answer is lost takes effect once', async () => {
    shop = await openBareShop([strategy]);
    await shop.given([user('ada')]);
    const late = await decideMeanwhile(shop.engines[0], deposit('ada'), () => Promise.reject(new Error('Cut off')));

    expect(await shop.run([deposit('ada')])).toMatchObject([{ funds: 1, replayed: true }]);
    expect(await late.result).toMatchObject({ funds: 2 });
    expect(late.verdicts).toEqual(['accepted', 'accepted']);
    expect(await shop.client.user('ada')).toMatchObject({ funds: 2 });
  });

  test('a cache that is far too small forgets rows, but none that Redis has yet to get', async () => {
    shop = await openBareShop([strategy], { budget: new CacheBudget(0.01) });
    shop.engines[0].maxGroup = 20;
    const userIds = times(200, (i) => `u${i}`);
    await shop.given([sale('s', { stock: 1_000, perUserLimit: 3, ...wallet(1) }), ...userIds.map((id) => user(id, 9))]);

    const holds = times(800, (i) => order(userIds[(i * i) % 200], line('s'), { id: `o${i}`, holdMs: HOUR }));
    let results;
    const loaded = await loadedBy('users', async () => (results = await shop.run(holds)));
    expect(loaded.length).toBeGreaterThan(new Set(loaded).size);
    const wanted = Object.values(tally(holds.map(({ userId }) => ({ status: userId }))));
    expect(tally(results).accepted).toBe(wanted.reduce((sum, count) => sum + Math.min(count, 3), 0));
  });
});
