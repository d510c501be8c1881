import { hash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { key } from './state.js';

/** For each command: the keys that it is contended on, what it reads, and how it decides from that. */
const transactions = {
  'place-order': ({ userId, lines: [{ saleId, quantity }] }) => ({
    contended: [key.sale(saleId)],
    read: (from) => from.hgetall(key.sale(saleId)).hget(key.units(saleId), userId).time(),
    decide([sale, used, [seconds]], write) {
      if (!sale.available) return 'unknown_sale';
      if (seconds * 1000 < sale.startsAt) return 'not_started';
      if (seconds * 1000 >= sale.endsAt) return 'ended';
      if (sale.paused) return 'paused';
      if (Number(used) + quantity > sale.perUserLimit) return 'limit_reached';
      if (sale.available < quantity) return 'sold_out';
      write.hincrby(key.sale(saleId), 'available', -quantity).hincrby(key.units(saleId), userId, quantity);
    },
  }),
  'list-item': ({ sellerId, itemId, price }) => ({
    contended: [key.inventory(sellerId)],
    read: (from) => from.sismember(key.inventory(sellerId), itemId),
    decide([owned], write) {
      if (!owned) return 'not_owned';
      write.srem(key.inventory(sellerId), itemId).zadd(key.market, price, `${itemId}.${sellerId}`);
    },
  }),
  'purchase-item': ({ buyerId, sellerId, itemId, maxPrice }) => ({
    contended: [key.market, key.user(buyerId)],
    read: (from) => from.zscore(key.market, `${itemId}.${sellerId}`).hget(key.user(buyerId), 'funds'),
    decide([price, funds], write) {
      if (price === null) return 'not_listed';
      if (price > maxPrice) return 'price_above_max';
      if (Number(funds) < Number(price)) return 'insufficient_funds';
      write.hincrby(key.user(buyerId), 'funds', -price).hincrby(key.user(sellerId), 'funds', price);
      write.sadd(key.inventory(buyerId), itemId).zrem(key.market, `${itemId}.${sellerId}`);
    },
  }),
};

const RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/** Each technique adds one command in front of the reads, and perhaps one after the writes. */
const techniques = {
  watch: (contended) => ({ begin: (to) => to.watch(...contended), end: (to) => to, backOff: () => undefined }),
  lock([resource], token = randomUUID()) {
    return {
      begin: (to) => to.set(`lock:${resource}`, token, 'PX', 5_000, 'NX'),
      end: (to) => to.eval(RELEASE, 1, `lock:${resource}`, token),
      backOff: () => sleep(1),
    };
  },
};

/** Decides each command in a transaction of its own, in two round trips, on a connection from a pool. */
export function transactionPerCommand(technique, pool) {
  return async (command) => {
    const { contended, read, decide } = transactions[command.type](command);
    const { begin, end, backOff } = techniques[technique](contended);
    const json = JSON.stringify(command);
    const digest = hash('sha1', json);
    const redis = pool.pop();
    try {
      for (let retries = 0; ; retries++) {
        const replies = await read(begin(redis.pipeline()).hget(key.results, command.id)).exec();
        const [begun, first, ...values] = replies.map(([, value]) => value);
        if (!begun) {
          await backOff();
          continue;
        }
        const write = redis.multi();
        const reason = first ? undefined : decide(values, write);
        const result = reason ? { status: 'rejected', reason } : { status: 'accepted' };
        if (!first && !reason) write.xadd(key.journal, '*', command.type, json);
        if (!first) write.hset(key.results, command.id, digest + JSON.stringify(result));
        if (!(await end(write).exec())) continue;
        if (!first) return { ...result, retries };
        return first.startsWith(digest) ? JSON.parse(first.slice(40)) : { status: 'rejected', reason: 'id_conflict' };
      }
    } finally {
      pool.push(redis);
    }
  };
}
