import assert from 'node:assert/strict';
import { times } from './commands.js';

export const IN_FLIGHT = 4_000;

/**
 * Runs tasks `from` to `to` with at most `inFlight` under way, and begins none after `limitSeconds`. It counts those
 * done and those accepted. `send` may be several.
 */
export async function runTasks(task, send, from, to, inFlight = IN_FLIGHT, limitSeconds) {
  const senders = [send].flat();
  let next = from;
  let accepted = 0;
  const timer = limitSeconds && setTimeout(() => (to = next), limitSeconds * 1000);
  const startedAt = performance.now();
  await Promise.all(
    times(inFlight, async (caller) => {
      const send = senders[caller % senders.length];
      while (next < to) if ((await task(send, next++)).status === 'accepted') accepted++;
    }),
  );
  clearTimeout(timer);
  return { done: next - from, accepted, seconds: (performance.now() - startedAt) / 1000 };
}

/** Runs tasks that must all be accepted, and gives how many it did a second. */
export async function runAccepted(task, send, from, to) {
  const { done, accepted, seconds } = await runTasks(task, send, from, to);
  assert.equal(accepted, done);
  return done / seconds;
}

export const sendAll = (send, count, commandOf) => runAccepted((_, i) => send(commandOf(i)), send, 0, count);

export const assertAccepted = (result) => assert.equal(result.status, 'accepted', JSON.stringify(result));

export function percentile(values, fraction) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.min(Math.floor(sorted.length * fraction), sorted.length - 1)];
}

export const median = (values) => percentile(values, 0.5);

export const summaryOf = (times) => ({ medianMs: median(times), p99Ms: percentile(times, 0.99) });

export async function timeMs(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** The median of what `measure` gives, when it is called so many times in turn. */
export async function medianOf(count, measure) {
  const values = [];
  while (values.length < count) values.push(await measure(values.length));
  return median(values);
}

export const medianMs = (count, work) => medianOf(count, (i) => timeMs(() => work(i)));

/** Measures one part after another on a shop that took long to fill, so one that fails is left out and named. */
export async function inParts(parts) {
  const figures = {};
  for (const [name, measure] of Object.entries(parts)) {
    try {
      figures[name] = await measure();
    } catch (error) {
      console.error(error);
      (figures.failed ??= []).push(name);
    }
  }
  return figures;
}

/** Gives a function for how long Redis's slowest call has taken since, or 1 ms if none took longer. */
export async function watchSlowCalls(redis) {
  await redis.config('SET', 'slowlog-log-slower-than', 1_000, 'slowlog-max-len', 10_000);
  await redis.slowlog('RESET');
  return async () => Math.max(1_000, ...(await redis.slowlog('GET', -1)).map(([, , micros]) => micros)) / 1000;
}
