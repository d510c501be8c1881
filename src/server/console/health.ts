import type { Redis } from 'ioredis';
import { type Keys, keysOf } from '../../contract/names.js';
import { shopNowMs } from '../../redis/clock.js';
import { readInfo } from '../../redis/info.js';
import { readReplicas } from '../../redis/replicas.js';
import type { Session } from '../../redis/session.js';
import { listFollowers } from '../../store/followers.js';
import { lexRange, pair, sortable } from '../../store/ids.js';
import { readRange } from '../../store/read.js';
import { timers } from '../../tables/plugins.js';
import { sales } from '../../tables/sales.js';
import type { Health } from './answers.js';

const FEW = 10;

async function readUndrawn(redis: Redis, keys: Keys): Promise<string[]> {
  const { undrawn } = sales.indexes;
  const ended = `(${pair('', sortable((await shopNowMs(redis, keys)) + 1))}`;
  return (await redis.zrangebylex(undrawn.key(keys), '-', ended, 'LIMIT', 0, FEW)).map(undrawn.keyIn);
}

async function readFailingTimers(redis: Redis, keys: Keys): Promise<Health['failingTimers']> {
  const { rows } = await readRange(redis, keys, timers.indexes.failing, { bounds: lexRange(''), count: FEW });
  return rows.map(({ plugin, key, failed }) => ({ plugin, key, ...failed! }));
}

export async function readHealth(
  { redis, replication }: Session,
  shop: string,
  { addresses }: { addresses: boolean },
): Promise<Health> {
  const [info, { offset, attached }, followers, undrawn, failingTimers] = await Promise.all([
    readInfo(redis, 'server', 'memory', 'persistence'),
    readReplicas(redis),
    listFollowers(redis, keysOf(shop)),
    readUndrawn(redis, keysOf(shop)),
    readFailingTimers(redis, keysOf(shop)),
    replication.freshen(),
  ]);
  return {
    version: info.valkey_version ? `Valkey ${info.valkey_version}` : `Redis ${info.redis_version}`,
    uptimeMs: Number(info.uptime_in_seconds) * 1000,
    memory: { usedBytes: Number(info.used_memory), maxBytes: Number(info.maxmemory ?? 0) },
    appendOnly: info.aof_enabled === '1',
    replicasNeeded: replication.needed,
    replicas: attached.map((replica, i) => ({
      name: addresses ? replica.address : `Replica ${i + 1}`,
      online: replica.online,
      behindBytes: Math.max(offset - replica.offset, 0),
      silentMs: replica.lag * 1000,
    })),
    followers,
    undrawn,
    failingTimers,
  };
}
