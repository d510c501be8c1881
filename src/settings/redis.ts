import { z } from 'zod';
import type { RedisTarget } from '../redis/target.js';
import { commaSeparated, type Environment, oneOf, readEnvironment, wholeSetting } from './environment.js';

function isRedisUrl(text: string): boolean {
  const url = URL.parse(text);
  const wellEscaped = !/%(?![0-9a-f]{2})/i.test(text);
  return (
    !!url && wellEscaped && /^rediss?:$/.test(url.protocol) && url.hostname !== '' && /^(\/\d*)?$/.test(url.pathname)
  );
}

const ADDRESS = /^\[?(.+?)\]?:(\d{1,5})$/;

const address = z
  .string()
  .regex(ADDRESS, 'must be a comma-separated list of host:port')
  .transform((text) => {
    const [, host = '', port] = ADDRESS.exec(text)!;
    return { host, port: Number(port) };
  });

/** The settings that say where Redis is. The service, the client and the command line share them. */
export const redisSettings = {
  REDIS_URL: z
    .string()
    .refine(isRedisUrl, 'must look like redis://user:password@host:port/db, or rediss://')
    .optional(),
  REDIS_SENTINELS: commaSeparated.pipe(z.array(address)).optional(),
  REDIS_SENTINEL_NAME: z.string().optional(),
  REDIS_CLUSTER: oneOf(['true', 'false']).default('false'),
  STOCKADE_MIN_REPLICAS: wholeSetting(0, 100).optional(),
  STOCKADE_DATA_DIR: z.string().default('.stockade'),
};

export function crossCheckRedis(given: Environment): string[] {
  const cluster = given.REDIS_CLUSTER === 'true';
  return [
    given.REDIS_SENTINELS && !given.REDIS_SENTINEL_NAME && 'REDIS_SENTINEL_NAME is required with REDIS_SENTINELS',
    given.REDIS_SENTINEL_NAME && !given.REDIS_SENTINELS && 'REDIS_SENTINELS is required with REDIS_SENTINEL_NAME',
    cluster && given.REDIS_SENTINELS && 'REDIS_CLUSTER cannot be true with REDIS_SENTINELS',
    cluster && !given.REDIS_URL && 'REDIS_URL must name a node when REDIS_CLUSTER is true',
  ].filter((problem) => typeof problem === 'string');
}

/** The Redis that the settings name, or undefined if they leave it to the private one. */
export function namedTarget(settings: z.output<z.ZodObject<typeof redisSettings>>): RedisTarget | undefined {
  if (!settings.REDIS_URL && !settings.REDIS_SENTINELS) return undefined;
  return {
    url: settings.REDIS_URL ?? 'redis://primary',
    sentinels: settings.REDIS_SENTINELS,
    sentinelName: settings.REDIS_SENTINEL_NAME,
    cluster: settings.REDIS_CLUSTER === 'true',
    minReplicas: settings.STOCKADE_MIN_REPLICAS,
  };
}

/** The Redis for a client or a command to use. */
export function findTarget(environment: Environment): RedisTarget {
  const target = namedTarget(readEnvironment(redisSettings, environment, crossCheckRedis));
  if (!target) throw new Error('REDIS_URL is not set');
  return target;
}
