import { readFileSync } from 'node:fs';
import { z } from 'zod';
import {
  DEFAULT_CACHE_MB,
  DEFAULT_QUEUE_PREFIX,
  DEFAULT_SHOP,
  SHOP_NAME,
  SHOP_NAME_RULE,
  STRATEGY_NAMES,
  type StrategyName,
} from '../contract/names.js';
import type { Plugin } from '../plugin/types.js';
import type { Durability } from '../redis/durability.js';
import type { RedisTarget } from '../redis/target.js';
import { commaSeparated, oneOf, SettingsError, wholeSetting } from './environment.js';
import { redisSettings } from './redis.js';

const shopName = z.string().regex(SHOP_NAME, `must list names of ${SHOP_NAME_RULE}`);

/** Anything else would not survive the trip in an Authorization header. */
const key = z.string().regex(/^[!-~]+$/, 'must be printable ASCII without spaces');

/** It goes into patterns of keys. Braces are allowed, since BullMQ's manual advises them for a cluster. */
const queuePrefix = z.string().regex(/^[\w.:{}/@-]{1,128}$/, 'must be up to 128 letters, digits or any of _.:{}/@-');

const basePath = z
  .string()
  .regex(/^(\/(?!\.\.?(\/|$))[\w.~-]+)*\/?$/, 'must be a path such as /shop, of letters, digits or any of _.~-')
  .transform((path) => path.replace(/\/$/, ''));

const postgresUrl = z
  .string()
  .refine(
    (url) => /^postgres(ql)?:\/\//.test(url) && URL.canParse(url.replace('@/', '@localhost/')),
    'must look like postgres://user:password@host:port/database, with the password percent-encoded',
  );

/** `pg` reads these files on each connection, and its error names neither the setting nor the parameter. */
export function checkPostgresFiles(url: string, setting = 'STOCKADE_POSTGRES_URL'): void {
  const { searchParams } = new URL(url.replace('@/', '@localhost/'));
  const problems = ['sslrootcert', 'sslcert', 'sslkey'].flatMap((parameter) => {
    const file = searchParams.getAll(parameter).at(-1);
    try {
      if (file) readFileSync(file);
      return [];
    } catch (error) {
      const problem =
        parameter === 'sslrootcert' && file === 'system'
          ? 'which is not supported: leave it out, and sslmode=verify-full uses the CAs that Node trusts'
          : `which must name a file that can be read (${(error as NodeJS.ErrnoException).code})`;
      // Someone may have pasted the key itself.
      const shown = file!.includes('-----') ? '<PEM text>' : file;
      return `${setting} has ${parameter}=${shown}, ${problem}`;
    }
  });
  if (problems.length > 0) throw new SettingsError('The settings have mistakes', problems);
}

export const archiveSettings = {
  /**
   * `postgres://user:password@host:port/database`, to which what has settled moves. The role `api` can do without it.
   */
  STOCKADE_ARCHIVE_URL: postgresUrl.optional(),
};

export const serviceSettings = {
  ...redisSettings,
  ...archiveSettings,
  /**
   * How long what has settled stays in Redis first, and up to a tenth longer. It shrinks once Redis uses half of its
   * `maxmemory`, and is 0 at four fifths.
   */
  STOCKADE_ARCHIVE_AFTER_MS: wholeSetting(0, Number.MAX_SAFE_INTEGER).default(24 * 60 * 60 * 1000),
  /** `relaxed` accepts a Redis whose persistence is weaker or hidden, and so may lose what was reported. */
  STOCKADE_DURABILITY: oneOf(['strict', 'relaxed']).default('strict'),
  /** How commits are guarded: `script`, `watch` or `lock`. */
  STOCKADE_STRATEGY: oneOf(STRATEGY_NAMES).default('script'),
  /** Comma-separated shops that this process serves, beside those that were added. A new name makes a new shop. */
  STOCKADE_SHOPS: commaSeparated.pipe(z.array(shopName)).default([DEFAULT_SHOP]),
  /** `false` keeps this process to the shops that it names. */
  STOCKADE_SERVE_ADDED: oneOf(['true', 'false']).default('true'),
  /**
   * Comma-separated plug-ins: files, folders, packages or file URLs, as seen from the working directory. They may be
   * TypeScript, ES modules or CommonJS, and each runs in every shop of the worker. The role `api` needs none.
   */
  STOCKADE_PLUGINS: commaSeparated.pipe(z.array(z.string().min(1, 'must not have an empty entry'))).default([]),
  /** `worker` decides commands, `api` serves HTTP and the console, and `all` does both. */
  STOCKADE_ROLE: oneOf(['all', 'worker', 'api']).default('all'),
  /** BullMQ's `prefix`, which is `bull` by default. Clients learn it from the shop. */
  STOCKADE_QUEUE_PREFIX: queuePrefix.optional(),
  /**
   * The key for HTTP and the console, which has every scope. By default it is generated, in the data folder, so set it
   * where processes do not share one. It is printable ASCII without spaces, and unless `HOST` is loopback has 16
   * characters or more.
   */
  STOCKADE_API_KEY: key.optional(),
  /** A second, different key of the same form, which can only read. */
  STOCKADE_READ_KEY: key.optional(),
  /** Waiting jobs per shop, past which the client and HTTP refuse new work. */
  STOCKADE_MAX_BACKLOG: wholeSetting(1, 10_000_000).default(10_000),
  /** How long a rejection is kept for replay, and up to a tenth longer. */
  STOCKADE_KEEP_REJECTIONS_MS: wholeSetting(1_000, Number.MAX_SAFE_INTEGER).default(24 * 60 * 60 * 1000),
  /**
   * From 1 to 2,048: what the caches of all the shops of one worker may take together. It changes speed, and never a
   * result. A row counts as about 320 bytes and twice its stored length. Only half is sure to be kept, so the default
   * holds about 100,000 users with short histories. Raise it for many busy shops, or a drop with more buyers. It is an
   * estimate, which commits under way can pass for a moment. Above about 1,000, check that Node's
   * `--max-old-space-size` has room.
   */
  STOCKADE_CACHE_MB: wholeSetting(1, 2_048).default(DEFAULT_CACHE_MB),
  /** How long HTTP waits for a result before it answers 504. */
  STOCKADE_TIMEOUT_MS: wholeSetting(100, 600_000).default(30_000),
  /** `debug`, `info`, `warn`, `error` or `silent`. */
  STOCKADE_LOG_LEVEL: oneOf(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  /**
   * The prefix, such as `/shop`, that a proxy passes on. Every route then answers with and without it, and it becomes
   * the OpenAPI document's server. A proxy that strips its prefix needs no setting.
   */
  STOCKADE_BASE_PATH: basePath.default(''),
  /**
   * The unit in which the console shows funds: an ISO 4217 code such as `EUR`, or any other such as `gold`. Without it,
   * amounts are in minor units.
   */
  STOCKADE_CURRENCY: z
    .string()
    .regex(/^\P{Cc}{1,16}$/u, 'must be a unit of up to 16 characters, such as EUR')
    .optional(),
  /** How many digits of an amount are decimals there. By default it is the ISO currency's, or 0. */
  STOCKADE_DECIMALS: wholeSetting(0, 15).optional(),
  /** `postgres://user:password@host:port/database`, into which workers mirror their shops. */
  STOCKADE_POSTGRES_URL: postgresUrl.optional(),
  /** Where HTTP listens. Every role serves health checks and metrics. */
  HOST: z.string().default('127.0.0.1'),
  /** 0 takes any free port. */
  PORT: wholeSetting(0, 65_535).default(3000),
};

export type ServiceEnvironment = z.output<z.ZodObject<typeof serviceSettings>>;

/** A running service's settings, with the private Redis and the generated key filled in. */
export interface Settings {
  redis: RedisTarget;
  /** Whether the queue's prefix was set, and is not just the default. */
  namesQueuePrefix: boolean;
  durability: Durability;
  strategy: StrategyName;
  /** Those that it names. `Shops` has all that it serves. */
  shops: string[];
  /** Whether it also serves the shops that were added. */
  servesAdded: boolean;
  /** The files and packages of its plug-ins, which the application loads as it starts, and those that are loaded. */
  pluginSources: string[];
  plugins: Plugin[];
  role: 'all' | 'worker' | 'api';
  apiKey: string;
  readKey: string | undefined;
  /** Waiting jobs per shop, past which the client and HTTP refuse new work. */
  maxBacklog: number;
  keepRejectionsMs: number;
  /** What the caches of all its shops may take together. */
  cacheMb: number;
  /** How long HTTP waits for a result. */
  timeoutMs: number;
  /** The path under which a proxy shows the service, without a closing slash; empty if there is none. */
  basePath: string;
  /** How the console writes an amount of the shop's funds. */
  currency: string | undefined;
  decimals: number | undefined;
  /** Where workers mirror their shops, if anywhere. */
  postgresUrl: string | undefined;
  /** Where settled rows move to, if anywhere, and when. The application opens it as `redis.archive`. */
  archiveUrl: string | undefined;
  archiveAfterMs: number;
  host: string;
  port: number;
}

export function toSettings(environment: ServiceEnvironment, redis: RedisTarget, apiKey: string): Settings {
  // Only workers need those files.
  if (environment.STOCKADE_POSTGRES_URL && environment.STOCKADE_ROLE !== 'api')
    checkPostgresFiles(environment.STOCKADE_POSTGRES_URL);
  if (environment.STOCKADE_ARCHIVE_URL) checkPostgresFiles(environment.STOCKADE_ARCHIVE_URL, 'STOCKADE_ARCHIVE_URL');
  return {
    redis: { ...redis, queuePrefix: environment.STOCKADE_QUEUE_PREFIX ?? DEFAULT_QUEUE_PREFIX },
    namesQueuePrefix: environment.STOCKADE_QUEUE_PREFIX !== undefined,
    durability: environment.STOCKADE_DURABILITY,
    strategy: environment.STOCKADE_STRATEGY,
    shops: [...new Set(environment.STOCKADE_SHOPS)],
    servesAdded: environment.STOCKADE_SERVE_ADDED === 'true',
    pluginSources: environment.STOCKADE_ROLE === 'api' ? [] : environment.STOCKADE_PLUGINS,
    plugins: [],
    role: environment.STOCKADE_ROLE,
    apiKey,
    readKey: environment.STOCKADE_READ_KEY,
    maxBacklog: environment.STOCKADE_MAX_BACKLOG,
    keepRejectionsMs: environment.STOCKADE_KEEP_REJECTIONS_MS,
    cacheMb: environment.STOCKADE_CACHE_MB,
    timeoutMs: environment.STOCKADE_TIMEOUT_MS,
    basePath: environment.STOCKADE_BASE_PATH,
    currency: environment.STOCKADE_CURRENCY,
    decimals: environment.STOCKADE_DECIMALS,
    postgresUrl: environment.STOCKADE_POSTGRES_URL,
    archiveUrl: environment.STOCKADE_ARCHIVE_URL,
    archiveAfterMs: environment.STOCKADE_ARCHIVE_AFTER_MS,
    host: environment.HOST,
    port: environment.PORT,
  };
}
