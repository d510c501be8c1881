import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { afterwards } from '../support/clean-up.js';
import { MAIN } from '../support/command.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'stockade-e2e-')));
  afterwards(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Runs a program to its end, and resolves with `{ code, stdout, stderr }` however it ends. */
export function run(program, args, { cwd = ROOT, env = {} } = {}) {
  return promisify(execFile)(program, args, { cwd, env: { ...process.env, ...env } }).then(
    (output) => ({ code: 0, ...output }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}

export const node = (args, options) => run(process.execPath, args, options);

/** The compiler that builds Stockade, and the one before it, which users may still have. */
const COMPILERS = { 7: ['typescript', '--checkers', '1'], 6: ['typescript-6'] };

export async function expectToCompile(project, version = 7) {
  const [name, ...flags] = COMPILERS[version];
  const compiled = await node([join(ROOT, 'node_modules', name, 'bin/tsc'), '--project', project, ...flags]);
  expect(compiled).toEqual({ code: 0, stdout: '', stderr: '' });
}

/** Starts a Node program in a process group of its own, as a terminal would. */
export function launch(script, args, { cwd = ROOT, env = {} } = {}) {
  const child = fork(script, args, {
    cwd,
    env: { ...process.env, ...env },
    silent: true,
    detached: true,
    execArgv: [],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const exited = once(child, 'close').then(([code]) => code);
  const stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  afterwards(() => stop());
  return { child, exited, stop, output: () => output };
}

/** Runs `stockade serve` in a folder with no settings but these, and resolves once it listens. */
export async function serveIn(cwd, env = {}, args = []) {
  const service = launch(MAIN, ['serve', ...args], { cwd, env: { PORT: '0', ...env } });
  const [{ url }] = await Promise.race([
    once(service.child, 'message'),
    service.exited.then((code) => Promise.reject(new Error(`Exited with ${code}: ${service.output()}`))),
  ]);
  return { ...service, url };
}

export async function isListening(url) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  const connected = await once(socket, 'connect').catch(() => false);
  socket.destroy();
  return Boolean(connected);
}

export async function askRedis(url, ...command) {
  const redis = new Redis(url, { retryStrategy: null, protocol: 2, enableReadyCheck: false }).on('error', () => {});
  return redis.call(...command).finally(() => redis.disconnect());
}
