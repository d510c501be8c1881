import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { readInfo } from '../dist/redis/info.js';
import { startThrowawayRedis } from '../dist/redis/server.js';

export const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));

/** As `npm start` runs the service. The baselines' workers get the same. */
const WORKER_FLAGS = ['--max-semi-space-size=64'];

/** A fresh durable Redis for one run, with the same settings for everyone, and the processes around it. */
export async function openStage() {
  // A rewrite would fall at a different point of each run, and on the faster contender more often.
  const { url, dir, stop } = await startThrowawayRedis({ 'auto-aof-rewrite-percentage': 0 });
  const redis = new Redis(url);
  const children = [];
  const apiKey = randomUUID();
  const env = {
    PATH: process.env.PATH,
    NODE_OPTIONS: process.env.NODE_OPTIONS,
    REDIS_URL: url,
    STOCKADE_API_KEY: apiKey,
    STOCKADE_DATA_DIR: dir,
  };
  process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

  return {
    dir,
    url,
    redis,
    apiKey,
    env,
    children,
    /** Resolves with the process's first message. */
    async start(path, args, settings) {
      const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
      const child = fork(path, args, { env: { ...env, ...settings }, execArgv: WORKER_FLAGS, stdio });
      children.push(child);
      const exited = once(child, 'exit').then(([code]) => Promise.reject(new Error(`${path} exited with ${code}`)));
      return (await Promise.race([once(child, 'message'), exited]))[0];
    },
    async usage() {
      const info = await readInfo(redis, 'cpu', 'memory');
      return { cpuUs: (Number(info.used_cpu_sys) + Number(info.used_cpu_user)) * 1e6, bytes: Number(info.used_memory) };
    },
    async close() {
      redis.disconnect();
      for (const child of children) child.kill('SIGKILL');
      await stop();
    },
  };
}
