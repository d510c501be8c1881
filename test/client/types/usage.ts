// Compiled by package.test.ts, and never run.
import type { ShopClient } from 'stockade/client';

export async function usage(shop: ShopClient): Promise<(string | number | undefined)[]> {
  const lines = [{ saleId: 'gpu', quantity: 1 }] as const;
  const order = await shop.placeOrder({ id: 1, userId: 'ada', lines });
  // @ts-expect-error Only an accepted order has a total.
  void order.total;
  if (order.status === 'accepted') return [order.total, order.orderState, order.codes?.[0]];
  if (order.reason === 'sold_out') return [order.saleId, order.available];
  if (order.reason === 'invalid') return [order.message];
  // @ts-expect-error This reason belongs to other commands.
  if (order.reason === 'not_listed') return [];

  // @ts-expect-error The amount is missing.
  await shop.deposit({ id: 'd', userId: 'ada' });
  // @ts-expect-error An amount is a number.
  await shop.withdraw({ id: 'd', userId: 'ada', amount: '5' });
  // @ts-expect-error There is no such field.
  await shop.createUser({ id: 'd', userId: 'ada', balance: 5 });
  // @ts-expect-error There is no such command.
  await shop.send({ id: 'd', type: 'steal', userId: 'ada' });
  await shop.updateSale({ id: 'u', saleId: 'gpu', endsAt: null, metadata: { by: 'ada' } });

  void (await shop.user('ada'))?.items.length;
  // @ts-expect-error The lists were left out.
  void (await shop.user('ada', { lists: false }))?.items;

  await shop.handle('a', { events: ['order.confirmed'] }, ({ order }, { id }) => [order.total, id]);
  await shop.handle('a', { events: ['order.*', 'funds.deposited'] }, (event) => {
    // @ts-expect-error A deposit has no order.
    void event.order;
    return event.type === 'funds.deposited' ? event.amount : event.order.total;
  });
  await shop.handle('a', { events: ['wheel.spun'] }, ({ type, gems }) => [type satisfies 'wheel.spun', gems]);
  // @ts-expect-error It is not a type of event.
  await shop.handle('a', { events: ['confirmed'] }, () => undefined);

  const deposit = await shop.send({ id: 'd', type: 'deposit', userId: 'ada', amount: 5 });
  const [event] = (await shop.events()).items;
  return [
    deposit.status === 'accepted' ? deposit.funds : deposit.reason,
    event?.type === 'order.confirmed' ? event.order.total : event?.cursor,
  ];
}
