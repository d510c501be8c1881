import { existsSync, realpathSync } from 'node:fs';
import { z } from 'zod';
import { StockadeError } from '../contract/errors.js';
import type { RedisTarget } from '../redis/target.js';
import { DataFolder } from './data-folder.js';
import {
  commaSeparated,
  type Environment,
  oneOf,
  readEnvironment,
  SettingsError,
  wholeSetting,
} from './environment.js';
import { crossCheckTls, tlsOf, tlsSettings } from './tls.js';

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
  .refine((text) => Number(ADDRESS.exec(text)?.[2]) <= 65_535, 'must be a comma-separated list of host:port')
  .transform((text) => {
    const [, host = '', port] = ADDRESS.exec(text)!;
    return { host, port: Number(port) };
  });

/** The settings that say where Redis is. The service, the client and the command line share them. */
export const redisSettings = {
  /**
   * `redis://user:password@host:port/db`, or `rediss://` for TLS. Percent-encode the password. A query or fragment is
   * refused. Without it, the private Redis is used.
   */
  REDIS_URL: z
    .string()
    .refine(isRedisUrl, 'must look like redis://user:password@host:port/db, or rediss://')
    .refine(
      (text) => !/[?#]./.test(text),
      'cannot have a query or a fragment: give the database as in redis://host/2, and percent-encode the password',
    )
    .optional(),
  /** Comma-separated `host:port`. `REDIS_URL` then gives only the scheme, user, password and database. */
  REDIS_SENTINELS: commaSeparated.pipe(z.array(address)).optional(),
  /** The primary's name. It is required with `REDIS_SENTINELS`. */
  REDIS_SENTINEL_NAME: z.string().optional(),
  /** The user on the sentinels, if it is not their default user. It needs `+sentinel`. */
  REDIS_SENTINEL_USERNAME: z.string().optional(),
  /** The password on the sentinels, if it is not the one in `REDIS_URL`. */
  REDIS_SENTINEL_PASSWORD: z.string().optional(),
  /** `true` if `REDIS_URL` names a node of a Redis Cluster. */
  REDIS_CLUSTER: oneOf(['true', 'false']).default('false'),
  ...tlsSettings,
  /**
   * The fewest replicas that must hold a write before it is reported. By default it is 1 where the primary has or ever
   * had a replica, and else 0. Unless it is 0, all that could be promoted must hold the write too.
   */
  STOCKADE_MIN_REPLICAS: wholeSetting(0, 100).optional(),
  /** The data folder, relative to the working directory. */
  STOCKADE_DATA_DIR: z.string().default('.stockade'),
};

export function crossCheckRedis(given: Environment): string[] {
  const cluster = given.REDIS_CLUSTER === 'true';
  return [
    given.REDIS_SENTINELS && !given.REDIS_SENTINEL_NAME && 'REDIS_SENTINEL_NAME is required with REDIS_SENTINELS',
    given.REDIS_SENTINEL_NAME && !given.REDIS_SENTINELS && 'REDIS_SENTINELS is required with REDIS_SENTINEL_NAME',
    cluster && given.REDIS_SENTINELS && 'REDIS_CLUSTER cannot be true with REDIS_SENTINELS',
    cluster && !given.REDIS_URL && 'REDIS_URL must name a node when REDIS_CLUSTER is true',
    cluster && /\/0*[1-9]\d*$/.test(given.REDIS_URL ?? '') && 'REDIS_URL cannot name a database: a Cluster has only 0',
    ...crossCheckTls(given),
  ].filter((problem) => typeof problem === 'string');
}

/** The Redis that the settings name, or undefined if they leave it to the private one. */
export function namedTarget(settings: z.output<z.ZodObject<typeof redisSettings>>): RedisTarget | undefined {
  if (!settings.REDIS_URL && !settings.REDIS_SENTINELS) return undefined;
  return {
    url: settings.REDIS_URL ?? 'redis://primary',
    sentinels: settings.REDIS_SENTINELS,
    sentinelName: settings.REDIS_SENTINEL_NAME,
    sentinelUsername: settings.REDIS_SENTINEL_USERNAME,
    sentinelPassword: settings.REDIS_SENTINEL_PASSWORD,
    cluster: settings.REDIS_CLUSTER === 'true',
    tls: tlsOf(settings),
    minReplicas: settings.STOCKADE_MIN_REPLICAS,
  };
}

/** The Redis that `serve` runs for a data folder. */
export function privateTarget(folder: DataFolder): RedisTarget {
  const url = folder.read(folder.redisUrlFile);
  if (url === undefined) {
    throw new StockadeError(
      'unavailable',
      `REDIS_URL is not set, and there is no private Redis in ${folder.path}. ` +
        'Set REDIS_URL, or run "stockade serve" here, or set STOCKADE_DATA_DIR to the folder that it uses.',
    );
  }
  if (!isRedisUrl(url)) {
    throw new SettingsError(`${folder.redisUrlFile} is damaged`, ['delete it and serve again; the data stays']);
  }
  return { url };
}

/** The Redis for a client or a command to use. */
export function findTarget(environment: Environment): RedisTarget {
  const settings = readEnvironment(redisSettings, environment, crossCheckRedis);
  const named = namedTarget(settings);
  if (named) return named;
  const folder = new DataFolder(settings.STOCKADE_DATA_DIR);
  return { ...privateTarget(folder), dataDir: existsSync(folder.redisDir) ? realpathSync(folder.redisDir) : undefined };
}
