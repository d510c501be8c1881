import type { Engine } from '../../engine/engine.js';
import { StepFailure, type Step } from '../../engine/step.js';
import { redisNowMs } from '../../redis/clock.js';
import { anyDue, deadlines, peekEntry, runEntry, runStartedTasks } from '../../rules/due.js';
import { WHOLE_SHOP } from '../../rules/scopes.js';
import { pair, sortable } from '../../store/codecs.js';
import { lexRange } from '../../store/sorted-index.js';
import type { Chore } from '../core/chores.js';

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
export function dueTasks(engine: Engine): Chore {
  let after: string | undefined;
  let failure: StepFailure | undefined;
  let unfinished = false;

  return async (redis) => {
    const [from] = lexRange(WHOLE_SHOP, after);
    const to = `(${pair(WHOLE_SHOP, sortable((await redisNowMs(redis)) + 1))}`;
    const due = await redis.zrangebylex(deadlines.key(engine.keys), from, to, 'LIMIT', 0, TASKS_PER_ROUND);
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
