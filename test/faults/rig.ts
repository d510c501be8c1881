import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { z } from 'zod';
import { ShopClient } from '../../src/client/shop-client.js';
import { queueName } from '../../src/contract/names.js';
import { Activity } from '../../src/queue/activity.js';
import { queueOptions } from '../../src/redis/target.js';
import { Shops } from '../../src/server/core/shops.js';
import { Readiness } from '../../src/server/health/readiness.js';
import { ShopWorker } from '../../src/server/worker/shop-worker.js';
import { findTarget } from '../../src/settings/redis.js';
import { serviceSettings, toSettings } from '../../src/settings/service.js';
import { Intake, WORKER_OPTIONS } from '../../src/queue/intake.js';
import { afterwards, own } from '../support/clean-up.js';
import { startDelayProxy } from '../support/delay-proxy.js';
import { startProxy } from '../support/proxy.js';
import { spawnService } from '../support/service.js';
import { freshShopName, sharedRedisUrl, until } from '../support/shop.js';

export const STRATEGIES = ['script', 'watch', 'lock'];

export { afterwards, own };

/** The service without HTTP, in this process. `env` holds its settings. */
export async function serve(env) {
  const logged = [];
  const settings = toSettings(z.object(serviceSettings).parse(env), findTarget(env), 'a-key-for-tests-0123456789');
  const log = pino({}, { write: (line) => logged.push(line) });
  const [shops, activity] = [new Shops(settings, log), new Activity()];
  const readiness = new Readiness(shops, settings);
  const worked = settings.role === 'api' ? [] : shops.all;
  const workers = worked.map(({ name, lookout }) => new ShopWorker(name, settings, activity, log, lookout.lossWatch));
  async function stop() {
    await Promise.all(workers.map((worker) => worker.close()));
    await shops.onApplicationShutdown();
  }
  afterwards(stop);
  readiness.ofWorker = ({ name }, redis) => workers.find(({ shop }) => shop === name)?.problem(redis);
  await shops.onModuleInit();
  for (const worker of workers) {
    const options = {
      ...WORKER_OPTIONS,
      connection: queueOptions(settings.redis, worker.shop),
      prefix: settings.redis.queuePrefix,
    };
    worker.start(new Intake(queueName(worker.shop), (job) => worker.process(job), options));
  }
  const problems = async () => (await readiness.problems()).map(({ shop, cause }) => `${shop}: ${cause}`);
  return { shops, workers, activity, stop, problems, output: () => logged.join('') };
}

/** The built service, in a process of its own. */
export async function spawn(env) {
  const service = await spawnService(env);
  afterwards(() => service.stop('SIGKILL'));
  const request = (path, init) =>
    fetch(service.url + path, {
      ...init,
      headers: { authorization: `Bearer ${service.apiKey}`, 'content-type': 'application/json', ...init?.headers },
    });
  return { ...service, request };
}

export function clientOf(env, options) {
  const client = new ShopClient(findTarget(env), env.STOCKADE_SHOPS ?? 'main', options);
  afterwards(() => client.close());
  return client;
}

/** For plain BullMQ jobs. */
export function queueOf(env) {
  const shop = env.STOCKADE_SHOPS ?? 'main';
  const queue = new Queue(queueName(shop), { connection: queueOptions(findTarget(env), shop) });
  afterwards(() => queue.close());
  return queue.on('error', () => undefined);
}

export const order = (id, more) => ({
  id,
  type: 'place-order',
  userId: id,
  lines: [{ saleId: 'gpu', quantity: 1 }],
  ...more,
});

export const deposit = (id) => ({ id, type: 'deposit', userId: 'ada', amount: 5 });

/** Gives a shop what `order` and `deposit` need. */
export async function stock(client) {
  await client.createSale({ id: 'sale', saleId: 'gpu', stock: 100_000_000 });
  await client.createUser({ id: 'user', userId: 'ada' });
  return client;
}

/** Settings for a fresh shop on the Redis that tests share. */
export const sharedShop = (more) => ({ REDIS_URL: sharedRedisUrl, STOCKADE_SHOPS: freshShopName(), ...more });

/** Settings for a shop under each strategy, so that one fault tries them all. */
export const shopPerStrategy = (env) =>
  STRATEGIES.map((name) => ({ ...env, STOCKADE_SHOPS: name, STOCKADE_STRATEGY: name }));

export function redisOf(env) {
  const redis = new Redis(env.REDIS_URL);
  afterwards(() => redis.disconnect());
  return redis;
}

/** A proxy in front of a single server. Its `env` leads through it. */
export async function proxyFor(env, options) {
  const proxy = await own(startProxy(Number(new URL(env.REDIS_URL).port), options));
  const url = Object.assign(new URL(env.REDIS_URL), { port: proxy.port });
  return { ...proxy, env: { ...env, REDIS_URL: url.href } };
}

/** Settings that lead to a single server across a delay. `trips` has the first packet of each round trip. */
export async function across(env, delayMs) {
  const trips = [];
  const proxy = await own(startDelayProxy(Number(new URL(env.REDIS_URL).port), delayMs, (trip) => trips.push(trip)));
  return { trips, env: { ...env, REDIS_URL: Object.assign(new URL(env.REDIS_URL), { port: proxy.port }).href } };
}

/** A client of a stocked shop that no worker is serving just now. */
export async function idleShop(env, options) {
  const service = await serve(env);
  const client = await stock(clientOf(env, options));
  await service.stop();
  return client;
}

/** Waits until a service says that it is not ready, for this reason. */
export const complains = (service, reason) => until(async () => reason.test((await service.problems()).join()));

export const becomesReady = (service) => until(async () => (await service.problems()).length === 0);

/** Settings for a Redis that has a certificate for `localhost`, signed by nobody that Node knows. */
export async function privateCertificate() {
  const dir = await mkdtemp(join(tmpdir(), 'stockade-tls-'));
  afterwards(() => rm(dir, { recursive: true }));
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 ' +
    '-subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await promisify(execFile)('openssl', [...request.split(' '), '-out', cert, '-keyout', key]);
  return { 'tls-cert-file': cert, 'tls-key-file': key, 'tls-ca-cert-file': cert, 'tls-auth-clients': 'no' };
}
