import { type Keys, keysOf } from '../../contract/names.js';
import { hasJobs, nextDelayedAtMs } from '../../queue/backlog.js';
import { queueKey } from '../../queue/keys.js';
import type { Connection } from '../../redis/connection.js';
import { luaBeside, withFunctions } from '../../redis/lua.js';
import type { RedisTarget } from '../../redis/target.js';
import { ANNOUNCE_POLICY, announcementOf, LASTS_MS } from '../../redis/policy.js';
import { holdKeys } from '../../store/delivery-hold.js';
import { followerEpochs } from '../../store/followers.js';

/* What a process reads and writes of a shop without waking it. */

const RENEW_PRESENCE = withFunctions(
  `local function announce()\n${ANNOUNCE_POLICY.replace(/^#!.*\n/, '')}return nowMs\nend\n`,
  luaBeside(import.meta.url, 'renew-presence'),
);

/** The keys by which services say that they are there. A change to one is no work for anyone. */
export const PRESENCE_KEY = /\}:(replicated|admission|workers)$/;

const markKeys = (keys: Keys) => [
  ...[keys.head, keys.format, keys.revision, keys.loss, keys.lossAccepted, keys.queuePrefix, keys.clock],
  holdKeys(keys)[0],
];

/**
 * A shop's `marks` are the values of a few keys. All new work but a deadline either changes them or is a job. Waking
 * must not change them, or two services would keep waking each other. They are read without a script, since Redis 7.0
 * does not track a script's keys.
 */
export async function readMarks(redis: Connection, shop: string) {
  const keys = keysOf(shop);
  const [values, epochs, isBusy, delayedAtMs] = await Promise.all([
    redis.mget(markKeys(keys)),
    followerEpochs(redis, keys),
    hasJobs(redis, shop),
    nextDelayedAtMs(redis, shop),
  ]);
  const [head, format] = values;
  return { marks: String([values, epochs]), head: head ?? '', format, isBusy, delayedAtMs };
}

/** Renews a service's policy for `lastsMs`, and its worker's presence. Undefined if it does not serve the shop yet. */
export async function renewPresence(
  redis: Connection,
  target: RedisTarget,
  shop: string,
  lastsMs: number,
  worker?: { id: string; presentMs: number },
) {
  const keys = keysOf(shop);
  const own = announcementOf(target, keys);
  if (!own) return undefined;
  own.policy.lastsMs = lastsMs;
  const names = [keys.replicated, keys.admission, keys.workers, keys.format, keys.head, queueKey(redis, shop, 'wait')];
  const args = [own.field, JSON.stringify(own.policy), LASTS_MS, worker?.id ?? '', worker?.presentMs ?? 0];
  const reply = (await redis.eval(RENEW_PRESENCE, names.length, ...names, ...args)) as [number, string, number] | null;
  const [workers = 0, head, waiting] = reply ?? [];
  return { workers, head, isBusy: waiting === 1 };
}
