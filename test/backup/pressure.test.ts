import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { pressureProblem } from '../../src/redis/pressure.js';
import { startThrowawayRedis } from '../../src/local/redis-server.js';
import { afterwards } from '../support/clean-up.js';
import { until } from '../support/shop.js';
import { smallDisk } from './support.js';

async function start(settings) {
  const server = await startThrowawayRedis(settings);
  const redis = new Redis(server.url);
  afterwards(() => server.stop());
  afterwards(() => redis.disconnect());
  expect(await pressureProblem(redis)).toBeUndefined();
  return { redis, dir: server.dir };
}

test('a server at its maxmemory is named until the limit is raised', async () => {
  const { redis } = await start({ maxmemory: '8mb' });
  await redis.setrange('large', 9_000_000, 'x');
  await expect(redis.set('more', 1)).rejects.toThrow('OOM');
  expect(await pressureProblem(redis)).toMatch(/maxmemory of 8.0 MiB.*raise maxmemory/);
  await redis.config('SET', 'maxmemory', '64mb');
  expect(await pressureProblem(redis)).toBeUndefined();
});

test('a server that cannot write its AOF is named', async () => {
  const { PATH } = process.env;
  process.env.PATH = smallDisk().PATH;
  const { redis } = await start({ appendfsync: 'everysec' }).finally(() => (process.env.PATH = PATH));
  await redis.set('large', 'x'.repeat(200_000));
  expect(await until(() => pressureProblem(redis))).toMatch(/append-only file: its disk is full/);
});

test('a snapshot that failed is named only where it stops writes', async () => {
  const { redis, dir } = await start();
  mkdirSync(join(dir, 'dump.rdb'));
  await redis.bgsave();
  await until(async () => (await redis.info('persistence')).includes('rdb_last_bgsave_status:err'));
  expect(await pressureProblem(redis)).toBeUndefined();
  await redis.config('SET', 'save', '3600 1');
  expect(await pressureProblem(redis)).toMatch(/cannot save its snapshot/);
});
