import type { ShopClient } from 'stockade/client';

type Click = { clickId: string; userId: string; quantity: number };
type Offer = Click & { price: number; expiresAt?: string };

const WOOD = { assetId: 'wood', currency: 'gold' };

export function openMarket(shop: ShopClient) {
  return shop.sendBatch([
    { id: 'create:wood', type: 'create-asset', assetId: 'wood' },
    { id: 'create:treasury', type: 'create-user', userId: 'treasury' },
    { id: 'fee:5%', type: 'set-market-fee', basisPoints: 500, userId: 'treasury' },
  ]);
}

export function sellWood(shop: ShopClient, { clickId, userId, quantity, price, expiresAt }: Offer) {
  return shop.placeOffer({ id: clickId, userId, side: 'sell', ...WOOD, quantity, price, expiresAt });
}

export function bidForWood(shop: ShopClient, { clickId, userId, quantity, price }: Offer) {
  return shop.placeOffer({ id: clickId, userId, side: 'buy', ...WOOD, quantity, price });
}

export function buyWoodNow(shop: ShopClient, { clickId, userId, quantity, maxPrice }: Click & { maxPrice: number }) {
  return shop.placeOffer({ id: clickId, userId, side: 'buy', ...WOOD, quantity, price: maxPrice, immediate: true });
}

export async function quote(shop: ShopClient) {
  const { bids, asks } = await shop.book({ ...WOOD, limit: 1 });
  return { bid: bids[0], ask: asks[0] };
}
