import assert from 'node:assert/strict';
import { runTasks } from '../load.js';
import { workloads } from '../workloads.js';

/**
 * Commands a second with many callers, for so many `tasks` or `seconds`, whichever ends first. An untimed fifth as
 * many tasks come first, or a third of the time.
 */
export async function throughput(stage, contender, { workload, tasks = 1e7, seconds: limit, inFlight }) {
  const { setUp, task, commands, accepted: stock, cold } = workloads[workload];
  // A sell-out is timed from its first order.
  const warmUp = stock ? 0 : Math.round(tasks / 5);
  await contender.setUp(setUp(warmUp + tasks));
  if (cold) await contender.restart?.();
  await stage.untilAlone();
  const empty = await stage.usage();
  const { done: first } = await runTasks(task, contender.senders, 0, warmUp, inFlight, limit && limit / 3);

  const before = await stage.usage();
  const { done, accepted, seconds } = await runTasks(task, contender.senders, first, first + tasks, inFlight, limit);
  const after = await stage.usage();
  assert.equal(accepted, stock ?? done);
  return {
    rate: (done * commands) / seconds,
    redisUs: (after.cpuUs - before.cpuUs) / (done * commands),
    bytes: (after.bytes - empty.bytes) / ((first + done) * commands),
  };
}
