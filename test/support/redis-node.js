import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { readInfo } from '../../dist/redis/info.js';
import { serverProgram } from '../../dist/local/installed.js';
import { DURABLE, freePort } from '../../dist/local/redis-server.js';
import { tether } from '../../dist/local/tether.js';
import { eventually } from './waiting.js';

export { eventually };

export const HOST = '127.0.0.1';
const PROGRAM = serverProgram();

/** A redis-server process on loopback. It has a config file, so it keeps its role when it restarts. */
export class RedisNode {
  host = HOST;
  frozen = false;

  /** `config` makes the config file's lines from the node. `login` is how to connect to it, in ioredis options. */
  static async create(config, { sentinel = false, login = {} } = {}) {
    const dir = await mkdtemp(join(tmpdir(), 'stockade-node-'));
    const node = Object.assign(new RedisNode(), { dir, port: await freePort(), sentinel, login });
    const lines = [`bind ${HOST}`, `port ${node.port}`, `dir ${dir}`, 'logfile redis.log', ...config(node)];
    await writeFile(join(dir, 'redis.conf'), lines.join('\n'));
    return node;
  }

  /** Starts a durable server. A setting's value is written as it would be in redis.conf. */
  static async server(settings = {}, options) {
    const defaults = { ...DURABLE, 'repl-diskless-sync-delay': 0, 'shutdown-timeout': 0 };
    const config = (node) =>
      Object.entries({ ...defaults, ...(typeof settings === 'function' ? settings(node) : settings) }).flatMap(
        ([name, values]) => [values].flat().map((value) => `${name} ${value === '' ? '""' : value}`),
      );
    return (await RedisNode.create(config, options)).start();
  }

  get address() {
    return `${HOST}:${this.port}`;
  }

  get alive() {
    return this.process?.exitCode === null && this.process.signalCode === null;
  }

  /** Whether it can answer. */
  get up() {
    return this.alive && !this.frozen;
  }

  /** Does nothing to a node that is running. */
  async start() {
    if (this.alive) return this;
    const args = [join(this.dir, 'redis.conf'), ...(this.sentinel ? ['--sentinel'] : [])];
    const child = (this.process = spawn(PROGRAM, args, { stdio: 'ignore' }));
    tether(child, 'KILL');
    this.exited = once(child, 'exit');
    await eventually(
      `Redis at ${this.address} to start`,
      async () => !this.alive || (await this.info()).loading !== '1',
    );
    if (!this.alive) throw new Error(`Redis stopped while starting: see ${this.dir}/redis.log`);
    await this.onStart?.();
    return this;
  }

  async kill(signal = 'SIGKILL') {
    this.process.kill(signal);
    this.thaw();
    await this.exited;
  }

  async restart() {
    await this.kill();
    await this.start();
  }

  freeze() {
    this.frozen = this.process.kill('SIGSTOP');
  }

  thaw() {
    this.process.kill('SIGCONT');
    this.frozen = false;
  }

  /** Keeps a replica from its primary, while everyone else still reaches it. */
  async cutLink() {
    await this.call('CONFIG', 'SET', 'masteruser', 'nobody', 'masterauth', 'wrong');
    await this.call('CLIENT', 'KILL', 'TYPE', 'master');
  }

  mendLink() {
    return this.call('CONFIG', 'SET', 'masteruser', '', 'masterauth', this.login.password ?? '');
  }

  /** Lends `use` a connection that lasts no longer than it does. */
  async using(use) {
    const options = { host: HOST, port: this.port, protocol: 2, retryStrategy: null, commandTimeout: 10_000 };
    const redis = new Redis({ ...options, enableReadyCheck: false, ...this.login }).on('error', () => undefined);
    try {
      return await use(redis);
    } finally {
      if (redis.status !== 'end') redis.disconnect();
    }
  }

  call(...command) {
    return this.using((redis) => redis.call(...command));
  }

  info() {
    return this.using((redis) => readInfo(redis));
  }

  async remove() {
    await this.kill();
    await rm(this.dir, { recursive: true, force: true });
  }
}
