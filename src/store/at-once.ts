import type { Redis } from 'ioredis';
import { luaBeside } from '../redis/lua.js';

const AT_ONCE = luaBeside(import.meta.url, 'at-once');

export type Read = [command: string, key: string, ...args: string[]];

/** Runs reads so that they all see one moment, and returns their replies. */
export async function readAtOnce<Replies extends unknown[]>(redis: Redis, ...reads: Read[]): Promise<Replies> {
  const keys = reads.map(([, key]) => key);
  const args = reads.map(([command, , ...rest]) => JSON.stringify([command, ...rest]));
  return (await redis.eval(AT_ONCE, keys.length, ...keys, ...args)) as Replies;
}
