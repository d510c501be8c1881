import { fork } from 'node:child_process';
import { once } from 'node:events';
import { MAIN } from './command.js';

/** Runs the built `stockade serve` as a process of its own, and resolves once it listens. */
export async function spawnService(settings) {
  const env = { ...process.env, PORT: '0', STOCKADE_API_KEY: 'a-key-for-tests-0123456789', ...settings };
  const child = fork(MAIN, ['serve'], { env, silent: true, execArgv: [] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const exited = once(child, 'close').then(([code]) => code);
  const [{ url }] = await Promise.race([
    once(child, 'message'),
    exited.then((code) => Promise.reject(new Error(`The service exited with ${code}: ${output}`))),
  ]);
  return {
    url,
    apiKey: env.STOCKADE_API_KEY,
    process: child,
    output: () => output,
    /** Resolves with the exit code. */
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}
