import type { Redis } from 'ioredis';

/** The fields of some sections of INFO. */
export async function readInfo(redis: Redis, ...sections: string[]): Promise<Record<string, string | undefined>> {
  const text = await redis.info(...sections);
  return Object.fromEntries([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name, value]) => [name!, value]));
}
