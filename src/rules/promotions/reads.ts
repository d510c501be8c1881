import type { Redis } from 'ioredis';
import type { Keys } from '../../contract/names.js';
import { readGroup, readValues } from '../../store/read-tables.js';
import { reads } from '../rule.js';
import { promotions, promotionsBySale, viewPromotion } from './tables.js';

const readPromotions = async (redis: Redis, keys: Keys, ids: string[]) =>
  [...(await readValues(redis, keys, promotions, ids))].map((found) => viewPromotion(...found));

export const promotionReads = reads({
  promotion: async (redis, keys, promotionId) => (await readPromotions(redis, keys, [promotionId]))[0] ?? null,

  async promotions(redis, keys, query) {
    const { items, cursor } = await readGroup(redis, promotionsBySale.key(keys), query.saleId, 'promotions', query);
    const ids = items.map((entry) => entry.slice(query.saleId.length + 1));
    return { items: await readPromotions(redis, keys, ids), cursor };
  },
});
