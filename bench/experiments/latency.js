import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, percentile, runTasks, timeMs } from '../load.js';
import { workloads } from '../workloads.js';

const { setUp, task } = workloads.hot;

/** One call at a time on an idle shop. */
export async function idle(_stage, contender, { calls = 2_000 }) {
  await contender.setUp(setUp());
  const { accepted } = await runTasks(task, contender.send, 0, calls, 1);
  assert.equal(accepted, calls);
  const latencies = [];
  for (let i = calls; i < 2 * calls; i++) latencies.push(await timeMs(() => task(contender.send, i)));
  return { medianMs: median(latencies), p99Ms: percentile(latencies, 0.99) };
}

/** Orders that arrive at a fixed rate whatever the shop does, each timed from when it was due. */
export async function steady(_stage, contender, { rate, seconds = 6 }) {
  const warmUp = 30_000;
  await contender.setUp(setUp());
  await runTasks(task, contender.send, 0, warmUp, 500);

  const latencies = new Float64Array(Math.round(rate * seconds));
  const startedAt = performance.now();
  const dueAt = (i) => startedAt + (i * 1000) / rate;
  let accepted = 0;
  let answered = 0;
  for (let next = 0; answered < latencies.length; await sleep(1)) {
    for (const now = performance.now(); next < latencies.length && dueAt(next) <= now; next++) {
      const i = next;
      void task(contender.send, warmUp + i).then(({ status }) => {
        latencies[i] = performance.now() - dueAt(i);
        answered++;
        if (status === 'accepted') accepted++;
      });
    }
  }
  assert.equal(accepted, latencies.length);
  return { rate, medianMs: median(latencies), p99Ms: percentile(latencies, 0.99) };
}
