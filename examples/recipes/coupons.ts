import type { ShopClient } from 'stockade/client';

export async function launchCoupons(shop: ShopClient, codesBySale: Record<string, string[]>) {
  await shop.createCampaign({ id: 'create-spring', campaignId: 'spring', perUserLimit: 1 });
  return shop.sendBatch(
    Object.entries(codesBySale).flatMap(([saleId, codes]) => [
      { id: `create:${saleId}`, type: 'create-sale', saleId, kind: 'codes', campaignId: 'spring' },
      { id: `codes:${saleId}`, type: 'add-codes', saleId, codes },
    ]),
  );
}

export async function claim(shop: ShopClient, userId: string, saleId: string) {
  const orderId = `claim:${saleId}:${userId}`;
  const result = await shop.placeOrder({ id: crypto.randomUUID(), orderId, userId, lines: [{ saleId, quantity: 1 }] });
  if (result.status === 'accepted') return { code: result.codes?.[0] };
  const earlier = await shop.order(orderId);
  return earlier ? { code: earlier.codes?.[0] } : { reason: result.reason };
}
