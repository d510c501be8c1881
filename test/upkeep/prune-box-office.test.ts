import { pruneShop } from '../../src/operations/prune/prune.js';
import { dueTasks } from '../../src/server/worker/due-tasks.js';
import { itemsIn } from '../../src/store/list.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, line, order, sale, times } from '../support/commerce.js';
import { editRow, storedRow } from '../support/damage.js';
import { refund } from '../support/on-sale.js';
import { BOX_OFFICE } from './box-office.js';
import { audit, justNow } from './fixtures.js';

const UNFINISHED = ['early', 'entry-ada', 'entry-bob', 'entry-cy', 'held', 'held-in-gems', 'next', 'pair'];

let shop, client;
const prune = async () => pruneShop(shop.target, shop.name, { before: await justNow(shop), unfulfilled: true });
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
  expect((await shop.redis.hkeys(shop.keys.orders)).sort()).toEqual(UNFINISHED);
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
  const saleIds = await shop.redis.hkeys(shop.keys.sales);
  const rows = await Promise.all(saleIds.map((saleId) => storedRow(shop.redis, shop.keys, 'sales', saleId)));
  expect(rows.flatMap(({ orders }) => itemsIn(orders).map(({ id }) => id)).sort()).toEqual(UNFINISHED);
  await shop.given([{ type: 'cancel-sale', saleId: 'gig' }]);
  expect((await client.orders({ saleId: 'gig' })).items).toMatchObject([{ orderId: 'held', state: 'cancelled' }]);
});

describe('cancelling a sale whose orders were pruned', () => {
  const cancel = async (saleId) => {
    const [{ unrefunded }] = await shop.given([{ type: 'cancel-sale', saleId }]);
    const event = (await allEvents(client)).findLast(({ type }) => type === 'sale.cancelled');
    expect(event.unrefunded).toBe(unrefunded);
    return unrefunded;
  };

  /** Of six units, one is restocked and two are written off. Another is sold after the prune. */
  async function sellAndPrune(fields) {
    await shop.given([sale('s', { stock: 9, ...fields }), order('fan', line('s', 6), { id: 'six' })]);
    await shop.given([refund('six', [line('s')]), refund('six', [line('s', 2)], false)]);
    await prune();
    await shop.given([order('fan', line('s'))]);
  }

  test('says how many units get no refund, if any', async () => {
    await sellAndPrune();
    expect(await cancel('s')).toBe(3);
    await shop.given([sale('unsold', { stock: 1 })]);
    expect(await cancel('unsold')).toBeUndefined();
  });

  test('goes by the takings, where the prune did not count refunded units', async () => {
    await sellAndPrune({ price: 7, payment: 'external' });
    await editRow(shop.redis, shop.keys, 'sales', 's', { pruned: { sold: 5, revenue: 21, refunded: 0 } });
    expect(await cancel('s')).toBe(3);
  });
});

test('an order stays until the cancellation of its sale has refunded it', async () => {
  await shop.given([sale('s', { stock: 1_500 }), ...times(1_500, (i) => order(`fan ${i}`, line('s')))]);
  await shop.given([{ type: 'cancel-sale', saleId: 's' }]);
  expect(await client.sale('s')).toMatchObject({ busy: true });
  await prune();
  const chore = dueTasks(shop.engines[0]);
  while (await chore(shop.redis));
  expect(await client.sale('s')).toMatchObject({ sold: 0 });
});
