import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { medianMs, runTasks, summaryOf, timeMs } from '../load.js';
import { workloads } from '../workloads.js';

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
  return { ...summaryOf(latencies), pingMs: await roundTripMs(stage.url) };
}

/**
 * Tasks that arrive at a fixed rate whatever the shop does. A task and its first command are timed from when it was
 * due, and a later command from the answer to the one before.
 */
export async function arrive(senders, first, rate, seconds, task) {
  const count = Math.round(rate * seconds);
  const startedAt = performance.now();
  const dueAt = (i) => startedAt + (i * 1000) / rate;
  const [commands, tasks] = [[], []];
  let errors = 0;
  async function run(i) {
    let since = dueAt(i);
    async function send(command) {
      const result = await senders[i % senders.length](command).catch(() => undefined);
      if (result?.status !== 'accepted') errors++;
      const now = performance.now();
      commands.push(now - since);
      since = now;
    }
    await task(send, first + i);
    tasks.push(since - dueAt(i));
  }
  for (let next = 0; tasks.length < count; await sleep(1)) {
    for (const now = performance.now(); next < count && dueAt(next) <= now;) void run(next++);
  }
  return { command: summaryOf(commands), task: summaryOf(tasks), errors };
}

/** One steady load after another on the same shop. Each of the `rates` is in commands a second. */
export async function steady(_stage, contender, { workload = 'hot', rates, seconds = 4 }) {
  const { setUp, task, commands, cold } = workloads[workload];
  await contender.setUp(setUp());
  if (cold) await contender.restart();
  // It warms up with full jobs and with lone commands, as a service that has run for a while has seen both.
  await runTasks(task, contender.senders, 0, WARM_UP - 2_000, 2_000);
  await arrive(contender.senders, WARM_UP - 2_000, 1_000, 2, task);

  const loads = [];
  let first = WARM_UP;
  for (const rate of rates) {
    const stalledBefore = contender.stalled();
    const { command, errors } = await arrive(contender.senders, first, rate / commands, seconds, task);
    loads.push({ rate, ...command, errors, stalled: contender.stalled() - stalledBefore });
    first += Math.round(rate * seconds);
  }
  return { loads };
}
