import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Keys } from '../contract/names.js';
import { luaBeside } from '../redis/lua.js';

const RELEASE = luaBeside(import.meta.url, 'release');
const TAKE_TURN = luaBeside(import.meta.url, 'take-turn');

/** Far longer than a transaction, and short enough that a frozen holder is soon passed over. */
export const LEASE_MS = 1_000;
const PLACE_IN_LINE_MS = 100;

export const pauseWithJitter = () => sleep(1 + Math.random() * 2);

export function release(redis: Redis, key: string, token: string): Promise<unknown> {
  return redis.eval(RELEASE, 1, key, token);
}

/**
 * Waits for the shop's turn. While a worker holds it, every strategy refuses the commits of others, so a
 * worker that has lost cannot go on losing. Its commit gives the turn up. Safety never depends on it.
 */
export async function takeTurn(redis: Redis, keys: Keys, token: string): Promise<void> {
  while (!(await redis.eval(TAKE_TURN, 2, keys.turn, keys.nextTurn, token, LEASE_MS, PLACE_IN_LINE_MS))) {
    await pauseWithJitter();
  }
}
