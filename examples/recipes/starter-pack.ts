import type { ShopClient } from 'stockade/client';

type Click = { clickId: string; userId: string; shownPrice: number };

export function offerPack(shop: ShopClient) {
  return shop.createSale({
    id: 'create-starter-pack',
    saleId: 'starter-pack',
    stock: 10_000,
    perUserLimit: 1,
    price: 50,
    payment: 'wallet',
    currency: 'gems',
  });
}

export async function buyPack(shop: ShopClient, { clickId, userId, shownPrice }: Click) {
  const result = await shop.transaction({
    id: clickId,
    commands: [
      { type: 'place-order', userId, lines: [{ saleId: 'starter-pack', quantity: 1 }], maxTotal: shownPrice },
      { type: 'grant-item', userId, itemId: 'oak-bow' },
      { type: 'deposit', userId, assetId: 'gold', amount: 2_000 },
    ],
  });
  return result.status === 'accepted' ? 'delivered' : result.reason;
}
