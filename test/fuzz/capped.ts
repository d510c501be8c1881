import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const HEAP_MB = 96;
/** Far more than any script needs, so that only a hang meets it. */
const DEADLINE_MS = 150_000;

/** Runs a script where swelling or hanging kills it, and resolves with what it printed. */
export async function runCapped(scriptUrl, ...args) {
  const flags = [`--max-old-space-size=${HEAP_MB}`, fileURLToPath(scriptUrl), ...args];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: DEADLINE_MS });
  return stdout;
}
