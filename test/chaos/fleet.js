import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { STRATEGY_NAMES } from '../../dist/contract/names.js';
import { THRIFTY_GC } from './launcher.js';

const PROXIES = new URL('worker-proxies.js', import.meta.url).href;
const KEPT_OUTPUT = 200_000;
const LAST_WORDS = 2_000;

/** One `stockade serve` process, which is a violation if it ever exits by itself. */
class WorkerProcess {
  /** Whether a fault has it in hand. */
  busy = false;
  output = '';
  commitsCut = 0;
  /** Where it serves HTTP, while it runs. */
  url;

  constructor(main, env, violations) {
    Object.assign(this, { main, env, violations, strategy: env.STOCKADE_STRATEGY });
  }

  async start() {
    const child = fork(this.main, ['serve'], {
      env: this.env,
      silent: true,
      execArgv: [THRIFTY_GC, '--import', PROXIES],
    });
    this.process = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => (this.output = (this.output + chunk).slice(-KEPT_OUTPUT)));
    }
    child.on('message', (message) => message === 'cut' && this.commitsCut++);
    this.exited = once(child, 'close').then(([code, signal]) => {
      this.url = undefined;
      if (signal === 'SIGKILL' && child.killed) return;
      this.violations.add(
        'worker-crashed',
        `${this.strategy}, with ${code ?? signal}: ${this.output.slice(-LAST_WORDS)}`,
      );
    });
    const [ready] = (await Promise.race([once(child, 'message'), this.exited])) ?? [];
    this.url = ready?.url;
  }

  async request(path, { headers, ...options } = {}) {
    const authorization = `Bearer ${this.env.STOCKADE_API_KEY}`;
    const response = await fetch(this.url + path, { ...options, headers: { authorization, ...headers } });
    return { status: response.status, body: await response.json() };
  }

  /** Empty if it does not answer in time. */
  metrics() {
    const headers = { authorization: `Bearer ${this.env.STOCKADE_API_KEY}` };
    return fetch(`${this.url}/metrics`, { headers, signal: AbortSignal.timeout(2_000) })
      .then((response) => response.text())
      .catch(() => '');
  }

  async commits() {
    const metrics = await this.metrics();
    return [...metrics.matchAll(/^stockade_commit_size_count\S* (\d+)/gm)].reduce((sum, [, n]) => sum + Number(n), 0);
  }

  /** Calls a method of each of its proxies. A worker that is dead or starting misses the call. */
  tellProxies(method, argument) {
    this.process.send([method, argument], () => undefined);
  }

  async kill() {
    this.url = undefined;
    this.process.kill('SIGKILL');
    await this.exited;
  }
}

/** Runs a `stockade` command, and returns its report. Throws if it could not run. */
export async function runCommand({ dist, topology }, args) {
  const options = { env: { ...process.env, ...topology.env } };
  const running = promisify(execFile)(process.execPath, [join(dist, 'main.js'), ...args, '--json'], options);
  const { stdout } = await running.catch((error) => (error.code === 1 ? error : Promise.reject(error)));
  return JSON.parse(stdout);
}

/** A worker for each strategy. They all serve every shop, also over HTTP, and reach each node through proxies. */
export async function startFleet({ dist, topology, shops, plugins = [], cacheMb = '', more, violations }) {
  const env = {
    ...process.env,
    ...topology.env,
    ...more,
    PORT: '0',
    STOCKADE_SHOPS: shops.join(),
    STOCKADE_PLUGINS: plugins.join(),
    STOCKADE_API_KEY: crypto.randomUUID(),
    STOCKADE_CACHE_MB: String(cacheMb),
    STOCKADE_LOG_LEVEL: 'warn',
    CHAOS_NODE_PORTS: topology.nodes.map(({ port }) => port).join(),
  };
  const workers = STRATEGY_NAMES.map(
    (strategy) => new WorkerProcess(join(dist, 'main.js'), { ...env, STOCKADE_STRATEGY: strategy }, violations),
  );
  await Promise.all(workers.map((worker) => worker.start()));
  return workers;
}
