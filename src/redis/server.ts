import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { freePort } from './free-port.js';
import { serverProgram } from './installed.js';
import { tether } from './tether.js';

export { freePort };

export interface RedisServer {
  process: ChildProcess;
  stop(signal?: NodeJS.Signals): Promise<void>;
  /** Lets the server outlive this process. */
  letGo(): void;
}

type RedisConfig = Record<string, string | number>;

/** What the promises need of a single server. */
export const DURABLE = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction', save: '' };

const LINES_KEPT = 4;

export const newSecret = () => randomBytes(24).toString('hex');

export const loopbackUrl = (port: number, password: string) => `redis://default:${password}@127.0.0.1:${port}`;

/**
 * Runs a durable Redis on loopback, which ends if this process dies. Settings go in through standard input, so that
 * `ps` shows no password. It has a process group of its own, or Ctrl-C would stop it under work that is draining.
 */
export async function startRedisServer(settings: RedisConfig, { throwaway = false } = {}): Promise<RedisServer> {
  const child = spawn(serverProgram(), ['-'], { detached: true, env: process.env });
  await once(child, 'spawn');
  const closed = once(child, 'close');
  const letGo = throwaway ? tether(child, 'KILL', String(settings.dir)) : tether(child, 'TERM');
  const config = Object.entries({ bind: '127.0.0.1', ...DURABLE, ...settings });
  child.stdin.end(config.map(([name, value]) => `${name} ${JSON.stringify(String(value))}\n`).join(''));

  await new Promise<void>((resolve, reject) => {
    let last: string[] = [];
    for (const output of [child.stdout, child.stderr]) {
      createInterface(output).on('line', (line) => {
        last = [...last, line].slice(-LINES_KEPT);
        if (/ready to accept connections/i.test(line)) resolve();
      });
    }
    void closed.then(() => reject(new Error(['Redis stopped while starting:', ...last].join('\n  '))));
  });
  return {
    process: child,
    letGo,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await closed;
    },
  };
}

export interface ThrowawayRedis {
  url: string;
  /** The temporary folder. */
  dir: string;
  stop(): Promise<void>;
}

/** A durable Redis in a temporary folder. Both go at `stop`, or when this process dies. */
export async function startThrowawayRedis(settings: RedisConfig = {}): Promise<ThrowawayRedis> {
  const port = await freePort();
  const requirepass = newSecret();
  const dir = await mkdtemp(join(tmpdir(), 'stockade-'));
  const remove = () => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  const server = await startRedisServer({ ...settings, dir, port, requirepass }, { throwaway: true }).catch(
    async (error: unknown) => {
      await remove();
      throw error;
    },
  );
  return { url: loopbackUrl(port, requirepass), dir, stop: () => server.stop('SIGKILL').then(remove) };
}
