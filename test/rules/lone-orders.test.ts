import { Reader } from '../../src/client/reader.js';
import { scanOrders } from '../../src/operations/export/scan.js';
import { pruneShop } from '../../src/operations/prune/prune.js';
import { createOrder } from '../../src/rules/orders/transitions.js';
import { openBareShop } from '../support/bare-shop.js';
import { allEvents, clockReaches, HOUR, line, order, sale, user, wallet } from '../support/commerce.js';

let shop, client;
beforeEach(async () => {
  ({ client } = shop = await openBareShop());
  await shop.given([user('ada', 10), sale('s', { stock: 1, ...wallet(4) })]);
});
afterEach(() => shop.close());

/** Makes an order as any rule but that of `place-order` would. */
async function create(holdMs) {
  const decide = (draft) => {
    draft.act({ id: 'draw' });
    const lines = [{ saleId: 's', quantity: 1, price: 4 }];
    return createOrder(draft, { orderId: 'won', userId: 'ada', lines, walletTotal: 4, holdMs });
  };
  return (await shop.engines[0].run([{ decide }]))[0];
}

test('an order that no command placed is read, exported, confirmed and refunded like any other', async () => {
  await create(HOUR);
  expect(await client.order('won')).toMatchObject({ orderId: 'won', state: 'held' });
  expect((await client.orders({ userId: 'ada' })).items).toMatchObject([{ orderId: 'won' }]);
  expect((await allEvents(client)).at(-1)).toMatchObject({ type: 'order.held', commandId: 'draw' });
  expect(await client.user('ada')).toMatchObject({ funds: 6, heldFunds: 4 });

  const reader = new Reader(shop.target, shop.name);
  const exported = [];
  for await (const { items } of scanOrders(reader, {})) exported.push(...items);
  await reader.close();
  expect(exported).toMatchObject([{ orderId: 'won' }]);

  await shop.given([{ type: 'confirm-order', orderId: 'won' }]);
  expect(await client.sale('s')).toMatchObject({ sold: 1, available: 0 });
  await shop.given([{ type: 'refund-order', orderId: 'won', restock: true }]);
  expect(await client.sale('s')).toMatchObject({ sold: 0, available: 1 });
  expect(await client.user('ada')).toMatchObject({ funds: 10, heldFunds: 0 });
});

test('its id has no result, and cannot become that of a second order', async () => {
  await create(0);
  await shop.given([{ type: 'adjust-stock', saleId: 's', delta: 1 }]);
  expect(await client.result('won')).toBeNull();
  expect(await shop.run([order('ada', line('s'), { id: 'won' })])).toMatchObject([{ reason: 'order_exists' }]);
  expect(await client.sale('s')).toMatchObject({ sold: 1 });
});

test('its hold expires, and it is pruned', async () => {
  const expiresAtMs = (await create(1)).createdAtMs + 1;
  await clockReaches(shop.redis, new Date(expiresAtMs).toISOString());
  await shop.given([order('ada', line('s'))]);
  const { state, updatedAt } = await client.order('won');
  expect(state).toBe('expired');
  const before = new Date(Date.parse(updatedAt) + 1);
  await clockReaches(shop.redis, before.toISOString());
  await pruneShop(shop.target, shop.name, { before, unfulfilled: true });
  expect(await client.order('won')).toBeNull();
});
