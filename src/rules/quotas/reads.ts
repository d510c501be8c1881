import { pair } from '../../store/codecs.js';
import { readGroup, readValues } from '../../store/read-tables.js';
import { reads } from '../rule.js';
import { allSeats, parseSeatEntry, seats } from './seats.js';
import { quotas, viewQuota } from './tables.js';

export const quotaReads = reads({
  async quota(redis, keys, quotaId) {
    const [found] = await readValues(redis, keys, quotas, [quotaId]);
    return found ? viewQuota(...found) : null;
  },

  async seats(redis, keys, query) {
    const { quotaId } = query;
    const { items, cursor } = await readGroup(redis, allSeats.key(keys), quotaId, 'seats', query);
    const fields = items.map((entry) => pair(quotaId, parseSeatEntry(entry).seat));
    const views = [...(await readValues(redis, keys, seats, fields))].map(([field, { state, orderId }]) => ({
      seat: field.slice(quotaId.length + 1),
      state,
      ...(orderId && { orderId }),
    }));
    return { items: views, cursor };
  },
});
