import type { Redis } from 'ioredis';
import { luaBeside } from '../redis/lua.js';

const TAKE_LEASE = luaBeside(import.meta.url, 'take-lease');
const RENEW_LEASES = luaBeside(import.meta.url, 'renew-leases');
const RELEASE_LEASE = luaBeside(import.meta.url, 'release-lease');

/** Short enough that a frozen holder is soon passed over. A transaction that takes longer renews its leases. */
export const LEASE_MS = 1_000;

/** Takes or renews a lease, and says whether it did. A lease only saves wasted work: safety rests on the head. */
export async function takeLease(redis: Redis, key: string, token: string): Promise<boolean> {
  return (await redis.eval(TAKE_LEASE, 1, key, token, LEASE_MS)) === 1;
}

export function renewLeases(redis: Redis, keys: string[], token: string): Promise<unknown> {
  return redis.eval(RENEW_LEASES, keys.length, ...keys, token, LEASE_MS);
}

export function releaseLease(redis: Redis, key: string, token: string): Promise<unknown> {
  return redis.eval(RELEASE_LEASE, 1, key, token);
}
