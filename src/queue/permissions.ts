import { messageOf } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { queueKey } from './keys.js';
import type { Connection } from '../redis/connection.js';
import { luaBeside } from '../redis/lua.js';

const DENIED = luaBeside(import.meta.url, 'denied');

/**
 * What Stockade and BullMQ run, by a number of arguments that each takes. A script that is denied one of them
 * halfway cannot take back what it wrote.
 */
const BY_ARGUMENTS = [
  'TIME, UNWATCH, MULTI, EXEC',
  `GET, MGET, INCR, DEL, UNLINK, EXISTS, TYPE, PERSIST, PTTL, WATCH, SCAN, MEMORY USAGE, HLEN, HKEYS, HVALS, HGETALL,
   SMEMBERS, SCARD, ZCARD, ZPOPMIN, LLEN, LPOP, RPOP, XLEN`,
  `SET, INCRBY, RENAME, PEXPIRE, PEXPIREAT, EVALSHA, SPUBLISH, SSUBSCRIBE, HGET, HMGET, HEXISTS, HSTRLEN, HDEL, HSCAN,
   SISMEMBER, SMISMEMBER, SADD, SREM, SSCAN, ZSCORE, ZMSCORE, ZREM, ZSCAN, BZPOPMIN, LINDEX, LPOS, LPUSH, RPUSH,
   RPOPLPUSH, XDEL`,
  `HSET, HMSET, HINCRBY, ZADD, ZCOUNT, ZLEXCOUNT, ZRANGE, ZRANGEBYSCORE, ZRANGEBYLEX, ZREVRANGE, ZREVRANGEBYSCORE,
   ZREMRANGEBYRANK, ZREMRANGEBYSCORE, LRANGE, LREM, LSET, LTRIM, XRANGE, XREVRANGE, XREAD, XTRIM`,
  'LMOVE, XADD',
];
const COMMANDS = BY_ARGUMENTS.flatMap((names, count) => names.split(/,\s+/).flatMap((name) => [name, count]));

/** What the server or its user lacks in order to serve a shop. WAIT counts only where there is a replica to wait for. */
export async function permissionProblems(redis: Connection, shop: string, waits: boolean): Promise<string[]> {
  const lacking = (key: string, commands: (string | number)[]) =>
    redis.eval(DENIED, 1, key, ...commands) as Promise<[string[], string[]]>;
  const advice = 'grant the ACL in docs/deployment.md';
  try {
    const [[denied, unknown]] = await Promise.all([
      lacking(keysOf(shop).replies, waits ? [...COMMANDS, 'WAIT', 2] : COMMANDS),
      lacking(queueKey(redis, shop, 'wait'), []),
    ]);
    const missing = unknown.filter((name) => name !== 'WAIT');
    return [
      denied.length > 0 && `the Redis user may not run ${denied.join(', ')}: ${advice}`,
      missing.length > 0 && `the server does not have ${missing.join(', ')}: use one that does`,
      unknown.includes('WAIT') &&
        'the server does not have WAIT, so no replica can acknowledge a write: use one that does, ' +
          'or accept that a failover loses orders with STOCKADE_MIN_REPLICAS=0',
    ].filter((problem) => typeof problem === 'string');
  } catch (error) {
    if (!messageOf(error).startsWith('NOPERM')) throw error;
    return [`the Redis user needs EVAL and the keys of the shop and its queue (${messageOf(error)}): ${advice}`];
  }
}
