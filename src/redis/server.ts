import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { createInterface } from 'node:readline';

export interface RedisServer {
  process: ChildProcess;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** What the promises need of a single server. */
export const DURABLE = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction', save: '' };

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Runs a durable Redis on loopback. Settings go in through standard input, so that `ps` shows no password. */
export async function startRedisServer(settings: Record<string, string | number>): Promise<RedisServer> {
  const child = spawn('redis-server', ['-'], { stdio: ['pipe', 'pipe', 'inherit'] });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  const config = Object.entries({ bind: '127.0.0.1', ...DURABLE, ...settings });
  child.stdin.end(config.map(([name, value]) => `${name} ${JSON.stringify(String(value))}\n`).join(''));

  await new Promise<void>((resolve, reject) => {
    let last = '';
    createInterface(child.stdout).on('line', (line) => {
      last = line;
      if (/ready to accept connections/i.test(line)) resolve();
    });
    void exited.then(() => reject(new Error(`Redis stopped while starting: ${last}`)));
  });
  return {
    process: child,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
  };
}
