import { fork } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ROUND_PROCESS = new URL('round-process.js', import.meta.url);
/** With every core busy, helper threads only add to the cost of collecting garbage. */
export const THRIFTY_GC = '--single-threaded-gc';
/** A round remembers every command, and most of its garbage lives as long as a call. */
const ROUND_HEAP = ['--min-semi-space-size=64', '--max-semi-space-size=64', '--initial-old-space-size=512'];
/** A round gives up by itself after this long. One that has not done so in as long again is killed. */
export const ROUND_LIMIT_MS = 20 * 60_000;
/** A round's note that its load and its faults are over. */
export const AT_REST = 'coming to rest';

const remove = (dir) => rmSync(dir, { recursive: true, force: true, maxRetries: 5 });

/** Runs each round in a process group and a folder of its own, none of which outlives this process. */
export class Launcher {
  dir = mkdtempSync(join(tmpdir(), 'stockade-chaos-'));
  #groups = new Set();

  constructor() {
    process.once('exit', () => {
      for (const group of this.#groups) this.#end(group);
      remove(this.dir);
    });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(2));
  }

  /** Resolves with the round's report, which has an `error` if the round could not be finished. */
  async run(plan, onNote) {
    const scratch = mkdtempSync(join(this.dir, 'round-'));
    // The caller's own settings must not point a worker or a client at any other Redis.
    const inherited = Object.entries(process.env).filter(([name]) => !/^(REDIS_|STOCKADE_|HOST$)/.test(name));
    const child = fork(ROUND_PROCESS, [JSON.stringify({ ...plan, dir: this.dir })], {
      detached: true,
      execArgv: [THRIFTY_GC, ...ROUND_HEAP],
      cwd: scratch,
      env: { ...Object.fromEntries(inherited), TMPDIR: scratch },
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.#groups.add(child.pid);
    const { report, why } = await new Promise((resolve) => {
      child.on('message', ({ note, report }) => (report ? resolve({ report }) : onNote(note)));
      child.once('error', (error) => resolve({ why: `failed: ${error.message}` }));
      child.once('exit', (code, signal) => resolve({ why: `ended with ${code ?? signal}` }));
      setTimeout(resolve, 2 * ROUND_LIMIT_MS, { why: 'took too long' }).unref();
    });
    this.#end(child.pid);
    // A process that died could keep nothing itself, but its nodes' logs and data are still there.
    if (!report) cpSync(scratch, plan.evidence, { recursive: true });
    remove(scratch);
    return report ?? { error: `Its process ${why}`, evidence: plan.evidence };
  }

  #end(group) {
    this.#groups.delete(group);
    try {
      process.kill(-group, 'SIGKILL');
    } catch {
      // Nothing was left of it.
    }
  }
}
