import type { ShopClient } from 'stockade/client';

type Click = { clickId: string; userId: string; quantity: number };

export function scheduleDrop(shop: ShopClient, startsAt: string) {
  return shop.createSale({
    id: 'create-gpu-drop',
    saleId: 'gpu',
    stock: 100,
    perUserLimit: 2,
    price: 49_900,
    payment: 'wallet',
    startsAt,
  });
}

export async function buy(shop: ShopClient, { clickId, userId, quantity }: Click) {
  const result = await shop.placeOrder({ id: clickId, userId, lines: [{ saleId: 'gpu', quantity }] });
  if (result.status === 'accepted') return `Order ${result.orderId} is yours`;
  if (result.reason === 'not_started') return `The sale opens at ${result.startsAt}`;
  if (result.reason === 'limit_reached') return `At most ${result.limit} each`;
  if (result.reason === 'sold_out') return `${result.available} left`;
  return `Not sold: ${result.reason}`;
}
