const WOOD = { assetId: 'wood', currency: 'gold' };

export function openMarket(shop) {
  return shop.sendBatch([
    { id: 'create:wood', type: 'create-asset', assetId: 'wood' },
    { id: 'create:treasury', type: 'create-user', userId: 'treasury' },
    { id: 'fee:5%', type: 'set-market-fee', basisPoints: 500, userId: 'treasury' },
  ]);
}

export function sellWood(shop, { clickId, userId, quantity, price, expiresAt }) {
  return shop.placeOffer({ id: clickId, userId, side: 'sell', ...WOOD, quantity, price, expiresAt });
}

export function bidForWood(shop, { clickId, userId, quantity, price }) {
  return shop.placeOffer({ id: clickId, userId, side: 'buy', ...WOOD, quantity, price });
}

export function buyWoodNow(shop, { clickId, userId, quantity, maxPrice }) {
  return shop.placeOffer({ id: clickId, userId, side: 'buy', ...WOOD, quantity, price: maxPrice, immediate: true });
}

export async function quote(shop) {
  const { bids, asks } = await shop.book({ ...WOOD, limit: 1 });
  return { bid: bids[0], ask: asks[0] };
}
