// The least that a hot sale can keep: the stock, the user's count, the result and an event.
import { key, lua, redisStore } from './state.js';

/** The hot sale's. The caller knows it, which spares the script a read. */
const PER_USER_LIMIT = 1;

export function leanOrder(redis) {
  redis.defineCommand('order', { numberOfKeys: 4, lua: lua('lean-order') });
  return async ({ id, userId, lines: [{ saleId, quantity }] }) => {
    const keys = [key.results, key.journal, key.sale(saleId), key.units(saleId)];
    const verdict = await redis.order(...keys, id, userId, saleId, quantity, PER_USER_LIMIT);
    return verdict === 'accepted' ? { status: verdict } : { status: 'rejected', reason: verdict };
  };
}

const commandOf = ([, [, , , , , saleId, , quantity]]) => ({ type: 'place-order', lines: [{ saleId, quantity }] });

export const leanStore = (redis) => ({
  ...redisStore(redis),
  journal: async () => (await redis.xrange(key.journal, '-', '+')).map(commandOf),
});
