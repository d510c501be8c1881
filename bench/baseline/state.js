/** The baselines' data: the plain layout that one would write by hand. */
export const key = {
  results: 'results',
  journal: 'journal',
  market: 'market',
  holds: 'holds',
  heldOrders: 'held-orders',
  sale: (saleId) => `sales:${saleId}`,
  units: (saleId) => `units:${saleId}`,
  codes: (saleId) => `codes:${saleId}`,
  user: (userId) => `users:${userId}`,
  inventory: (userId) => `inventory:${userId}`,
};

export const BASELINE_QUEUE = 'baseline';

const setUp = {
  'create-user': (to, { userId, funds }) => to.hset(key.user(userId), { funds }),
  'grant-item': (to, { userId, itemId }) => to.sadd(key.inventory(userId), itemId),
  'create-sale': (to, sale) => to.hset(key.sale(sale.saleId), { ...sale, available: sale.stock ?? 0 }),
  'add-codes': (to, { saleId, codes }) =>
    to.rpush(key.codes(saleId), ...codes).hincrby(key.sale(saleId), 'available', codes.length),
};

/** Writes a workload's starting state directly, since only the timed commands have scripts. */
export async function writeSetUp(redis, commands) {
  const pipeline = redis.pipeline();
  for (const command of commands) setUp[command.type](pipeline, command);
  await pipeline.exec();
}
