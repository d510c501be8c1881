import { readFileSync } from 'node:fs';

/** The baselines' data in Redis: the plain layout that one would write by hand. */
export const key = {
  results: 'results',
  journal: 'journal',
  market: 'market',
  holds: 'holds',
  order: (orderId) => `orders:${orderId}`,
  sale: (saleId) => `sales:${saleId}`,
  quota: (quotaId) => `quotas:${quotaId}`,
  units: (saleId) => `units:${saleId}`,
  codes: (saleId) => `codes:${saleId}`,
  user: (userId) => `users:${userId}`,
  inventory: (userId) => `inventory:${userId}`,
};

export const BASELINE_QUEUE = 'baseline';

const setUp = {
  'create-user': (to, { userId, funds }) => to.hset(key.user(userId), { funds }),
  'grant-item': (to, { userId, itemId }) => to.sadd(key.inventory(userId), itemId),
  'create-quota': (to, { quotaId, stock }) => to.hset(key.quota(quotaId), { available: stock }),
  'create-sale': (to, { saleId, stock = 0, perUserLimit, price, payment, kind, startsAt, endsAt, quotaIds }) =>
    to.hset(key.sale(saleId), {
      available: stock,
      perUserLimit,
      price,
      payment,
      ...(kind && { kind }),
      ...(startsAt && { startsAt: Date.parse(startsAt) }),
      ...(endsAt && { endsAt: Date.parse(endsAt) }),
      ...(quotaIds && { quota: key.quota(quotaIds[0]) }),
    }),
  'add-codes': (to, { saleId, codes }) =>
    to.rpush(key.codes(saleId), ...codes).hincrby(key.sale(saleId), 'available', codes.length),
};

export const lua = (name) => readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');

export const redisStore = (redis) => ({
  /** Writes a workload's starting state directly, since only the timed commands have scripts. */
  async write(commands) {
    const pipeline = redis.pipeline();
    for (const command of commands) setUp[command.type](pipeline, command);
    await pipeline.exec();
  },
  journal: async () => (await redis.xrange(key.journal, '-', '+')).map(([, [, command]]) => JSON.parse(command)),
  totals: () => redis.eval(lua('totals'), 0),
});
