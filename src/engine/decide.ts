import type { Redis } from 'ioredis';
import type { Draft } from '../store/draft.js';
import { AGAIN, Postponed, type Step, StepFailure } from '../store/step.js';

/** For how many commits a kind of step that has missed is expected to miss again. */
const LATELY = 4;

/** Each miss costs a round trip, so a step that follows a long chain of rows would hold everyone up. */
const MOST_MISSES = 200;

export interface Decided {
  draft: Draft;
  /** How many steps were loaded for. A full commit has fewer outcomes. */
  size: number;
  outcomes: unknown[];
  /** Whether the group was too much work for one commit. */
  cutShort: boolean;
}

/** Why a group was not decided: the draft is out of date, or another worker holds the lock. */
export type Undecided = 'stale' | 'lost';

/** Runs at the start of each commit. What it throws holds up all commits. */
export type Admit = (draft: Draft) => void;

/** The steps for one commit. A step can be postponed only if the group has `endOfRun`. */
export interface Group extends Array<Step<unknown>> {
  /** If the step at `place` is postponed, so are all that follow it up to the returned place. */
  endOfRun?: (place: number) => number;
}

/** Loads and decides as much of a group as fits in one commit, unless `canCommit` shows that it would be in vain. */
export async function decideGroup(
  redis: Redis,
  draft: Draft,
  group: Group,
  admit: Admit | undefined,
  canCommit?: Promise<boolean>,
): Promise<Decided | Undecided> {
  draft.begin();
  draft.archive.mayPostpone = group.endOfRun !== undefined;
  const steps = prefetchAll(draft, group);
  const [worthwhile = true, isCurrent] = await Promise.all([canCommit, draft.open(redis)]);
  if (!worthwhile) return 'lost';
  if (!isCurrent) return 'stale';
  if (admit) await draft.runLoaded(redis, () => admit(draft));

  const deciding = new Deciding(draft, steps, group.endOfRun);
  const goOn = () => (draft.hooks ? draft.hooks.inTime(() => deciding.goOn()) : deciding.goOn());
  for (let isDone; !(isDone = goOn()); await draft.load(redis)) if (isDone === undefined) return 'stale';
  const { outcomes } = deciding;
  return { draft, size: steps.length, outcomes, cutShort: outcomes.length < group.length };
}

/** Lets the steps ask for their rows, and returns those that one commit should load for. */
function prefetchAll(draft: Draft, steps: Step<unknown>[]): Step<unknown>[] {
  for (let i = 0; i < steps.length; i++) {
    try {
      steps[i]!.prefetch?.(draft);
    } catch {
      // Damaged data. The step meets it again when it decides, which is where it counts.
    }
    if (draft.hasAskedEnough) return steps.slice(0, i + 1);
  }
  return steps;
}

/**
 * Decides steps in order until the commit is full. A `StepFailure` may come from a torn read, so it is believed only
 * if the commit then shows that the reads held.
 */
class Deciding {
  readonly outcomes: unknown[] = [];
  /** The first step must get somewhere, however much work its loads take. */
  private hasProgress = false;
  /** How often the present step has missed. With each miss, more rows are read ahead for it. */
  private misses = 0;
  /** The steps that have run ahead without a miss. */
  private readonly ranThrough = new Set<Step<unknown>>();

  constructor(
    private readonly draft: Draft,
    private readonly steps: Step<unknown>[],
    private readonly endOfRun: Group['endOfRun'],
  ) {}

  /** Says whether it is done. If not, a step has read something that must be loaded. */
  goOn(): boolean {
    const { draft, steps, outcomes } = this;
    while (outcomes.length < steps.length && !(draft.isFull && this.hasProgress)) {
      draft.keepChanges();
      const savepoint = draft.savepoint();
      let outcome = this.attempt(steps[outcomes.length]!, savepoint, 4 ** this.misses);
      if (draft.missed && draft.awaited && this.endOfRun) {
        outcome = new Postponed(draft.awaited);
        while (outcomes.length < this.endOfRun(outcomes.length) - 1) outcomes.push(outcome);
      } else if (draft.missed && ++this.misses > MOST_MISSES) {
        outcome = new StepFailure(new Error(`It needs more than ${MOST_MISSES} round trips to load its rows`));
      } else if (draft.missed) {
        this.runAhead(savepoint);
        return false;
      }
      this.hasProgress = true;
      this.misses = 0;
      if (outcome !== AGAIN) outcomes.push(outcome);
    }
    return true;
  }

  /** Runs a step, and undoes it if it misses or fails. */
  private attempt(step: Step<unknown>, savepoint: number, ahead: number): unknown {
    const { draft } = this;
    let outcome: unknown;
    draft.beginStep();
    try {
      outcome = step.decide(draft);
    } catch (error) {
      outcome = new StepFailure(error as Error);
      if (!draft.missed) draft.undoTo(savepoint);
    }
    if (draft.missed) {
      draft.undoMissed(savepoint, ahead);
      draft.missedAt.set(step.kind, draft.commitCount);
    }
    return outcome;
  }

  /** Runs the later steps that are likely to miss too, only to have them ask for their rows on the same trip. */
  private runAhead(savepoint: number): void {
    const { draft, steps, ranThrough } = this;
    for (let i = this.outcomes.length + 1; i < steps.length && !draft.hasAskedEnough; i++) {
      const step = steps[i]!;
      const hasMissedLately = draft.commitCount - (draft.missedAt.get(step.kind) ?? -Infinity) < LATELY;
      if (!hasMissedLately || ranThrough.has(step)) continue;
      this.attempt(step, draft.savepoint(), 1);
      if (!draft.missed) ranThrough.add(step);
    }
    draft.undoMissed(savepoint, 1);
  }
}
