import { pruneShop } from '../../src/operations/prune/prune.js';
import { openBareShop } from '../support/bare-shop.js';
import { line, order } from '../support/commerce.js';
import { BOX_OFFICE } from './box-office.js';
import { audit, justNow } from './fixtures.js';

const UNFINISHED = ['early', 'entry-ada', 'entry-bob', 'entry-cy', 'held', 'held-in-gems', 'next', 'pair'];

let shop, client;
const prune = async () => pruneShop(shop.target, shop.name, { before: await justNow(shop) });
const counters = () =>
  Promise.all([client.sales(), client.quota('hall'), client.quota('stalls'), client.promotion('fans')]);
const reasonsOf = async (...commands) => (await shop.run(commands)).map(({ reason }) => reason);

beforeEach(async () => {
  ({ client } = shop = await openBareShop());
  await shop.given(BOX_OFFICE);
});
afterEach(async () => {
  const { problems } = await audit(shop).finally(() => shop.close());
  expect(problems).toEqual([]);
});

test('waiting and held orders stay, and go on to be served', async () => {
  expect(await prune()).toMatchObject({ orders: 5, damaged: 0 });
  expect((await shop.redis.hkeys(shop.keys.records)).sort()).toEqual(UNFINISHED);
  await shop.given([{ type: 'adjust-stock', saleId: 'box', delta: 1 }]);
  expect(await client.order('next')).toMatchObject({ state: 'held', total: 43 });
  expect((await client.orders({ saleId: 'box', state: 'waiting' })).items).toMatchObject([{ orderId: 'pair' }]);
});

test('sold seats, units of quotas, uses of vouchers and the ids of orders stay taken', async () => {
  const before = await counters();
  await prune();
  expect(await counters()).toEqual(before);
  expect((await client.seats({ quotaId: 'stalls', limit: 5 })).items).toEqual([
    { seat: 'A1', state: 'sold' },
    { seat: 'A2', state: 'free' },
    { seat: 'A3', state: 'sold' },
    { seat: 'A4', state: 'sold' },
    { seat: 'A5', state: 'held', orderId: 'held' },
  ]);
  expect(
    await reasonsOf(
      order('cy', { ...line('gig'), seats: ['A3'] }),
      order('cy', line('gig'), { voucher: 'SECRET-A' }),
      order('ada', line('gig'), { voucher: 'SECRET-B' }),
      ...['keys', 'gift', 'group'].map((orderId) => order('cy', line('gig'), { orderId })),
      order('cy', line('gig'), { id: 'keys' }),
    ),
  ).toEqual(['seat_taken', 'voucher_used_up', 'voucher_used_up', ...Array(4).fill('order_exists')]);
});

test("a sale's list shrinks to the orders that are left, which its cancellation ends", async () => {
  await prune();
  const entries = await shop.redis.zrange(`${shop.keys.prefix}sale-orders`, 0, -1);
  expect(entries.flatMap((entry) => entry.split('\t').slice(2)).sort()).toEqual(UNFINISHED);
  await shop.given([{ type: 'cancel-sale', saleId: 'gig' }]);
  expect((await client.orders({ saleId: 'gig' })).items).toMatchObject([{ orderId: 'held', state: 'cancelled' }]);
});
