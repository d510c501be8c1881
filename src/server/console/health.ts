import { keysOf } from '../../contract/names.js';
import { readInfo } from '../../redis/info.js';
import { readReplicas } from '../../redis/replicas.js';
import type { Session } from '../../redis/session.js';
import { listFollowers } from '../../store/followers.js';
import type { Health } from './answers.js';

export async function readHealth(
  { redis, replication }: Session,
  shop: string,
  { addresses }: { addresses: boolean },
): Promise<Health> {
  const [info, { offset, attached }, followers] = await Promise.all([
    readInfo(redis, 'server', 'memory', 'persistence'),
    readReplicas(redis),
    listFollowers(redis, keysOf(shop)),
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
  };
}
