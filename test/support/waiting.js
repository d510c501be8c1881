import { setTimeout as sleep } from 'node:timers/promises';

/** Looks less often as the wait grows, since a look takes CPU time from what is awaited. */
async function poll(check, timeoutMs, shortestPauseMs) {
  for (const start = performance.now(); ;) {
    const value = await check();
    const waitedMs = performance.now() - start;
    if (value || waitedMs > timeoutMs) return value;
    await sleep(shortestPauseMs + Math.min(waitedMs / 25, 50));
  }
}

/** Waits until `check` returns something truthy, and returns that. */
export async function until(check, timeoutMs = 60_000) {
  const value = await poll(check, timeoutMs, 10);
  if (!value) throw new Error(`Timed out waiting for ${check}`);
  return value;
}

/** The same for servers that come and go: a throw counts as not yet. */
export async function eventually(what, check, timeoutMs = 60_000) {
  let cause;
  const value = await poll(
    () =>
      Promise.resolve()
        .then(check)
        .catch((error) => void (cause = error)),
    timeoutMs,
    25,
  );
  if (!value) throw new Error(`Timed out waiting for ${what}`, { cause });
  return value;
}
