import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { STRATEGY_NAMES } from '../../dist/contract/names.js';

const REROUTE = new URL('reroute.js', import.meta.url).href;
const KEPT_OUTPUT = 2_000;

/** One `stockade serve` process, which is a violation if it ever exits by itself. */
class WorkerProcess {
  /** Whether a fault has it in hand. */
  busy = false;
  output = '';

  constructor(main, env, violations) {
    Object.assign(this, { main, env, violations });
  }

  async start() {
    const child = fork(this.main, ['serve'], { env: this.env, silent: true, execArgv: ['--import', REROUTE] });
    this.process = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => (this.output = (this.output + chunk).slice(-KEPT_OUTPUT)));
    }
    this.exited = once(child, 'close').then(([code, signal]) => {
      if (signal === 'SIGKILL' && child.killed) return;
      this.violations.add('worker-crashed', `${this.env.STOCKADE_STRATEGY}, with ${code ?? signal}: ${this.output}`);
    });
    await Promise.race([once(child, 'message'), this.exited]);
  }

  async kill() {
    this.process.kill('SIGKILL');
    await this.exited;
  }
}

/** A worker for each strategy. They all serve every shop, and reach each node through its proxy. */
export async function startFleet({ dist, topology, shops, proxies, violations }) {
  const env = {
    ...process.env,
    ...topology.env,
    PORT: '0',
    STOCKADE_ROLE: 'worker',
    STOCKADE_SHOPS: shops.join(),
    STOCKADE_API_KEY: crypto.randomUUID(),
    STOCKADE_LOG_LEVEL: 'warn',
    CHAOS_PROXY_PORTS: JSON.stringify(Object.fromEntries([...proxies].map(([node, { port }]) => [node.port, port]))),
  };
  const workers = STRATEGY_NAMES.map(
    (strategy) => new WorkerProcess(join(dist, 'main.js'), { ...env, STOCKADE_STRATEGY: strategy }, violations),
  );
  await Promise.all(workers.map((worker) => worker.start()));
  return workers;
}
