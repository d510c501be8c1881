import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { connect } from '../../src/client/index.js';
import { freePort } from '../../src/local/redis-server.js';
import { clientOf } from '../backup/support.js';
import { afterwards } from '../support/clean-up.js';
import { runCommand } from '../support/command.js';
import { until } from '../support/shop.js';
import { askRedis, isListening, run, serveIn, temporaryFolder } from './support.js';

const saved = (folder, name) => readFileSync(join(folder, '.stockade', name), 'utf8').trim();
const redisPid = async (url) => Number(/process_id:(\d+)/.exec(await askRedis(url, 'INFO', 'server'))[1]);
const refusal = (cwd, env, ...args) => runCommand(['serve', ...args], { cwd, env: { PORT: '0', ...env } });

async function occupy(port) {
  const server = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  await once(server, 'listening');
  afterwards(() => server.close());
}

describe('the private Redis', () => {
  test('is durable, closed to others, and stops after the service has drained on Ctrl-C', async () => {
    const folder = temporaryFolder();
    const service = await serveIn(folder);
    const [url, apiKey] = [saved(folder, 'redis-url'), saved(folder, 'api-key')];

    const wanted = { bind: '127.0.0.1', appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
    for (const setting of Object.entries(wanted)) {
      expect(await askRedis(url, 'CONFIG', 'GET', setting[0])).toEqual(setting);
    }
    await expect(askRedis(`redis://${new URL(url).host}`, 'PING')).rejects.toThrow('NOAUTH');
    for (const name of ['.', 'api-key', 'redis-url', 'redis']) {
      expect(statSync(join(folder, '.stockade', name)).mode & 0o077).toBe(0);
    }
    await run('git', ['init', '-q'], { cwd: folder });
    expect(await run('git', ['status', '--porcelain'], { cwd: folder })).toMatchObject({ code: 0, stdout: '' });
    const headers = { authorization: `Bearer ${apiKey}` };
    expect((await fetch(`${service.url}/v1/shops/main/sales`, { headers })).status).toBe(200);

    // The service is frozen, as if slow to drain. Redis must outlast the signal to the group while it blocks.
    service.child.kill('SIGSTOP');
    try {
      process.kill(-service.child.pid, 'SIGINT');
      expect(await askRedis(url, 'BLPOP', 'nothing', 0.5)).toBeNull();
    } finally {
      service.child.kill('SIGCONT');
    }
    // A second time, as under `npm start`.
    expect(await service.stop('SIGINT')).toBe(0);
    expect(await isListening(url)).toBe(false);
    expect(service.output()).not.toMatch(/"level":"(warn|error)"/);
    expect(service.output()).toContain(`${service.url}/admin/queues`);
    expect(service.output()).toContain(join(folder, '.stockade/api-key'));
    for (const secret of [apiKey, new URL(url).password]) expect(service.output()).not.toContain(secret);
  });

  test('keeps its address, key and data through a kill -9 of the service, and of itself', async () => {
    const folder = temporaryFolder();
    const first = await serveIn(folder);
    const [url, apiKey] = [saved(folder, 'redis-url'), saved(folder, 'api-key')];
    const shop = await clientOf(folder);
    await shop.createUser({ id: 'ada', userId: 'ada', funds: 7 });
    await first.stop('SIGKILL');
    await until(async () => !(await isListening(url)));

    await serveIn(folder);
    expect([saved(folder, 'redis-url'), saved(folder, 'api-key')]).toEqual([url, apiKey]);
    const killed = await redisPid(url);
    process.kill(killed, 'SIGKILL');
    await until(async () => (await redisPid(url).catch(() => killed)) !== killed);
    await until(() => shop.deposit({ id: 'more', userId: 'ada', amount: 1 }).catch(() => false));
    expect(await shop.user('ada')).toMatchObject({ funds: 8 });
  });

  test('is shared by services that start together, and stopped by the last to leave', async () => {
    const folder = temporaryFolder();
    const [first, second] = await Promise.all([serveIn(folder), serveIn(folder)]);
    const url = saved(folder, 'redis-url');
    const pid = await redisPid(url);
    const third = await serveIn(folder, { STOCKADE_ROLE: 'worker' });
    // Its server now has no parent, as an orphan has none.
    expect(await Promise.all([first.stop(), second.stop()])).toEqual([0, 0]);

    const shop = await clientOf(folder);
    expect(await shop.createUser({ id: 'ada', userId: 'ada' })).toMatchObject({ status: 'accepted' });
    expect(await redisPid(url)).toBe(pid);

    const copy = temporaryFolder();
    cpSync(folder, copy, { recursive: true });
    expect(await refusal(copy)).toMatchObject({ code: 2, stderr: expect.stringContaining(`its data in ${folder}`) });
    rmSync(join(copy, '.stockade/redis-url'));
    await serveIn(copy);
    expect(await redisPid(saved(copy, 'redis-url'))).not.toBe(pid);

    expect(await third.stop()).toBe(0);
    await until(async () => !(await isListening(url)));
  });

  test('stays the only one on its files when redis-url is deleted or changed', async () => {
    const folder = temporaryFolder();
    await serveIn(folder);
    const [file, url] = [join(folder, '.stockade/redis-url'), saved(folder, 'redis-url')];
    const pid = await redisPid(url);
    rmSync(file);
    await serveIn(folder);
    expect(await redisPid(saved(folder, 'redis-url'))).toBe(pid);

    writeFileSync(file, Object.assign(new URL(url), { port: await freePort() }).href);
    await expect(serveIn(folder)).rejects.toThrow(`on port ${new URL(url).port} and not on`);
  });

  test('takes no command that is given in a copy of its folder', async () => {
    const [folder, copy] = [temporaryFolder(), temporaryFolder()];
    await serveIn(folder);
    cpSync(folder, copy, { recursive: true });
    const create = (cwd) => runCommand(['keys', 'create', 'test', '--scopes', 'read'], { cwd });
    expect(await create(copy)).toMatchObject({ code: 2, stderr: expect.stringContaining('folder is a copy') });
    expect(await create(folder)).toMatchObject({ code: 0 });
  });

  test('is not restored over when redis-url is deleted, even while it has outlived its service', async () => {
    const folder = temporaryFolder();
    const service = await serveIn(folder);
    const url = saved(folder, 'redis-url');
    await runCommand(['backup', 'shop.rdb'], { cwd: folder });
    // To the service this is another that still needs Redis.
    const keeper = new Redis(url, { connectionName: 'stockade-keeper', retryStrategy: null });
    afterwards(() => keeper.shutdown().catch(() => undefined));
    await keeper.ping();
    await service.stop();

    rmSync(join(folder, '.stockade/redis-url'));
    const restored = await runCommand(['restore', 'shop.rdb'], { cwd: folder });
    expect(restored).toMatchObject({ code: 2, stderr: expect.stringContaining('is in use') });
  });

  test('needs --local in production, and says so when its port is taken', async () => {
    const folder = temporaryFolder();
    const env = { NODE_ENV: 'production' };
    expect(await refusal(folder, env)).toMatchObject({ code: 2, stderr: expect.stringContaining('serve --local') });
    expect(readdirSync(folder)).toEqual([]);
    expect(await (await serveIn(folder, env, ['--local'])).stop()).toBe(0);

    await occupy(Number(new URL(saved(folder, 'redis-url')).port));
    expect(await refusal(folder)).toMatchObject({ code: 2, stderr: expect.stringContaining('held by something else') });
    rmSync(join(folder, '.stockade/redis-url'));
    expect(await (await serveIn(folder)).stop()).toBe(0);
  });

  test('names the command that installs a server, or the version that is too old', async () => {
    const folder = temporaryFolder();
    expect((await refusal(folder, { PATH: folder })).stderr).toMatch(/apt-get install redis-server|brew install redis/);
    writeFileSync(join(folder, 'redis-server'), '#!/bin/sh\necho Redis server v=6.0.16', { mode: 0o755 });
    expect((await refusal(folder, { PATH: folder })).stderr).toContain('redis-server is 6.0.16');
  });

  test('is said to be absent where no service has run', async () => {
    const dataDir = join(temporaryFolder(), 'none');
    await expect(connect({ dataDir })).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining(`no private Redis in ${dataDir}`),
    });
    expect(existsSync(dataDir)).toBe(false);
  });
});

test('with Redis away the service starts, is not ready, and still stops with 0', async () => {
  const folder = temporaryFolder();
  const env = { REDIS_URL: `redis://127.0.0.1:${await freePort()}`, STOCKADE_API_KEY: 'k', STOCKADE_SHOP: 'typo' };
  const service = await serveIn(folder, env);
  expect((await fetch(`${service.url}/readyz`)).status).toBe(503);
  expect(await service.stop()).toBe(0);
  expect(service.output()).toContain('STOCKADE_SHOP is not a setting');
  expect(readdirSync(folder)).toEqual([]);
});

test('one start names every mistake, and no secret', async () => {
  const port = await freePort();
  await occupy(port);
  const { code, stderr } = await refusal(temporaryFolder(), {
    PORT: String(port),
    REDIS_URL: 'http://user:hunter2@localhost',
    STOCKADE_STRATEGY: 'hope',
    STOCKADE_SHOPS: 'a,{b}',
    STOCKADE_API_KEY: 'hunter2',
    STOCKADE_READ_KEY: 'hunter2',
  });
  expect(code).toBe(2);
  const named = [...stderr.matchAll(/- (\w+)/g)].map(([, name]) => name);
  expect(named.sort()).toEqual(['PORT', 'REDIS_URL', 'STOCKADE_READ_KEY', 'STOCKADE_SHOPS', 'STOCKADE_STRATEGY']);
  expect(stderr).not.toContain('hunter2');
});
