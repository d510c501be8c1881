import { auditShop } from '../../src/operations/audit/index.js';
import { openShop } from '../support/shop.js';
import { damaging } from './audit-damage.js';
import { accept, audit, furnish, lines, mixedTraffic, restorer, stockade, times, whileBusy } from './fixtures.js';

let shop, redis, keys;
const open = async (options) => ({ redis, keys } = shop = await openShop(options));

const { key, put, edit, drop, replaceIn, idsIn, removeEntry, copyEntry } = damaging(() => shop);
const editSale = (saleId, fields) => edit('sales', saleId, fields);
const dropPage = async (at) => drop('journal', (await idsIn('journal')).at(at));
const firstPage = async (list) => (await idsIn(list))[0];
const editPage = async (list, fields) => edit(list, await firstPage(list), fields);
const reversed = (items) =>
  items
    .split(/(?=\x7f)/)
    .reverse()
    .join('');

// prettier-ignore
const damages = [
  ['money', /not conserved: 2003 .* wallets hold 1804 and orders 200/, () => edit('users', 'ada', ({ funds }) => ({ funds: funds + 1 }))],
  ['money', /not conserved/, () => drop('users', 'bob')],
  ['money', /"users:bob" lacks the right "funds"/, () => redis.del(key('users:bob'))],
  ['money', /"users:cy" has a wrong or stray "funds"/, () => redis.hset(key('users:cy'), 'funds', -5)],
  ['money', /"users:cy" has a wrong or stray "name"/, () => redis.hset(key('users:cy'), 'name', 'SECRET')],
  ['money', /"users:cy" lacks the right "funds"/, () => redis.hdel(key('users:cy'), 'funds')],
  ['storage', /user "cy" is damaged/, () => edit('users', 'cy', { funds: -5 })],
  ['storage', /user "cy" is damaged/, () => edit('users', 'cy', { funds: 1.5 })],

  ['sales', /"gpu": sold is 1 more/, () => editSale('gpu', { sold: 3 })],
  ['sales', /"gpu": held is 1 less/, () => editSale('gpu', { held: 0 })],
  ['sales', /"gig": revenue is 5 more/, () => editSale('gig', { revenue: 35 })],
  ['sales', /"gig": revenue is 4294967296 more/, () => editSale('gig', { revenue: 30 + 2 ** 32 })],
  ['sales', /"gpu" is oversold/, () => editSale('gpu', { stock: 2 })],
  ['sales', /"sales.all" lacks an entry for the sale "gig"/, () => removeEntry('sales.all', /gig/)],
  ['sales', /"free-0": sold is 1 more/, () => drop('orders', 'dee-0')],

  ['orders', /"paid" names sale "gig", which is missing/, () => drop('sales', 'gig')],
  ['orders', /"paid" has the price 30/, () => editSale('gig', { price: 31 })],
  ['orders', /"paid" took 100 from its wallet instead of 130/, () => editSale('gig', { payment: 'wallet' })],
  ['orders', /"bob" names "cancelled", which is missing/, () => drop('orders', 'cancelled')],
  ['orders', /"dee" lacks order "dee-3"/, () => redis.del(key('table:users.orders'))],
  ['orders', /"ada" lacks order "paid"/, () => edit('orders', 'paid', { ordinal: 1 })],
  ['orders', /"ada" has more orders than they count/, () => edit('users', 'ada', { orderCount: 2 })],
  ['orders', /list of user "ada" is out of order/, () => edit('users', 'ada', ({ orders }) => ({ orders: reversed(orders) }))],
  ['orders', /list of user "dee" is out of order/, () => edit('users', 'dee', ({ orders }) => ({ orders: `\x7f0:dee-0${orders}` }))],
  ['orders', /list of user "dee" is out of order/, () => editPage('users.orders', ({ items }) => ({ items: `${items}\x7fzz:dee-0` }))],
  ['orders', /"dee" has pages, and its owner is missing/, () => drop('users', 'dee')],
  ['orders', /"users.orders.inOrder" lacks an entry/, () => removeEntry('users.orders.inOrder', /dee/)],

  ['limits', /"ada" has 2 units of sale "gpu", whose limit is 1/, () => editSale('gpu', { perUserLimit: 1 })],
  ['limits', /"ada" has 1 units of campaign "spring", whose limit is 0/, () => edit('campaigns', 'spring', { perUserLimit: 0 })],
  ['limits', /campaign "spring", which is missing/, () => drop('campaigns', 'spring')],
  ['limits', /"ada": the allowance used in sale "gpu" is 2 less/, () => edit('users', 'ada', { allowances: [] })],
  ['limits', /"dee": the allowance used in sale "spare-29" is 1 less/, () => redis.del(key('table:allowances'))],
  ['limits', /shares the id of its limit/, () => editSale('gig', { limitId: 1 })],
  ['limits', /shares the id of its limit/, () => edit('totals', 'limit-ids', ({ value }) => ({ value: value - 1n }))],

  ['holds', /"ada": heldFunds is 1 more/, () => edit('users', 'ada', { heldFunds: 101 })],
  ['holds', /"deadlines" lacks an entry for the order "held"/, () => removeEntry('deadlines', /held/)],
  ['holds', /"deadlines" has a stray entry for the order "held"/, () => copyEntry('deadlines', /held/, 'far', 'sgpu')],
  ['holds', /"deadlines" has a stray entry$/, () => copyEntry('deadlines', /held/, 'orders', 'others')],
  ['holds', /"held" lacks a deadline for one of its scopes/, () => edit('orders', 'held', { scopes: ['uada'] })],

  ['items', /"shield": 1 lost/, () => drop('items', 'ada\tshield')],
  ['items', /"shield": 1 too many/, () => put('items', 'bob\tshield', '[]')],
  ['items', /"inventory:ada" lacks the right "shield"/, () => redis.srem(key('inventory:ada'), 'shield')],
  ['items', /"inventory:ada" has a wrong or stray "sword"/, () => redis.sadd(key('inventory:ada'), 'sword')],
  ['items', /"cy" owns items and does not exist/, () => drop('users', 'cy')],
  ['items', /"market" lacks the right "sword.ada"/, () => redis.del(key('market'))],
  ['items', /"market" has a wrong or stray "sword.ada"/, () => redis.zadd(key('market'), 49, 'sword.ada')],
  ['items', /"items.byPrice" lacks an entry for the item "ada", "sword"/, () => redis.del(key('index:items.byPrice'))],
  ['items', /"items.byPrice" has a stray entry for the item "ada", "sword"/, () => drop('items', 'ada\tsword')],

  ['codes', /"codes.unissued" lacks an entry for a code of the sale "coupon"/, () => removeEntry('codes.unissued', /-32/)],
  ['codes', /"codes.unissued" has a stray entry$/, () => copyEntry('codes.unissued', /-69/, 'SECRET-69', 'SECRET-0')],
  ['codes', /position 0 was issued 2 times/, () => edit('orders', 'claimed', { codes: ['SECRET-0'] })],
  ['codes', /"claimed" has a code that sale "coupon" never issued/, () => edit('orders', 'claimed', { codes: ['SECRET-9'] })],
  ['codes', /stock is 1 more than its count of codes/, () => drop('codes', 'coupon\tSECRET-0')],
  ['codes', /sold is 1 less than its count of issued codes/, () => edit('codes', 'coupon\tSECRET-9', { issued: true })],
  ['codes', /2 codes at position 5/, () => put('codes', 'coupon\tSECRET-x', '[5]')],
  ['orders', /"claimed" has 0 codes instead of 1/, () => edit('orders', 'claimed', { codes: [] })],

  ['journal', /Events 1 to \d+ are missing/, () => dropPage(0)],
  ['journal', /Events (\d+) to \1 are missing/, () => dropPage(-2)],
  ['journal', /Events (\d+) to \1 are missing/, () => dropPage(-1)],
  ['journal', /Events (\d+) to \1 are in the journal more than once/, async () => replaceIn('journal', (await idsIn('journal')).at(-1), /\n.*/, '$&$&')],
  ['journal', /head names 0/, () => redis.del(keys.head)],
  ['journal', /head names \d+\.1$/, async () => redis.set(keys.head, `${parseInt(await redis.get(keys.head))}.1:1:x`)],
  ['journal', /Event \d+ is about order "cancelled", which is missing/, () => drop('orders', 'cancelled')],
  ['journal', /about order "paid", which does not know of it/, () => edit('orders', 'paid', { lastEvent: 1 })],
  ['journal', /"cancelled" is expired, and event \d+ left it cancelled/, () => edit('orders', 'cancelled', { state: 'expired' })],
  ['journal', /Event 1 is missing from the history of user "ada"/, () => edit('users', 'ada', { events: '' })],
  ['journal', /Event \d+ is missing from the history of user "dee"/, () => edit('users', 'dee', { events: '' })],
  ['journal', /user "cy" has event 1, which is not about them/, () => edit('users', 'cy', ({ events }) => ({ events: `\x7f1${events}` }))],

  ['storage', /head" is damaged/, () => redis.set(keys.head, 'junk')],
  ['storage', /pruned-to" is damaged/, () => redis.set(keys.prunedTo, 'junk')],
  ['storage', /:sales" holds the wrong type/, () => redis.set(key('table:sales'), 'junk')],
  ['storage', /users:cy" holds the wrong type/, () => redis.set(key('users:cy'), 'junk')],
  ['storage', /inventory:bob" holds the wrong type/, () => redis.rpush(key('inventory:bob'), 'junk')],
  ['storage', /order "claimed" is damaged/, () => replaceIn('orders', 'claimed', '["SECRET', '[SECRET')],
  ['storage', /result of "x" is damaged/, () => put('results', 'x', 'junk')],
  ['storage', /rejection of "x" is damaged/, () => put('rejections', 'x', 'junk')],
  ['storage', /sale "gig" is damaged/, () => editSale('gig', { sold: -1 })],
  ['storage', /user "bob" is damaged/, () => put('users', 'bob', 'junk')],
  ['storage', /history of user "bob" is damaged/, () => edit('users', 'bob', { events: 'junk' })],
  ['storage', /Event 1 is damaged/, async () => replaceIn('journal', await firstPage('journal'), '\n[', '\n')],
  ['storage', /A code of the sale is damaged/, () => put('codes', 'SECRET-x', 'SECRET-y')],
  ['storage', /A code of the sale "coupon" is damaged/, () => put('codes', 'coupon\tSECRET-x\tmore', '[70]')],
  ['storage', /total "money" is damaged/, () => put('totals', 'money', 'junk')],
  ['storage', /1 ids were pruned, and 0 are remembered/, () => put('pruned-ids-size', 'size', '[1,1]')],
];

describe('a damaged shop', () => {
  let restore;
  const keysOfShop = () => redis.keys(`${keys.prefix}*`);

  beforeAll(async () => {
    await open();
    await furnish(shop);
    // Enough for a page of orders, and for allowances that have rows of their own.
    const spare = times(30, (i) => `spare-${i}`);
    await accept(
      shop,
      spare.map((saleId) => ({ type: 'create-sale', saleId, stock: 1 })),
    );
    await accept(
      shop,
      spare.map((saleId) => ({ type: 'place-order', userId: 'dee', lines: lines(saleId) })),
    );
    for (let i = 0; i < 3; i++) await accept(shop, [{ type: 'deposit', userId: 'bob', amount: 1 }]);
    await shop.workers.pop().close();
    restore = await restorer(shop);
  });
  afterEach(() => restore());
  afterAll(() => shop.close());

  test('passes until it is damaged, and is not written to', async () => {
    const before = await keysOfShop();
    await redis.watch(before);
    expect(await audit(shop)).toMatchObject({
      ok: true,
      problems: [],
      checked: { users: 3, sales: 43, orders: 46, items: 2, listings: 1, codes: 70 },
    });
    // EXEC gives null if a watched key was written to.
    expect(await redis.multi().ping().exec()).not.toBeNull();
    expect((await keysOfShop()).sort()).toEqual(before.sort());
  });

  test.each(damages)('%s: %s', async (invariant, message, damage) => {
    await damage();
    const report = await audit(shop, { rowsInMemory: 40 });
    expect(report.ok).toBe(false);
    expect(report.problems).toContainEqual({ invariant, message: expect.stringMatching(message) });
    expect(JSON.stringify(report)).not.toContain('SECRET');
  });

  test('lists the first problems of a flood, and counts the rest', async () => {
    await redis.sadd(key('inventory:bob'), times(3_000, String));
    const { problems, problemCount } = await audit(shop, { rowsInMemory: 500 });
    expect([problems.length, problemCount]).toEqual([20, 3_000]);
  });

  test('makes the command exit with 1, and name the problem', async () => {
    const sound = await stockade(shop, 'audit', '--json');
    expect([sound.code, JSON.parse(sound.stdout).ok]).toEqual([0, true]);
    await editSale('gpu', { sold: 3 });
    expect(await stockade(shop, 'audit')).toMatchObject({ code: 1, stdout: expect.stringContaining('Sale "gpu"') });
  });

  test('is refused while it is being converted', async () => {
    await redis.set(keys.converting, 'halfway');
    await expect(audit(shop)).rejects.toMatchObject({ code: 'unavailable', message: expect.stringMatching(/halfway/) });
  });

  test('is not confused with a shop that was never served', async () => {
    await expect(auditShop(shop.target, 'no-such-shop')).rejects.toMatchObject({ code: 'unknown_shop' });
  });
});

describe('a sound shop', () => {
  beforeEach(() => open({ strategies: ['script', 'watch'] }));
  afterEach(() => shop.close());

  test('passes when it is empty, and when its money adds up to more than 2^53', async () => {
    expect((await audit(shop)).problems).toEqual([]);
    await accept(
      shop,
      times(3, (userId) => ({ type: 'create-user', userId, funds: Number.MAX_SAFE_INTEGER })),
    );
    expect((await audit(shop)).problems).toEqual([]);
    await edit('users', '1', ({ funds }) => ({ funds: funds - 1 }));
    expect((await audit(shop)).problems[0].message).toMatch(/not conserved/);
  });

  test('passes after a limit is lowered below what a user has bought', async () => {
    await furnish(shop);
    await accept(shop, [
      { type: 'place-order', userId: 'ada', lines: lines('gig') },
      ...['gpu', 'gig'].map((saleId) => ({ type: 'update-sale', saleId, perUserLimit: 1 })),
    ]);
    expect((await audit(shop)).problems).toEqual([]);
  });

  test('passes with a user whose orders and items fill many pages', async () => {
    await accept(shop, [
      { type: 'create-user', userId: 'ada' },
      { type: 'create-sale', saleId: 'gig', stock: 5_000 },
      ...times(2_100, () => ({ type: 'place-order', userId: 'ada', lines: lines('gig') })),
      ...times(1_500, (itemId) => ({ type: 'grant-item', userId: 'ada', itemId })),
      ...times(700, (itemId) => ({ type: 'list-item', sellerId: 'ada', itemId, price: Number.MAX_SAFE_INTEGER })),
    ]);
    const report = await audit(shop, { rowsInMemory: 200 });
    expect(report).toMatchObject({ problems: [], checked: { orders: 2_100, items: 800, listings: 700 } });
  });

  test('raises no false alarm under mixed traffic, and still finds real damage', async () => {
    const traffic = mixedTraffic(7);
    async function auditOften() {
      for (let overtaken = 0; overtaken < 12;) {
        const before = parseInt((await redis.get(keys.head)) ?? '0');
        const { problems, cursor } = await audit(shop, { rowsInMemory: 1_000 });
        expect(problems).toEqual([]);
        if (Number(cursor) > before + 10) overtaken++;
      }
      await redis.hset(key('users:intruder'), 'funds', 1);
      expect((await audit(shop)).problems).toEqual([{ invariant: 'money', message: expect.any(String) }]);
    }
    // At full speed the shop would grow as fast as an audit reads it, and each would take longer than the last.
    await whileBusy(shop, traffic, auditOften, { everyMs: 30 });
  });
});
