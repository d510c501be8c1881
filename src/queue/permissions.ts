import { messageOf } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { queueKey } from './keys.js';
import type { Connection } from '../redis/connection.js';
import { commandRefusal, isPassing, isReply, isWithheld } from '../redis/errors.js';
import { luaBeside } from '../redis/lua.js';
import { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';

const DENIED = luaBeside(import.meta.url, 'denied');

/**
 * What Stockade and BullMQ run, by a number of arguments that each takes. A script that is denied one of them
 * halfway cannot take back what it wrote.
 */
const BY_ARGUMENTS = [
  'TIME, UNWATCH, MULTI, EXEC',
  `GET, MGET, GETDEL, INCR, DEL, UNLINK, EXISTS, TYPE, PERSIST, PTTL, WATCH, SCAN, MEMORY USAGE, HLEN, HKEYS, HVALS, HGETALL,
   SMEMBERS, SCARD, ZCARD, ZPOPMIN, LLEN, LPOP, RPOP, XLEN`,
  `SET, INCRBY, RENAME, EXPIRE, PEXPIRE, PEXPIREAT, EVALSHA, SPUBLISH, SSUBSCRIBE, HGET, HMGET, HEXISTS, HSTRLEN, HDEL, HSCAN,
   SISMEMBER, SMISMEMBER, SADD, SREM, SSCAN, ZSCORE, ZMSCORE, ZREM, ZSCAN, BZPOPMIN, LINDEX, LPOS, LPUSH, RPUSH,
   RPOPLPUSH, XDEL`,
  `HSET, HMSET, HINCRBY, ZADD, ZCOUNT, ZLEXCOUNT, ZRANGE, ZRANGEBYSCORE, ZRANGEBYLEX, ZREVRANGE, ZREVRANGEBYSCORE,
   ZREMRANGEBYRANK, ZREMRANGEBYSCORE, LRANGE, LREM, LSET, LTRIM, XRANGE, XREVRANGE, XREAD, XTRIM`,
  'XADD',
];
const COMMANDS = BY_ARGUMENTS.flatMap((names, count) => names.split(/,\s+/).flatMap((name) => [name, count]));

/**
 * What is sent outside scripts, where a proxy can refuse what the server allows. On `@`, a key that does not exist,
 * none of these changes anything. BZPOPMIN does not block inside MULTI, and SSUBSCRIBE must come last.
 */
const PROBES =
  `MGET @, EXISTS @, TYPE @, DEL @, SET @ 0 XX, EXPIRE @ 1, MEMORY USAGE @, SCAN 0 COUNT 1, HGET @ 0, HMGET @ 0,
  HEXISTS @ 0, HLEN @, HVALS @, HGETALL @, HSCAN @ 0, HDEL @ 0,
  SMISMEMBER @ 0, SREM @ 0, SSCAN @ 0, XRANGE @ - +, XLEN @, ZCARD @, ZSCORE @ 0,
  ZMSCORE @ 0, ZRANGE @ 0 0, ZREVRANGE @ 0 0, ZRANGEBYLEX @ - +, ZSCAN @ 0, ZREM @ 0,
  EVALSHA ${'0'.repeat(40)} 1 @, WATCH @, UNWATCH, MULTI, BZPOPMIN @ 0.01, EXEC, SPUBLISH @ 0, SSUBSCRIBE @`.split(
    /,\s+/,
  );

/** Replies to a probe that come from the server itself, or only follow from an earlier refusal. */
const GOT_THROUGH = /^(NOSCRIPT|EXECABORT|ERR EXEC without MULTI)/;

const NO_WAIT =
  'so no replica can acknowledge a write: use one that has it, ' +
  'or accept that a failover loses orders with STOCKADE_MIN_REPLICAS=0';

/** Really sends each command, on a connection of its own, and says which are refused. */
export async function refusedOnTheWay(target: RedisTarget, shop: string): Promise<string[]> {
  const key = `${keysOf(shop).replies}probe`;
  const session = await Session.open(target, shop);
  const probes = PROBES.map(async (probe) => {
    const [name, ...args] = probe.split(' ').map((word) => (word === '@' ? key : word));
    try {
      await session.redis.call(name!.toLowerCase(), args);
      return [];
    } catch (error) {
      if (!isReply(error)) throw error;
      return isPassing(error) || GOT_THROUGH.test(messageOf(error)) ? [] : [commandRefusal(error)];
    }
  });
  return (await Promise.all(probes).finally(() => session.close())).flat();
}

/** Asks for no replica, so that it does not block. */
const waitRefusal = (redis: Connection) =>
  redis.wait(0, 1).then(
    () => undefined,
    (error: Error) => (isWithheld(error) ? error.message.trim() : Promise.reject(error)),
  );

/**
 * What the server or its user lacks in order to serve a shop. WAIT counts only where there is a replica to wait for.
 */
export async function permissionProblems(redis: Connection, shop: string, waits: boolean): Promise<string[]> {
  const lacking = (key: string, commands: (string | number)[]) =>
    redis.eval(DENIED, 1, key, ...commands) as Promise<[string[], string[]]>;
  const advice = 'grant the ACL in docs/deployment.md';
  try {
    const [[denied, unknown], , noWait] = await Promise.all([
      lacking(keysOf(shop).replies, waits ? [...COMMANDS, 'WAIT', 2] : COMMANDS),
      lacking(queueKey(redis, shop, 'wait'), []),
      waits && waitRefusal(redis),
    ]);
    const missing = unknown.filter((name) => name !== 'WAIT');
    return [
      denied.length > 0 && `the Redis user may not run ${denied.join(', ')}: ${advice}`,
      missing.length > 0 && `the server does not have ${missing.join(', ')}: use one that does`,
      noWait &&
        !denied.includes('WAIT') &&
        `the server, or a proxy before it, does not have WAIT (${noWait}), ${NO_WAIT}`,
    ].filter((problem) => typeof problem === 'string');
  } catch (error) {
    if (!isWithheld(error)) throw error;
    if (!messageOf(error).startsWith('NOPERM')) return [commandRefusal(error)];
    return [`the Redis user needs EVAL and the keys of the shop and its queue (${messageOf(error)}): ${advice}`];
  }
}
