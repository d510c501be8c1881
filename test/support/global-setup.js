import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, startRedisServer } from '../../dist/redis/server.js';

/** Starts the Redis that tests share, each under a shop name of its own. */
export default async function setUp() {
  for (const name of Object.keys(process.env)) if (/^(REDIS_|STOCKADE_)/.test(name)) delete process.env[name];

  const dir = await mkdtemp(join(tmpdir(), 'stockade-test-'));
  const port = await freePort();
  const server = await startRedisServer({ dir, port });
  process.env.TEST_REDIS_URL = `redis://127.0.0.1:${port}`;
  globalThis.stopTestRedis = async () => {
    await server.stop('SIGKILL');
    await rm(dir, { recursive: true });
  };
}
