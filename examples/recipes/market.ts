import type { ListingView, ShopClient } from 'stockade/client';

type Drop = { dropId: string; userId: string; itemId: string };
type Ask = { clickId: string; sellerId: string; itemId: string; price: number };
type Click = { clickId: string; buyerId: string };

export function join(shop: ShopClient, userId: string) {
  return shop.createUser({ id: `join:${userId}`, userId, funds: 500 });
}

export function loot(shop: ShopClient, { dropId, userId, itemId }: Drop) {
  return shop.grantItem({ id: dropId, userId, itemId });
}

export function sell(shop: ShopClient, { clickId, sellerId, itemId, price }: Ask) {
  return shop.listItem({ id: clickId, sellerId, itemId, price });
}

export async function browse(shop: ShopClient, itemId: string) {
  return (await shop.market({ itemId, limit: 20 })).items;
}

export function buyShown(shop: ShopClient, { clickId, buyerId, listing }: Click & { listing: ListingView }) {
  const { sellerId, itemId, price } = listing;
  return shop.purchaseItem({ id: clickId, buyerId, sellerId, itemId, maxPrice: price });
}

export function buyAny(
  shop: ShopClient,
  { clickId, buyerId, itemId, maxPrice }: Click & { itemId: string; maxPrice: number },
) {
  return shop.purchaseCheapest({ id: clickId, buyerId, itemId, maxPrice });
}
