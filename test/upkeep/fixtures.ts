import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { auditShop } from '../../src/operations/audit/index.js';
import { runCommand } from '../support/command.js';
import { times } from '../support/commerce.js';
import { seeded } from '../support/random.js';
import { until } from '../support/shop.js';
import { RESTLESS } from '../workload/mixes.js';
import { Workload } from '../workload/workload.js';

export const audit = (shop, options) => auditShop(shop.target, shop.name, options);

export const lines = (...saleIds) => saleIds.map((saleId) => ({ saleId, quantity: 1 }));

export { times };

/** Sends commands in order, and expects each to be accepted. */
export async function accept(shop, commands) {
  for (let from = 0; from < commands.length; from += 1_000) {
    const batch = commands.slice(from, from + 1_000).map((command) => ({ id: randomUUID(), ...command }));
    expect((await shop.client.sendBatch(batch)).filter(({ status }) => status !== 'accepted')).toEqual([]);
  }
}

/** A time by Redis's clock that is after everything decided so far, and not in the future. */
export async function justNow({ redis }) {
  const now = async () => redis.time().then(([seconds, micros]) => seconds * 1000 + Math.floor(micros / 1000));
  const first = await now();
  await until(async () => (await now()) > first);
  return new Date(first + 1);
}

/** Runs the built command on a shop. */
export const stockade = (shop, ...args) =>
  runCommand([...args, '--shop', shop.name], { env: { REDIS_URL: shop.target.url } });

export const HOUR_MS = 3_600_000;

/** Something of everything: each state of an order, spilled allowances, order pages, codes and listings. */
export function furnish(shop) {
  const order = (id, userId, saleIds, more) => ({ type: 'place-order', id, userId, lines: lines(...saleIds), ...more });
  return accept(shop, [
    ...['ada', 'bob'].map((userId) => ({ type: 'create-user', userId, funds: 1_000 })),
    { type: 'create-user', userId: 'cy' },
    { type: 'create-campaign', campaignId: 'spring', perUserLimit: 3 },
    { type: 'create-sale', saleId: 'gpu', stock: 10, price: 100, payment: 'wallet', perUserLimit: 2 },
    { type: 'create-sale', saleId: 'gig', stock: 10, price: 30, payment: 'external' },
    { type: 'create-sale', saleId: 'coupon', kind: 'codes', campaignId: 'spring' },
    { type: 'add-codes', saleId: 'coupon', codes: times(70, (i) => `SECRET-${i}`) },
    ...times(10, (i) => ({ type: 'create-sale', saleId: `free-${i}`, stock: 5 })),
    ...times(10, (i) => order(`dee-${i}`, 'dee', [`free-${i}`])),
    order('paid', 'ada', ['gpu', 'gig']),
    order('held', 'ada', ['gpu'], { holdMs: HOUR_MS }),
    order('cancelled', 'bob', ['gpu'], { holdMs: HOUR_MS }),
    { type: 'cancel-order', orderId: 'cancelled' },
    order('restocked', 'bob', ['gpu', 'coupon']),
    { type: 'refund-order', orderId: 'restocked', restock: true },
    order('written-off', 'bob', ['gpu']),
    { type: 'refund-order', orderId: 'written-off', restock: false },
    order('claimed', 'ada', ['coupon']),
    ...['sword', 'shield'].map((itemId) => ({ type: 'grant-item', userId: 'ada', itemId })),
    { type: 'grant-item', userId: 'cy', itemId: 'hat' },
    { type: 'list-item', sellerId: 'ada', itemId: 'sword', price: 50 },
  ]);
}

/** Seeded batches of every kind of command, on few enough users and items that they keep meeting. */
export function mixedTraffic(seed) {
  const workload = new Workload(seeded(seed), RESTLESS);
  return (size) => times(size, () => workload.next());
}

/** Keeps a shop busy for as long as `work` runs. */
export async function whileBusy(shop, nextBatch, work, { everyMs = 0 } = {}) {
  let busy = true;
  const traffic = times(2, async () => {
    while (busy) await Promise.all([shop.client.sendBatch(nextBatch(25)), everyMs && sleep(everyMs)]);
  });
  try {
    return await work();
  } finally {
    busy = false;
    await Promise.all(traffic);
  }
}

/** Repeats `work` until it has overtaken some audits, none of which may raise an alarm. */
export async function expectNoAlarmDuring(shop, work, audits = 3) {
  let busy = true;
  const working = (async () => {
    for (let round = 0; busy; round++) await work(round);
  })().finally(() => (busy = false));
  try {
    for (let overtaken = 0; busy && overtaken < audits;) {
      const before = parseInt(await shop.redis.get(shop.keys.head));
      const { problems, cursor } = await audit(shop, { rowsInMemory: 200 });
      expect(problems).toEqual([]);
      if (parseInt(cursor) > before + 10) overtaken++;
    }
  } finally {
    busy = false;
    await working;
  }
}

/** Saves a shop's keys, and returns what puts them back. */
export async function restorer({ redis, keys }) {
  const keysOfShop = () => redis.keys(`${keys.prefix}*`);
  const saved = await Promise.all((await keysOfShop()).map(async (key) => [key, await redis.dumpBuffer(key)]));
  return async () => {
    const restore = redis.multi().del(await keysOfShop());
    for (const [key, dump] of saved) if (dump) restore.restore(key, 0, dump);
    await restore.exec();
  };
}
