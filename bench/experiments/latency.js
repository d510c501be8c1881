import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { median, medianMs, percentile, runTasks, timeMs } from '../load.js';
import { workloads } from '../workloads.js';

const { setUp, task } = workloads.hot;
const WARM_UP = 30_000;

async function roundTripMs(url) {
  const redis = new Redis(url);
  const ms = await medianMs(21, () => redis.ping());
  redis.disconnect();
  return ms;
}

/** One call at a time on an idle shop. */
export async function oneAtATime(stage, contender, { workload = 'hot', calls = 1_500 }) {
  const { setUp, task } = workloads[workload];
  await contender.setUp(setUp(2 * calls));
  const { accepted } = await runTasks(task, contender.send, 0, calls, 1);
  assert.equal(accepted, calls);
  const latencies = [];
  for (let i = calls; i < 2 * calls; i++) latencies.push(await timeMs(() => task(contender.send, i)));
  return { medianMs: median(latencies), p99Ms: percentile(latencies, 0.99), pingMs: await roundTripMs(stage.url) };
}

/** Orders that arrive at a fixed rate whatever the shop does, each timed from when it was due. */
async function arrive(senders, first, rate, seconds) {
  const latencies = new Float64Array(Math.round(rate * seconds));
  const startedAt = performance.now();
  const dueAt = (i) => startedAt + (i * 1000) / rate;
  let errors = 0;
  let answered = 0;
  function note(i, result) {
    latencies[i] = performance.now() - dueAt(i);
    answered++;
    if (result?.status !== 'accepted') errors++;
  }
  for (let next = 0; answered < latencies.length; await sleep(1)) {
    for (const now = performance.now(); next < latencies.length && dueAt(next) <= now; next++) {
      const i = next;
      task(senders[i % senders.length], first + i).then(
        (result) => note(i, result),
        () => note(i),
      );
    }
  }
  return { medianMs: median(latencies), p99Ms: percentile(latencies, 0.99), errors };
}

/** Warms up with full jobs and with lone commands, as a service that has run for a while has seen both. */
async function warmUp(contender) {
  await contender.setUp(setUp());
  await runTasks(task, contender.senders, 0, WARM_UP - 2_000, 2_000);
  await arrive(contender.senders, WARM_UP - 2_000, 1_000, 2);
}

/** One steady load after another on the same shop. */
export async function steady(_stage, contender, { rates, seconds = 4 }) {
  await warmUp(contender);
  const loads = [];
  let first = WARM_UP;
  for (const rate of rates) {
    const stalledBefore = contender.stalled();
    const figures = await arrive(contender.senders, first, rate, seconds);
    loads.push({ rate, ...figures, stalled: contender.stalled() - stalledBefore });
    first += Math.round(rate * seconds);
  }
  return { loads };
}
