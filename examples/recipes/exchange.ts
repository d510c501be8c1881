import type { ShopClient } from 'stockade/client';

type Click = { clickId: string; userId: string; gems: number };

const GOLD_PER_GEM = 100;

export function createCurrencies(shop: ShopClient) {
  return shop.sendBatch(
    ['gems', 'gold'].map((assetId) => ({ id: `create:${assetId}`, type: 'create-asset', assetId })),
  );
}

export async function buyGold(shop: ShopClient, { clickId, userId, gems }: Click) {
  const result = await shop.transaction({
    id: clickId,
    commands: [
      { type: 'withdraw', userId, assetId: 'gems', amount: gems },
      { type: 'deposit', userId, assetId: 'gold', amount: gems * GOLD_PER_GEM },
    ],
  });
  if (result.status === 'rejected') return { reason: result.reason };
  return { gems: result.results[0].funds, gold: result.results[1].funds };
}
