import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { messageOf } from '../../contract/errors.js';
import { addressIn, serverOptions } from '../../redis/address.js';
import { SingleConnection } from '../../redis/connection.js';
import { readInfo } from '../../redis/info.js';
import { readReplicas } from '../../redis/replicas.js';
import type { RedisTarget } from '../../redis/target.js';

const WAIT_FOR_REPLICA_MS = 10_000;

type Aof = 'off' | 'rewritten' | 'kept';

async function onceIdle(redis: Redis) {
  for (;;) {
    const info = await readInfo(redis, 'persistence');
    if (info.aof_rewrite_in_progress !== '1' && info.aof_rewrite_scheduled !== '1') return info;
    await sleep(50);
  }
}

/** Has Redis write its append-only file anew, and waits for that. One that is under way may have begun too early. */
async function rewriteAof(redis: Redis, wanted: boolean): Promise<Aof> {
  if ((await readInfo(redis, 'persistence')).aof_enabled === '0') return 'off';
  if (!wanted) return 'kept';
  await onceIdle(redis);
  // One that has begun since will do.
  await redis
    .bgrewriteaof()
    .catch((error: Error) => error.message.includes('already in progress') || Promise.reject(error));
  const { aof_last_bgrewrite_status: status } = await onceIdle(redis);
  if (status !== 'ok') throw new Error('it could not rewrite its append-only file: see its log');
  return 'rewritten';
}

async function onReplica(target: RedisTarget, address: string, offset: number): Promise<Aof> {
  // An IPv6 address is listed without brackets.
  const { host, port } = addressIn(`redis://${address.replace(/^(.*:.*):/, '[$1]:')}`);
  const redis = new SingleConnection({ ...serverOptions(target, { host, port }), commandTimeout: WAIT_FOR_REPLICA_MS });
  const hasErased = async () => Number((await readInfo(redis, 'replication')).master_repl_offset) >= offset;
  try {
    await redis.open(async () => {
      for (const deadline = performance.now() + WAIT_FOR_REPLICA_MS; !(await hasErased()); await sleep(50))
        if (performance.now() > deadline) throw new Error('it is behind its primary');
    });
    return await rewriteAof(redis, true);
  } finally {
    redis.close();
  }
}

/** The primary and each replica have a file of their own. */
export async function rewriteAofs(primary: Redis, target: RedisTarget, wanted: boolean) {
  const { offset, attached } = await readReplicas(primary);
  const serversLeft: string[] = [];
  const noting =
    (server: string) =>
    (error: unknown): Aof => {
      serversLeft.push(`${server}: ${messageOf(error)}`);
      return 'kept';
    };
  // One at a time, since each forks.
  const files = [await rewriteAof(primary, wanted).catch(noting('the primary'))];
  for (const { address } of attached.filter(({ hasPort }) => wanted && hasPort))
    files.push(await onReplica(target, address, offset).catch(noting(`the replica at ${address}`)));
  const aof: Aof = (['kept', 'rewritten'] as const).find((state) => files.includes(state)) ?? 'off';
  return { aof, serversLeft };
}
