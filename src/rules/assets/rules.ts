import { addToTotal, totals } from '../../store/totals.js';
import { reads, reject, rules } from '../rule.js';
import { assets } from './tables.js';

/** The total that counts the assets, so that the loss of one shows. */
export const ASSET_COUNT = 'assets';

export const assetRules = rules({
  'create-asset': {
    peek(draft, { assetId }) {
      assets(draft).peek(assetId);
      totals(draft).peek(ASSET_COUNT);
    },
    decide(draft, { assetId }) {
      if (assets(draft).get(assetId) !== undefined) return reject('asset_exists', { assetId });

      assets(draft).set(0, assetId);
      addToTotal(draft, ASSET_COUNT, 1);
      draft.emit('asset.created', { assetId });
      return { assetId };
    },
  },
});

export const assetReads = reads({
  async asset(redis, keys, assetId) {
    const stored = await redis.hget(assets.key(keys), assetId);
    return stored === null ? null : { assetId, supply: assets.codec.decode(stored) };
  },
});
