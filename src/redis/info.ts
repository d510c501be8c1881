import type { Redis } from 'ioredis';

/** The fields of some sections of INFO. */
export async function readInfo(redis: Redis, ...sections: string[]): Promise<Record<string, string | undefined>> {
  const text = await redis.info(...sections);
  return Object.fromEntries([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name, value]) => [name!, value]));
}

/** From the section `memory`: the bytes that count toward maxmemory. */
export const usedMemoryIn = (info: Record<string, string | undefined>) =>
  Number(info.used_memory) - Number(info.mem_not_counted_for_evict ?? 0);
