import type { Engine } from '../../engine/engine.js';
import { StepFailure, type Step } from '../../store/step.js';
import { redisNowMs } from '../../redis/clock.js';
import { anyDue, deadlines, parseDeadline, peekEntry, runEntry, runStartedTasks } from '../../rules/due.js';
import { WHOLE_SHOP } from '../../rules/scopes.js';
import { pair, sortable } from '../../store/codecs.js';
import { lexRange } from '../../store/sorted-index.js';
import type { Chore } from '../core/chores.js';
import type { IdleWatch } from '../core/idle-watch.js';

export const DUE_TICK_MS = 250;
/** Commands wait behind no more than this many tasks. */
const TASKS_PER_ROUND = 256;

/** Its outcome says whether some of the task is left. The task may have been done since the index was read. */
export const taskStep = (entry: string): Step<boolean> => ({
  peek(draft) {
    anyDue(draft);
    peekEntry(draft, entry);
  },
  decide(draft) {
    const unfinished = runEntry(draft, entry);
    runStartedTasks(draft);
    return unfinished;
  },
});

/** Runs what is due, a round at a time. Each round starts after the last, so a damaged task blocks no other. */
export function dueTasks(engine: Engine, idle?: IdleWatch): Chore {
  let after: string | undefined;
  let failure: StepFailure | undefined;
  let unfinished = false;

  return async (redis) => {
    const [from, end] = lexRange(WHOLE_SHOP, after);
    const key = deadlines.key(engine.keys);
    const [nowMs, [first]] = await Promise.all([redisNowMs(redis), redis.zrangebylex(key, from, end, 'LIMIT', 0, 1)]);
    const earlyMs = first === undefined ? Infinity : parseDeadline(first).atMs - nowMs;
    idle?.wakeIn(earlyMs);
    const to = `(${pair(WHOLE_SHOP, sortable(nowMs + 1))}`;
    const due = earlyMs > 0 ? [] : await redis.zrangebylex(key, from, to, 'LIMIT', 0, TASKS_PER_ROUND);
    const outcomes = await engine.run(due.map(taskStep));
    failure ??= outcomes.find((outcome) => outcome instanceof StepFailure);
    unfinished = outcomes.includes(true) || (unfinished && after !== undefined);
    after = due[TASKS_PER_ROUND - 1];
    if (after !== undefined || unfinished) return true;

    const error = failure?.error;
    failure = undefined;
    if (error) throw error;
    return false;
  };
}
