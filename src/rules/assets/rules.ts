import { readGroup, readValues } from '../../store/read-tables.js';
import { addToTotal, totals } from '../../store/totals.js';
import { readUnordered } from '../../store/unordered-pages.js';
import { reads, reject, rules } from '../rule.js';
import { assets, holdings, holdingsByUser } from './tables.js';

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

  async assets(redis, keys, query) {
    const { items, cursor } = await readUnordered(redis, ['HSCAN', assets.key(keys)], 'assets', query);
    return { items: items.map(([assetId, supply]) => ({ assetId, supply: assets.codec.decode(supply) })), cursor };
  },

  async holdings(redis, keys, query) {
    const { items: fields, cursor } = await readGroup(redis, holdingsByUser.key(keys), query.userId, 'holdings', query);
    const amounts = await readValues(redis, keys, holdings, fields);
    return { items: [...amounts].map(([field, amount]) => ({ assetId: field.split('\t')[1]!, amount })), cursor };
  },
});
