import { pathToFileURL } from 'node:url';
import { connect, type ShopClient } from '../client/index.js';
import { DEFAULT_SHOP, type StrategyName } from '../contract/names.js';
import type { Connection } from '../redis/connection.js';
import { Link } from '../redis/link.js';
import { commaSeparated } from '../settings/environment.js';
import { isLive, readList } from '../store/shop-list.js';
import { advanceClocks } from './advance-clocks.js';
import { newSecret, startThrowawayRedis } from './redis-server.js';
import { startServeProcess } from './serve-process.js';
import { drainHandlers, rememberHandlers } from './test-handlers.js';

export interface TestServiceOptions {
  /** Default: `['main']`. */
  shops?: readonly string[];
  /** Default: `script`. */
  strategy?: StrategyName;
  /** Files, folders or packages, as seen from the working directory, or file URLs. They are installed on return. */
  plugins?: readonly (string | URL)[];
  /** Any other setting, by the name of its variable, such as `{ STOCKADE_MAX_BACKLOG: 100 }`. */
  settings?: Record<string, string | number>;
}

export interface TestService {
  /** Where HTTP listens. */
  url: string;
  /** For `connect`, plain BullMQ producers and the command line's `REDIS_URL`. */
  redisUrl: string;
  /** The key that has every scope. */
  apiKey: string;
  /** The key that can only read. */
  readKey: string;
  /** Connected to the first shop. */
  client: ShopClient;
  /** The end of what the service has logged. */
  output: () => string;
  /**
   * Moves every shop's clock on, and resolves once what fell due has run. It stops at each deadline on the way, so a
   * timer sees its own time plus a few milliseconds, and one that it sets fires too. The clock also keeps ticking. A
   * timer that fails is logged, and after five tries is tried only at other stops and at the end. One that sets itself
   * for the present 200 times in a row makes this throw. Webhooks' retries and BullMQ's delays go by the real time.
   */
  advanceTime: (ms: number) => Promise<void>;
  /**
   * Resolves once each running handler has handled or parked every event, also those that handlers caused. Retries do
   * not wait for their time.
   */
  drainHandlers: () => Promise<void>;
  /**
   * Empties the shops, puts their clocks back, and drops those that were added. The URLs, the two keys, the client,
   * plug-ins and running handlers stay. All else in Redis goes, named keys and webhooks included, so let your commands
   * finish first. It does not empty a PostgreSQL mirror.
   */
  reset: () => Promise<void>;
  /** Stops the client, the service and its Redis, and deletes the data. It is safe to call twice. */
  stop: () => Promise<void>;
}

/** The caller's own settings describe a real deployment, which a test must never touch. */
const OWN_SETTING = /^(REDIS_|STOCKADE_|HOST$|PORT$)/;

/** As an entry of STOCKADE_PLUGINS, in which a comma would end it. */
function listed(plugin: string | URL): string {
  const source = typeof plugin === 'string' ? plugin : plugin?.href;
  if (!source) throw new Error('plugins must be paths or file URLs, since the service runs in a process of its own');
  if (!source.includes(',')) return source;
  return (source.startsWith('file:') ? source : pathToFileURL(source).href).replaceAll(',', '%2C');
}

/** Starts a real service on a real Redis, both its own. Nothing is left behind, even if this process is killed. */
export async function startTestService(options: TestServiceOptions = {}): Promise<TestService> {
  const { shops = [DEFAULT_SHOP], strategy, plugins = [], settings = {} } = options;
  const misplaced = Object.keys(settings).find((name) => name.startsWith('REDIS_'));
  if (misplaced) throw new Error(`${misplaced} cannot be set: a test service runs its own Redis`);

  const started: { stop(): Promise<void> }[] = [];
  let stopping: Promise<void> | undefined;
  const stop = () =>
    (stopping ??= started.reduceRight((done, part) => done.finally(() => part.stop()), Promise.resolve()));
  try {
    const redis = await startThrowawayRedis();
    started.push(redis);
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_SETTING.test(name))),
      REDIS_URL: redis.url,
      STOCKADE_DATA_DIR: redis.dir,
      STOCKADE_SHOPS: shops.join(),
      STOCKADE_STRATEGY: strategy,
      STOCKADE_PLUGINS: plugins.map(listed).join(),
      STOCKADE_API_KEY: newSecret(),
      STOCKADE_READ_KEY: newSecret(),
      PORT: '0',
      ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, String(value)])),
    };
    const service = await startServeProcess(env);
    started.push(service);
    await service.ask('catch-up');
    const served = [...new Set(commaSeparated.parse(env.STOCKADE_SHOPS || DEFAULT_SHOP))];
    const client = await connect({ url: redis.url, shop: served[0] });
    const link = new Link({ url: redis.url }, client.shop);
    started.push({ stop: () => client.close().finally(() => link.close()) });

    let last: Promise<unknown> = Promise.resolve();
    function inTurn(work: (redis: Connection) => Promise<void>): Promise<void> {
      const done = last.then(async () => {
        if (stopping) throw new Error('The test service has been stopped');
        await work((await link.session()).redis);
      });
      last = done.catch(() => undefined);
      return done;
    }
    async function present(redis: Connection): Promise<string[]> {
      return [...(await readList(redis))].flatMap(([name, listing]) => (isLive(listing) ? name : []));
    }
    const { url, output } = service;
    return {
      url,
      redisUrl: redis.url,
      apiKey: env.STOCKADE_API_KEY,
      readKey: env.STOCKADE_READ_KEY,
      client,
      output,
      advanceTime: (ms) =>
        inTurn(async (redis) => {
          await advanceClocks(redis, await present(redis), ms, () => service.ask('catch-up'));
          await service.ask('sweep');
        }),
      drainHandlers: () => inTurn(async (redis) => drainHandlers(redis, await present(redis))),
      // A service that ran on would remember the commits that it has seen, and stop the shops for having lost them.
      reset: () =>
        inTurn(async (redis) => {
          await service.ask('close');
          const registerAgain = await rememberHandlers(redis, served);
          await redis.flushall();
          await registerAgain();
          await service.ask('reopen');
          await service.ask('catch-up');
        }),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
