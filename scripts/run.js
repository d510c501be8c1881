import { spawnSync } from 'node:child_process';

/** Set-up talks on standard error, so that the command after it has standard output to itself. */
export const say = (text) => console.error(`[setup] ${text}`);

/** Runs a command where the user can see it, and throws if it fails. */
export function run(command, ...args) {
  const { status, error } = spawnSync(command, args, { stdio: ['inherit', 2, 2] });
  if (status !== 0) throw new Error(`"${[command, ...args].join(' ')}" failed${error ? `: ${error.message}` : ''}`);
}

export const succeeds = (command, ...args) => spawnSync(command, args, { stdio: 'ignore' }).status === 0;
