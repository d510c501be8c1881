import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/main.js', import.meta.url));

/** These hold a port or a folder until their process ends. */
const NEED_A_PROCESS = ['serve', 'demo', 'restore'];

/** Starts `stockade` in a process of its own. `ended` resolves with its exit code and output. */
export function startCommand(args, { cwd, env, input = '' } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => undefined).end(input);
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

/** A process that runs one command after another: see command-runner.js. */
class Runner {
  pending = 0;
  #last = Promise.resolve();
  #child;

  run(request) {
    this.pending++;
    const running = this.#last.then(() => this.#ask(request)).finally(() => this.pending--);
    this.#last = running.catch(() => undefined);
    return running;
  }

  async #ask(request) {
    if (!this.#child?.connected) {
      const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
      this.#child = fork(new URL('command-runner.js', import.meta.url), {
        stdio,
        execArgv: [],
        serialization: 'advanced',
      });
      this.#child.unref();
      this.#child.channel.unref();
    }
    const child = this.#child;
    const { isSpent, ...outcome } = await new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`"stockade ${request.args.join(' ')}" crashed or hung`));
      child.once('disconnect', fail).once('message', (answer) => {
        child.off('disconnect', fail);
        resolve(answer);
      });
      child.send(request);
    });
    if (isSpent) child.disconnect();
    return outcome;
  }
}

const runners = [new Runner(), new Runner()];

/**
 * Runs `stockade`, and resolves with `{ code, stdout, stderr }`. Loading is nine tenths of a short command's time, so
 * most run in a process that has run others. Commands that must race each other each need their `ownProcess`.
 */
export function runCommand(args, { cwd = process.cwd(), env = {}, input = '', ownProcess = false } = {}) {
  const setsUpNode = Object.keys(env).some((name) => name.startsWith('NODE_'));
  if (ownProcess || setsUpNode || NEED_A_PROCESS.includes(args[0]))
    return startCommand(args, { cwd, env, input }).ended;
  const [runner] = runners.toSorted((a, b) => a.pending - b.pending);
  return runner.run({ args, cwd, env: { ...process.env, ...env }, input });
}
