import type { Redis } from 'ioredis';

/** The time by Redis's clock, which is the one that commands are judged by. */
export async function redisNowMs(redis: Redis): Promise<number> {
  const [seconds, micros] = await redis.time();
  return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
}
