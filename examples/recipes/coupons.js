export function launchCoupons(shop, codesBySale) {
  return shop.sendBatch([
    { id: 'create-spring', type: 'create-campaign', campaignId: 'spring', perUserLimit: 1 },
    ...Object.entries(codesBySale).flatMap(([saleId, codes]) => [
      { id: `create:${saleId}`, type: 'create-sale', saleId, kind: 'codes', campaignId: 'spring' },
      { id: `codes:${saleId}`, type: 'add-codes', saleId, codes },
    ]),
  ]);
}

export async function claim(shop, userId, saleId) {
  const result = await shop.placeOrder({ id: `claim:${saleId}:${userId}`, userId, lines: [{ saleId, quantity: 1 }] });
  return result.status === 'accepted' ? { code: result.codes[0] } : { reason: result.reason };
}
