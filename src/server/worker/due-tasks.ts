import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../engine/engine.js';
import { shopNowMs } from '../../redis/clock.js';
import { runEntry, runStartedTasks } from '../../rules/due.js';
import { deadlines, dueBound, FAR_OFF, NEAR_MS, parseDeadline, WHOLE_SHOP } from '../../store/deadlines.js';
import { NO_COMMAND } from '../../store/draft.js';
import { lexRange } from '../../store/ids.js';
import { Postponed, type Step, StepFailure } from '../../store/step.js';
import type { Chore } from '../core/chores.js';

export const DUE_TICK_MS = 250;

/** Commands wait behind no more than this many tasks of each scope. */
const TASKS_PER_ROUND = 256;

/** Its outcome says whether some of the task is left. The task may have been done since the index was read. */
export const taskStep = (entry: string): Step<boolean> => ({
  kind: 'task',
  prefetch: (draft) => draft.prefetch(...deadlines.rowOf(entry)),
  decide(draft) {
    draft.act(NO_COMMAND);
    const unfinished = runEntry(draft, entry);
    runStartedTasks(draft);
    return unfinished;
  },
});

/** Runs what is due, a round at a time. Each round starts after the last, so a damaged task blocks no other. */
export function dueTasks(engine: Engine): Chore {
  const key = deadlines.key(engine.keys);
  // A deadline that is far off is taken up before it is due.
  const scopes = [WHOLE_SHOP, FAR_OFF].map((name) => ({ name, aheadMs: name === FAR_OFF ? NEAR_MS : 0, after: '' }));
  let failure: StepFailure | undefined;
  let unfinished = false;

  return async (redis, alarm) => {
    const startOf = ({ name, after }: (typeof scopes)[number]) => lexRange(name, after || undefined);
    const [nowMs, ...firsts] = await Promise.all([
      shopNowMs(redis, engine.keys),
      ...scopes.map((scope) => redis.zrangebylex(key, ...startOf(scope), 'LIMIT', 0, 1)),
    ]);
    const early = firsts.map(([first], i) =>
      first ? parseDeadline(first).atMs - scopes[i]!.aheadMs - nowMs : Infinity,
    );
    alarm?.set(Math.min(...early));

    const due: string[] = [];
    unfinished &&= scopes.some(({ after }) => after);
    for (const [i, scope] of scopes.entries()) {
      const range = [startOf(scope)[0], `(${dueBound(scope.name, nowMs + scope.aheadMs)}`] as const;
      const found = early[i]! > 0 ? [] : await redis.zrangebylex(key, ...range, 'LIMIT', 0, TASKS_PER_ROUND);
      scope.after = found[TASKS_PER_ROUND - 1] ?? '';
      due.push(...found);
    }
    const outcomes = await engine.run(due.map(taskStep), { independent: true });
    const postponed = outcomes.find((outcome) => outcome instanceof Postponed);
    failure ??= outcomes.filter((it) => it instanceof StepFailure).find((it) => !(it instanceof Postponed));
    unfinished ||= outcomes.includes(true);
    if (unfinished || scopes.some(({ after }) => after)) return true;
    // It goes on as soon as the archive answers. Whatever else falls due meanwhile waits no longer than usual.
    if (postponed && (await Promise.race([postponed.arrival, sleep(DUE_TICK_MS, true)]))) return true;

    const error = (failure ?? postponed)?.error;
    failure = undefined;
    if (error) throw error;
    return false;
  };
}
