import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { redisNowMs } from './clock.js';
import type { Durability } from './durability.js';
import { isReply } from './errors.js';
import { luaBeside } from './lua.js';
import type { RedisTarget } from './target.js';

/*
 * Each service announces its policy in each shop: the durability, replicas and backlog limit that it is set to. Any
 * worker may answer any caller, so every process follows the strictest policy among the services that are running.
 */

export const ANNOUNCE_POLICY = luaBeside(import.meta.url, 'announce-policy');

const FIELD = 'service:';
/** How long a service that has stopped still counts. */
export const LASTS_MS = 5_000;
const RENEW_MS = 1_900;

export interface ServicePolicy {
  /** Undefined for the default, which depends on whether the primary has had a replica. */
  minReplicas?: number | undefined;
  durability: Durability;
  maxBacklog: number;
  /** The service has no worker, so it is not among the shop's `workers`. */
  apiOnly?: boolean;
  /** Replaces `LASTS_MS` for a service that has too many sleeping shops to renew them all that often. */
  lastsMs?: number | undefined;
}

export interface ShopPolicy {
  /** Whether the shop records that its primary has had a replica. */
  seenReplica: boolean;
  durability: Durability;
  /** How many services without a worker are running. */
  apiServices: number;
  /** How many services are running in all. */
  services: number;
  minReplicas(byDefault: number): number;
}

interface Announcement {
  field: string;
  policy: ServicePolicy;
  renewedAt: number;
}

/** A service has the same field in all its shops. */
const announcements = new WeakMap<RedisTarget, { field: string; byShop: Map<string, Announcement> }>();

export const announcementOf = (target: RedisTarget, keys: Keys) => announcements.get(target)?.byShop.get(keys.prefix);

export const isServing = (target: RedisTarget, keys: Keys) => announcementOf(target, keys) !== undefined;

/** From now on every session that is opened with this target renews the policy, even one that may not commit. */
export function serveWithPolicy(target: RedisTarget, keys: Keys, policy: ServicePolicy): void {
  const { lastsMs } = announcementOf(target, keys)?.policy ?? {};
  if (!announcements.has(target)) announcements.set(target, { field: FIELD + randomUUID(), byShop: new Map() });
  const { field, byShop } = announcements.get(target)!;
  byShop.set(keys.prefix, { field, policy: { ...policy, lastsMs }, renewedAt: -Infinity });
}

/** Stops renewing the policy, and gives the field that it is stored in. */
export function stopServing(target: RedisTarget, keys: Keys): string | undefined {
  announcements.get(target)?.byShop.delete(keys.prefix);
  return announcements.get(target)?.field;
}

/** Keeps a service's policy in force. Whichever of its sessions first finds that due does it for all. */
export async function renewPolicy(redis: Redis, target: RedisTarget, keys: Keys): Promise<void> {
  const own = announcementOf(target, keys);
  if (!own || performance.now() - own.renewedAt < RENEW_MS) return;
  const { renewedAt } = own;
  own.renewedAt = performance.now();
  try {
    await redis.eval(
      ANNOUNCE_POLICY,
      2,
      keys.replicated,
      keys.admission,
      own.field,
      JSON.stringify(own.policy),
      LASTS_MS,
    );
  } catch (error) {
    own.renewedAt = renewedAt;
    // A server that takes no writes can still be read from.
    if (!isReply(error)) throw error;
  }
}

/** The policy that this process must follow, in one round trip. A service renews its own on the way. */
export async function readPolicy(redis: Redis, target: RedisTarget, keys: Keys): Promise<ShopPolicy> {
  const own = announcementOf(target, keys);
  const [, stored, nowMs] = await Promise.all([
    renewPolicy(redis, target, keys),
    redis.hgetall(keys.replicated),
    redisNowMs(redis),
  ]);
  // Entries are removed only by a running service. So while none runs, these are the last ones that ran.
  const services = Object.entries(stored)
    .filter(([field]) => field.startsWith(FIELD))
    .map(([, json]) => JSON.parse(json) as ServicePolicy & { atMs: number });
  const ours = own ? [own.policy] : [];
  const announced = services.filter(({ atMs, lastsMs = LASTS_MS }) => Math.abs(nowMs - atMs) <= lastsMs);
  const running = [...ours, ...announced];

  return {
    seenReplica: 'seen' in stored,
    // Format 1 did not record durability, and allowed either.
    durability: [...ours, ...services].some(({ durability }) => durability === 'strict') ? 'strict' : 'relaxed',
    apiServices: announced.filter(({ apiOnly }) => apiOnly).length,
    services: announced.length,
    minReplicas(byDefault) {
      const asked = running.map(({ minReplicas }) => minReplicas ?? byDefault);
      if (target.minReplicas !== undefined) asked.push(target.minReplicas);
      if (asked.length > 0) return Math.max(...asked);
      // No service is running. Their old entries, and format 1's `required`, can raise the default but not lower it.
      return Math.max(byDefault, Number(stored.required ?? 0), ...services.map(({ minReplicas = 0 }) => minReplicas));
    },
  };
}
