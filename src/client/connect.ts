import { StockadeError } from '../contract/errors.js';
import { DEFAULT_SHOP, SHOP_NAME, SHOP_NAME_RULE } from '../contract/names.js';
import { SettingsError } from '../settings/environment.js';
import { findTarget } from '../settings/redis.js';
import { ShopClient } from './shop-client.js';

/** Without `url`, `sentinels` or `dataDir`, Redis is found as the service finds it: from the environment. */
export interface ConnectOptions {
  /** As `REDIS_URL`. Default: that variable, or else the private Redis. */
  url?: string | undefined;
  /** As `REDIS_SENTINELS`: each sentinel's `host:port`. */
  sentinels?: string | readonly string[] | undefined;
  /** As `REDIS_SENTINEL_NAME`. */
  sentinelName?: string | undefined;
  /** As `REDIS_SENTINEL_USERNAME`. */
  sentinelUsername?: string | undefined;
  /** As `REDIS_SENTINEL_PASSWORD`. */
  sentinelPassword?: string | undefined;
  /** As `REDIS_CLUSTER`. Default: false. */
  cluster?: boolean | undefined;
  /** As `REDIS_TLS_CA`: the file of the authorities to trust. */
  tlsCa?: string | undefined;
  /** As `REDIS_TLS_CERT`: the file of this client's certificate. */
  tlsCert?: string | undefined;
  /** As `REDIS_TLS_KEY`: the file of its key. */
  tlsKey?: string | undefined;
  /** As `REDIS_TLS_SERVERNAME`: the name that the servers' certificates list. */
  tlsServername?: string | undefined;
  /** As `STOCKADE_MIN_REPLICAS`, for reads and `enqueue`. It cannot lower what a running service asks for. */
  minReplicas?: number | undefined;
  /** As `STOCKADE_DATA_DIR`: where to look for the private Redis. */
  dataDir?: string | undefined;
  /** Default: `main`. */
  shop?: string | undefined;
  /** How long a command may wait for its result. Default: 30,000. */
  timeoutMs?: number | undefined;
  /** How many commands may wait at once before more are refused as `overloaded`. Default: 100,000. */
  maxPending?: number | undefined;
}

/** A client that has not connected yet, for a program that must start while Redis is away. */
export function createClient(options: ConnectOptions = {}): ShopClient {
  const { url, sentinels, shop = DEFAULT_SHOP, timeoutMs, maxPending } = options;
  if (!SHOP_NAME.test(shop)) throw new StockadeError('invalid', `shop must be ${SHOP_NAME_RULE}`);
  for (const [name, value] of Object.entries({ timeoutMs, maxPending })) {
    if (value !== undefined && !(value > 0)) throw new StockadeError('invalid', `${name} must be a positive number`);
  }

  // The environment describes one Redis. It must not colour the address of another.
  const sameRedis = (!url && !sentinels && !options.dataDir) || (!!url && url === process.env.REDIS_URL);
  const given = {
    REDIS_URL: url,
    REDIS_SENTINELS: sentinels,
    REDIS_SENTINEL_NAME: options.sentinelName,
    REDIS_SENTINEL_USERNAME: options.sentinelUsername,
    REDIS_SENTINEL_PASSWORD: options.sentinelPassword,
    REDIS_CLUSTER: options.cluster,
    REDIS_TLS_CA: options.tlsCa,
    REDIS_TLS_CERT: options.tlsCert,
    REDIS_TLS_KEY: options.tlsKey,
    REDIS_TLS_SERVERNAME: options.tlsServername,
    STOCKADE_MIN_REPLICAS: options.minReplicas,
    STOCKADE_DATA_DIR: options.dataDir,
  };
  const environment = { ...(sameRedis && process.env) };
  for (const [name, value] of Object.entries(given)) if (value !== undefined) environment[name] = String(value);
  try {
    return new ShopClient(findTarget(environment), shop, { timeoutMs, maxPending });
  } catch (error) {
    throw error instanceof SettingsError ? new StockadeError('invalid', error.message) : error;
  }
}

/** Connects to a shop. Fails promptly if Redis cannot be reached, or if the shop has never been served. */
export async function connect(options?: ConnectOptions): Promise<ShopClient> {
  const client = createClient(options);
  try {
    await client.ready();
  } catch (error) {
    await client.close();
    throw error;
  }
  return client;
}
