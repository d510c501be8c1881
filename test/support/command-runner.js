// Runs the built `stockade` once for each message, as if in a new process but with its modules already loaded. A command
// has ended when Node would have exited, so one that leaves a connection open still hangs its test.
import { Readable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { MAIN } from './command.js';

const HUNG_MS = 150_000;
/** How long a command that has called `process.exit` has to fall quiet, if this process is to run another. */
const QUIET_MS = 100;
const EXITED = Symbol('exited');

const kill = () => process.kill(process.pid, 'SIGKILL');

function become({ args, cwd, env, input }) {
  process.argv = [process.execPath, MAIN, ...args];
  process.exitCode = 0;
  process.chdir(cwd);
  for (const name in process.env) delete process.env[name];
  for (const name in env) if (env[name] !== undefined) process.env[name] = env[name];
  Object.defineProperty(process, 'stdin', { value: Readable.from(Buffer.from(input)), configurable: true });
}

/** Gives a function that returns what has been written since. */
function capture(stream) {
  const chunks = [];
  stream.removeAllListeners('error').write = (chunk, ...rest) => {
    chunks.push(Buffer.from(chunk));
    if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1));
    return true;
  };
  return () => Buffer.concat(chunks).toString();
}

process.on('disconnect', kill).on('message', async (request) => {
  become(request);
  const [stdout, stderr] = [capture(process.stdout), capture(process.stderr)];
  const outcome = (code = process.exitCode) => ({ code, stdout: stdout(), stderr: stderr() });
  let [atExit, timer] = [undefined, setTimeout(kill, HUNG_MS).unref()];
  // Node's code for a top-level await that never settles.
  let unsettled = 13;

  function report(isSpent) {
    clearTimeout(timer);
    process.removeAllListeners('beforeExit').channel.ref();
    process.send({ ...(atExit ?? outcome(unsettled)), isSpent });
  }
  process.exit = (code) => {
    atExit ??= outcome(code);
    clearTimeout(timer);
    timer = setTimeout(report, QUIET_MS, true).unref();
    throw EXITED;
  };
  process.once('beforeExit', () => report(false)).channel.unref();

  try {
    await import(`${pathToFileURL(MAIN)}?run=${crypto.randomUUID()}`);
    unsettled = undefined;
  } catch (error) {
    if (error !== EXITED) throw error;
  }
});
