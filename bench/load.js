import { times } from './commands.js';

/** Runs tasks `from` to `to` with at most `inFlight` under way, and counts those accepted. `send` may be several. */
export async function runTasks(task, send, from, to, inFlight) {
  const senders = [send].flat();
  let next = from;
  let accepted = 0;
  const startedAt = performance.now();
  await Promise.all(
    times(inFlight, async (caller) => {
      const send = senders[caller % senders.length];
      while (next < to) if ((await task(send, next++)).status === 'accepted') accepted++;
    }),
  );
  return { accepted, seconds: (performance.now() - startedAt) / 1000 };
}

export function percentile(values, fraction) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.min(Math.floor(sorted.length * fraction), sorted.length - 1)];
}

export const median = (values) => percentile(values, 0.5);

export async function timeMs(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Gives a function for how long Redis's slowest call has taken since, or 1 ms if none took longer. */
export async function watchSlowCalls(redis) {
  await redis.config('SET', 'slowlog-log-slower-than', 1_000, 'slowlog-max-len', 10_000);
  await redis.slowlog('RESET');
  return async () => Math.max(1_000, ...(await redis.slowlog('GET', -1)).map(([, , micros]) => micros)) / 1000;
}
