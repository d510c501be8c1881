import { hash, randomBytes, randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { KeyScope } from '../contract/declare.js';
import { keysOf } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';

/*
 * A shop's named keys are one hash, by name. A key is 192 random bits, so a fast hash hides it as well as a slow
 * one would. Each change also sets a new stamp, which is all that a service has to keep reading.
 */

const CHANGE = luaBeside(import.meta.url, 'change-api-key');

/** No name is empty. */
const STAMP = '';
export const MOST_KEYS = 1_000;

export interface StoredKey {
  name: string;
  scopes: KeyScope[];
  createdAt: string;
  /** The key's last characters, by which a person can tell which one they hold. */
  ending: string;
  hash: string;
}

const hashKey = (shop: string) => `${keysOf(shop).prefix}api-keys`;

export const hashOf = (key: string) => hash('sha256', key, 'base64url');

/** The shop that a key claims to be for, if it has the form of a named key. */
export const shopOfKey = (key: string) => /^stk_(.{1,64})_[0-9a-f]{48}$/.exec(key)?.[1];

export const readKeysStamp = (redis: Redis, shop: string) => redis.hget(hashKey(shop), STAMP);

/** In the order of their names. */
export async function readKeys(redis: Redis, shop: string): Promise<StoredKey[]> {
  const stored = (await redis.hvals(hashKey(shop))).filter((value) => value.startsWith('{'));
  return stored.map((value) => JSON.parse(value) as StoredKey).sort((a, b) => (a.name < b.name ? -1 : 1));
}

const change = (redis: Redis, shop: string, name: string, value: string) =>
  redis.eval(CHANGE, 1, hashKey(shop), name, value, randomUUID(), MOST_KEYS) as Promise<string>;

export async function createKey(redis: Redis, shop: string, name: string, scopes: KeyScope[]) {
  const key = `stk_${shop}_${randomBytes(24).toString('hex')}`;
  const createdAt = new Date().toISOString();
  const stored: StoredKey = { name, scopes, createdAt, ending: key.slice(-4), hash: hashOf(key) };
  const outcome = (await change(redis, shop, name, JSON.stringify(stored))) as 'changed' | 'exists' | 'full';
  return outcome === 'changed' ? { key } : outcome;
}

/** Says whether there was such a key. */
export async function revokeKey(redis: Redis, shop: string, name: string): Promise<boolean> {
  return (await change(redis, shop, name, '')) === 'changed';
}
