export function join(shop, userId) {
  return shop.createUser({ id: `join:${userId}`, userId, funds: 500 });
}

export function loot(shop, { dropId, userId, itemId }) {
  return shop.grantItem({ id: dropId, userId, itemId });
}

export function sell(shop, { clickId, sellerId, itemId, price }) {
  return shop.listItem({ id: clickId, sellerId, itemId, price });
}

export async function browse(shop, itemId) {
  return (await shop.market({ itemId, limit: 20 })).items;
}

export function buyShown(shop, { clickId, buyerId, listing: { sellerId, itemId, price } }) {
  return shop.purchaseItem({ id: clickId, buyerId, sellerId, itemId, maxPrice: price });
}

export function buyAny(shop, { clickId, buyerId, itemId, maxPrice }) {
  return shop.purchaseCheapest({ id: clickId, buyerId, itemId, maxPrice });
}
