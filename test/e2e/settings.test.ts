import { findTarget } from '../../src/settings/redis.js';
import { readStartupEnvironment } from '../../src/cli/startup.js';

const read = (environment, local = false) => readStartupEnvironment({ PORT: '0', ...environment }, local);

test.each([
  [{ PORT: '3000.5' }, 'PORT must be a whole number'],
  [{ REDIS_URL: 'localhost:6379' }, 'REDIS_URL must look like'],
  [{ REDIS_URL: 'redis://:100%@localhost' }, 'REDIS_URL must look like'],
  [{ REDIS_URL: 'redis://localhost/1', REDIS_CLUSTER: 'true' }, 'REDIS_URL cannot name a database'],
  [{ REDIS_CLUSTER: 'true' }, 'REDIS_URL must name a node'],
  [{ REDIS_SENTINELS: 'a:26379' }, 'REDIS_SENTINEL_NAME is required'],
  [{ REDIS_SENTINELS: 'a:26379,b:99999', REDIS_SENTINEL_NAME: 'p' }, 'REDIS_SENTINELS must be'],
  [{ STOCKADE_MIN_REPLICAS: '1' }, 'the private Redis has no replica'],
  [{ STOCKADE_API_KEY: 'with space' }, 'STOCKADE_API_KEY must be printable'],
  [{ HOST: '0.0.0.0', STOCKADE_API_KEY: 'short' }, 'STOCKADE_API_KEY must have at least 16'],
])('%j is refused', async (environment, problem) => {
  await expect(read(environment)).rejects.toMatchObject({ problems: [expect.stringContaining(problem)] });
});

test('--local is refused beside REDIS_URL, since the command line would use the other Redis', async () => {
  await expect(read({ REDIS_URL: 'redis://localhost' }, true)).rejects.toThrow('cannot be set with --local');
});

test('an empty variable is unset, and a short key will do on loopback', async () => {
  expect(await read({ HOST: '', STOCKADE_SHOPS: '', STOCKADE_READ_KEY: '', STOCKADE_API_KEY: 'k' })).toMatchObject({
    HOST: '127.0.0.1',
    STOCKADE_SHOPS: ['main'],
    STOCKADE_API_KEY: 'k',
  });
});

test("the sentinels' settings reach the target", () => {
  expect(
    findTarget({
      REDIS_SENTINELS: 'a:1, [::1]:2',
      REDIS_SENTINEL_NAME: 'primary',
      REDIS_SENTINEL_USERNAME: 'watcher',
      REDIS_SENTINEL_PASSWORD: 'secret',
    }),
  ).toMatchObject({
    sentinels: [
      { host: 'a', port: 1 },
      { host: '::1', port: 2 },
    ],
    sentinelName: 'primary',
    sentinelUsername: 'watcher',
    sentinelPassword: 'secret',
  });
});
