import type { Redis } from 'ioredis';
import { messageOf } from '../contract/errors.js';
import { readInfo, usedMemoryIn } from './info.js';
import { luaBeside } from './lua.js';

const SET = luaBeside(import.meta.url, 'set');

export const setEvenIfFull = (redis: Redis, key: string, value: string) => redis.eval(SET, 1, key, value);

export const isFull = (error: unknown) => /\bOOM /.test(messageOf(error));

const SUBSCRIBE_AGAIN_MS = 100;

/** Redis 8 takes no subscription while it is at its maxmemory. This then resolves, and goes on trying. */
export async function subscribeOnceRoom(subscribe: () => Promise<unknown>): Promise<void> {
  try {
    await subscribe();
  } catch (error) {
    if (!isFull(error)) throw error;
    // Any later error is the end of the connection, which its owner hears of.
    setTimeout(() => void subscribeOnceRoom(subscribe).catch(() => undefined), SUBSCRIBE_AGAIN_MS).unref();
  }
}

const mebibytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

const MAKE_ROOM = 'raise maxmemory, or archive or prune what has settled';
const MEND_DISK = 'its disk is full or failing. Make room or mend it, and work resumes';

/** How Redis turns a write away, up to the end of the line, where a script's hash and line may follow. */
const REFUSALS: [RegExp, string][] = [
  [/(EXECABORT .*)?\bOOM .*maxmemory.*/, `Redis is at its maxmemory, and refuses writes: ${MAKE_ROOM}`],
  [/(EXECABORT .*)?\bMISCONF (Redis|Valkey|Errors) .*/, `Redis refuses writes, because ${MEND_DISK}`],
  [
    /(EXECABORT .*)?\bNOREPLICAS Not .*/,
    'Redis refuses writes, because it has fewer replicas than min-replicas-to-write',
  ],
  [
    /(EXECABORT .*)?\bREADONLY (You|Can) .*/,
    'Redis has become a replica, and refuses writes: try again once the failover has ended',
  ],
];

/** A message, with any refusal of a write that it quotes put in words for an operator. */
export const inPlainWords = (message: string) =>
  REFUSALS.reduce((text, [refusal, words]) => text.replace(refusal, words), message);

/** Why this server refuses writes for want of memory or disk, and what to do, if it does. */
export async function pressureProblem(redis: Redis): Promise<string | undefined> {
  const [info, pong] = await Promise.all([readInfo(redis, 'memory', 'persistence'), redis.ping().catch(messageOf)]);
  if (info.aof_last_write_status === 'err') return `Redis cannot write its append-only file: ${MEND_DISK}`;
  // A failed snapshot stops writes only under some settings, and then it stops PING too.
  if (pong.startsWith('MISCONF')) return `Redis cannot save its snapshot, and so refuses writes: ${MEND_DISK}`;

  const limit = Number(info.maxmemory);
  const used = usedMemoryIn(info);
  if (!(limit > 0 && used >= limit)) return undefined;
  return `Redis is at its maxmemory of ${mebibytes(limit)}, and refuses writes: ${MAKE_ROOM}`;
}
