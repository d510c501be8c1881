import { auditShop } from '../../src/operations/audit/index.js';
import { asShopper } from '../../src/rules/users/shoppers.js';
import { openShop } from '../support/shop.js';
import { accept, audit, furnish, lines, mixedTraffic, restorer, stockade, times, whileBusy } from './fixtures.js';

let shop, redis, keys;
const open = async (options) => ({ redis, keys } = shop = await openShop(options));

const rewrite = async (key, field, change) => redis.hset(key, field, change(await redis.hget(key, field)));
const editSale = (saleId, fields) =>
  rewrite(keys.sales, saleId, (text) => JSON.stringify({ ...JSON.parse(text), ...fields }));
const editShopper = (userId, fields) =>
  rewrite(keys.shoppers, userId, (text) => asShopper.encode({ ...asShopper.decode(text), ...fields }));
const replaceIn = (key, field, from, to) => rewrite(key, field, (text) => text.replace(from, to));
const entryIds = async () => (await redis.xrange(keys.journal, '-', '+')).map(([id]) => id);

// prettier-ignore
const damages = [
  ['money', /not conserved: 2003 .* wallets hold 1804 and orders 200/, () => redis.hincrby(keys.users + 'ada', 'funds', 1)],
  ['money', /not conserved/, () => redis.del(keys.users + 'bob')],
  ['money', /"cy": funds is "-5"/, () => redis.hset(keys.users + 'cy', 'funds', -5)],
  ['money', /"cy": funds is "1.5"/, () => redis.hset(keys.users + 'cy', 'funds', 1.5)],
  ['money', /"cy": funds is missing/, () => redis.hdel(keys.users + 'cy', 'funds')],
  ['sales', /"gpu": sold is 1 more/, () => editSale('gpu', { sold: 3 })],
  ['sales', /"gpu": held is 1 less/, () => editSale('gpu', { held: 0 })],
  ['sales', /"gig": revenue is 5 more/, () => editSale('gig', { revenue: 35 })],
  ['sales', /"gpu" is oversold/, () => editSale('gpu', { stock: 2 })],
  ['sales', /index of sales lacks sale "gig"/, () => redis.zrem(keys.saleIds, 'gig')],
  ['sales', /"free-0": sold is 1 more/, () => redis.hdel(keys.records, 'dee-0')],
  ['orders', /"paid" names sale "gig", which is missing/, () => redis.hdel(keys.sales, 'gig')],
  ['orders', /"paid" has the price 30/, () => editSale('gig', { price: 31 })],
  ['orders', /"paid" took 100 from its wallet instead of 130/, () => editSale('gig', { payment: 'wallet' })],
  ['orders', /"bob" names "cancelled", which is missing/, () => redis.hdel(keys.records, 'cancelled')],
  ['orders', /"dee" lacks order "dee-3"/, () => redis.del(keys.orderPages)],
  ['orders', /"ada": the count of orders/, () => editShopper('ada', { orderCount: 2 })],
  ['limits', /"ada" has 2 units of sale "gpu", whose limit is 1/, () => editSale('gpu', { perUserLimit: 1 })],
  ['limits', /"ada" has 1 units of campaign "spring", whose limit is 0/, () => redis.hset(keys.campaigns, 'spring', 0)],
  ['limits', /"ada": the allowance used in sale "gpu" is 2 less/, () => editShopper('ada', { allowances: [] })],
  ['limits', /"dee": the allowance used in sale "free-9" is 1 less/, () => redis.del(keys.allowances)],
  ['holds', /"ada": heldFunds is 1 more/, () => editShopper('ada', { heldFunds: 101 })],
  ['holds', /"ada": the count of deadlines is 1 less/, () => editShopper('ada', { deadlineCount: 0 })],
  ['holds', /lacks an entry for the held order "held"/, () => redis.zpopmax(keys.holds)],
  ['holds', /stray entry for order "held"/, () => redis.zadd(keys.holds, 0, 'sgpu\t9000000000000000\theld')],
  ['items', /"shield": 1 lost/, () => redis.srem(keys.inventory + 'ada', 'shield')],
  ['items', /"shield": 1 too many/, () => redis.sadd(keys.inventory + 'bob', 'shield')],
  ['items', /"sword" both listed and in their inventory/, () => redis.sadd(keys.inventory + 'ada', 'sword')],
  ['items', /"cy" owns items and does not exist/, () => redis.del(keys.users + 'cy')],
  ['items', /public market lacks the listing of item "sword" from "ada" at 50/, () => redis.del(keys.market)],
  ['items', /public market has item "sword" from "ada" at 49/, () => redis.zadd(keys.market, 49, 'sword.ada')],
  ['items', /index of offers lacks/, () => redis.del(keys.offers)],
  ['items', /index of offers has item "sword"/, () => redis.del(keys.listings + 'ada')],
  ['codes', /unissued code at position 32 is lost/, () => redis.hdel(keys.pool, 'coupon\t1')],
  ['codes', /position 69 is not the one/, () => replaceIn(keys.pool, 'coupon\t2', 'SECRET-69', 'SECRET-0')],
  ['codes', /position 0 was issued 2 times/, () => replaceIn(keys.records, 'claimed', 'SECRET-1', 'SECRET-0')],
  ['codes', /"claimed" has a code that sale "coupon" never issued/, () => replaceIn(keys.records, 'claimed', 'SECRET-1', 'SECRET-9')],
  ['codes', /stock is 1 more than its count of codes/, () => redis.hdel(keys.codes, 'coupon\tSECRET-0')],
  ['codes', /2 codes at position 5/, () => redis.hset(keys.codes, 'coupon\tSECRET-x', 5)],
  ['orders', /"claimed" has 0 codes instead of 1/, () => replaceIn(keys.records, 'claimed', '"SECRET-1"', '')],
  ['journal', /Events 1 to \d+ are missing/, async () => redis.xdel(keys.journal, (await entryIds())[0])],
  ['journal', /are missing/, async () => redis.xdel(keys.journal, (await entryIds()).at(-2))],
  ['journal', /are missing/, async () => redis.xdel(keys.journal, (await entryIds()).at(-1))],
  ['journal', /head names 0/, () => redis.del(keys.head)],
  ['journal', /head names \d+\.1$/, async () => redis.set(keys.head, `${parseInt(await redis.get(keys.head))}.1:1:x`)],
  ['storage', /head" is damaged/, () => redis.set(keys.head, 'junk')],
  ['storage', /:sales" holds the wrong type/, () => redis.set(keys.sales, 'junk')],
  ['storage', /users:cy" holds the wrong type/, () => redis.set(keys.users + 'cy', 'junk')],
  ['storage', /inventory:bob" holds the wrong type/, () => redis.rpush(keys.inventory + 'bob', 'junk')],
  ['storage', /command "claimed" is damaged/, () => replaceIn(keys.records, 'claimed', '["', '[')],
  ['storage', /rejection of command "x" is damaged/, () => redis.hset(keys.rejections, 'x', 'junk')],
  ['storage', /Sale "gig" is damaged/, () => editSale('gig', { sold: -1 })],
  ['storage', /history of user "bob" is damaged/, () => redis.hset(keys.shoppers, 'bob', 'junk')],
  ['storage', /A code of sale "" is damaged/, () => redis.hset(keys.codes, 'SECRET-x', 'SECRET-y')],
  ['storage', /total "money" is damaged/, () => redis.hset(keys.totals, 'money', 'junk')],
];

describe('a damaged shop', () => {
  let restore;
  const keysOfShop = () => redis.keys(`${keys.prefix}*`);

  beforeAll(async () => {
    await open();
    await furnish(shop);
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
      checked: { users: 3, sales: 13, orders: 16, items: 2, listings: 1, codes: 70 },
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
    await redis.sadd(keys.inventory + 'bob', times(3_000, String));
    const { problems, problemCount } = await audit(shop, { rowsInMemory: 500 });
    expect([problems.length, problemCount]).toEqual([20, 3_000]);
  });

  test('makes the command exit with 1, and name the problem', async () => {
    const sound = await stockade(shop, 'audit', '--json');
    expect([sound.code, JSON.parse(sound.stdout).ok]).toEqual([0, true]);
    await editSale('gpu', { sold: 3 });
    expect(await stockade(shop, 'audit')).toMatchObject({ code: 1, stdout: expect.stringContaining('Sale "gpu"') });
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
    await redis.hincrby(keys.users + '1', 'funds', -1);
    expect((await audit(shop)).ok).toBe(false);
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
    await whileBusy(shop, traffic, async () => {
      for (let overtaken = 0; overtaken < 12;) {
        const before = parseInt((await redis.get(keys.head)) ?? '0');
        const { problems, cursor } = await audit(shop, { rowsInMemory: 1_000 });
        expect(problems).toEqual([]);
        if (Number(cursor) > before + 10) overtaken++;
      }
      await redis.hset(keys.users + 'intruder', 'funds', 1);
      expect((await audit(shop)).problems).toEqual([{ invariant: 'money', message: expect.any(String) }]);
    });
  });
});
