import { no } from './helpers.js';

export const assetRules = {
  'create-asset'(shop, { assetId }) {
    if (shop.assets.has(assetId)) return no('asset_exists', { assetId });
    shop.assets.set(assetId, { assetId, supply: 0 });
    return shop.emit('asset.created', { assetId });
  },
};

export const holdingsView = (shop, userId) =>
  [...(shop.users.get(userId)?.balances ?? [])]
    .map(([assetId, amount]) => ({ assetId, amount }))
    .filter(({ assetId, amount }) => assetId !== undefined && amount > 0);
