import { execFile, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { readInfo } from '../dist/redis/info.js';
import { startThrowawayRedis } from '../dist/local/redis-server.js';
import { startPostgres } from '../test/support/postgres.js';
import { times } from './commands.js';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const NETWORK = fileURLToPath(new URL('network.js', import.meta.url));

/** A rewrite would fall at a different point of each run, and on the faster contender more often. */
const SETTINGS = { 'auto-aof-rewrite-percentage': 0, 'repl-diskless-sync-delay': 0 };

/**
 * A fresh durable Redis for one run, with the same settings for everyone, and the processes around it. Every
 * process, replicas included, reaches it across `delayMs`.
 */
export async function openStage({ delayMs = 0, replicas = 0, archiveAfterMs }) {
  const servers = [await startThrowawayRedis(SETTINGS)];
  const [{ url: direct, dir }] = servers;
  const redis = new Redis(direct);
  const children = [];
  let output = '';
  const apiKey = randomUUID();
  const env = { PATH: process.env.PATH, STOCKADE_API_KEY: apiKey, STOCKADE_DATA_DIR: dir };
  const postgres = archiveAfterMs && (await startPostgres());
  if (postgres) Object.assign(env, { STOCKADE_ARCHIVE_URL: postgres.url, STOCKADE_ARCHIVE_AFTER_MS: archiveAfterMs });
  process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

  /** Resolves with the process's first message, and ways to ask for its next and to stop it. */
  async function start(path, args, { settings, nodeFlags = [] } = {}) {
    const stdio = ['ignore', 'pipe', 'inherit', 'ipc'];
    const child = fork(path, args, { env: { ...env, ...settings }, execArgv: nodeFlags, stdio });
    children.push(child);
    child.stdout.on('data', (chunk) => (output += chunk));
    const exited = once(child, 'exit');
    const failed = exited.then(([code]) => Promise.reject(new Error(`${path} exited with ${code}`)));
    const [message] = await Promise.race([once(child, 'message'), failed]);
    const ask = async () => child.send({}) && (await once(child, 'message'))[0];
    return { ...message, pid: child.pid, ask, stop: () => child.kill() && exited };
  }

  async function urlAcross(delayMs) {
    const url = new URL(direct);
    if (delayMs > 0) url.port = (await start(NETWORK, [url.port, delayMs])).port;
    return url;
  }
  const url = await urlAcross(delayMs);
  env.REDIS_URL = url.href;

  const replica = { ...SETTINGS, masterauth: url.password, replicaof: `127.0.0.1 ${url.port}` };
  servers.push(...(await Promise.all(times(replicas, () => startThrowawayRedis(replica)))));
  while ((await redis.info('replication')).split('state=online').length <= replicas) await sleep(50);

  return {
    dir,
    url: url.href,
    /** These two bypass the network, for what is not timed. */
    direct,
    redis,
    postgres,
    apiKey,
    start,
    urlAcross,
    serve: (settings) => start(MAIN, ['serve'], { settings: { PORT: '0', ...settings } }),
    /** Runs a `stockade` command to its end. */
    run: (args, nodeFlags = []) =>
      promisify(execFile)(process.execPath, [...nodeFlags, MAIN, ...args], {
        env,
        encoding: 'buffer',
        maxBuffer: 2 ** 30,
      }),
    output: () => output,
    async usage() {
      const info = await readInfo(redis, 'cpu', 'memory');
      return { cpuUs: (Number(info.used_cpu_sys) + Number(info.used_cpu_user)) * 1e6, bytes: Number(info.used_memory) };
    },
    async close() {
      redis.disconnect();
      for (const child of children) child.kill('SIGKILL');
      await Promise.all([...servers, postgres].map((server) => server?.stop()));
    },
  };
}
