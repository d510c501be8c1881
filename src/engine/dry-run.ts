import type { Redis } from 'ioredis';
import type { Command } from '../contract/commands.js';
import type { DryRun } from '../contract/dry-run.js';
import type { Keys } from '../contract/names.js';
import type { Result } from '../contract/results.js';
import { CommandStep } from '../rules/command-step.js';
import { DryRunNotes } from '../rules/dry-run.js';
import { runTask } from '../rules/due.js';
import { EffectsTally } from '../rules/effects.js';
import { readArchiveState } from '../store/archive/state.js';
import { Draft } from '../store/draft.js';
import { CacheBudget } from '../store/generations.js';
import { type Step, StepFailure } from '../store/step.js';
import { tasks } from '../tables/scopes.js';
import { decideGroup } from './decide.js';
import type { EngineOptions } from './engine.js';

/*
 * A dry run decides a command on a draft of its own, and then the tasks that it starts, a part at a time. Each part is
 * made into a commit as usual, so that the next is decided on top of it, and that commit is thrown away.
 */

/** No commit shows that its reads held. If they contradict each other while the shop changes, it starts again. */
const ATTEMPTS = 4;

export interface DryRunOptions {
  caller?: string | undefined;
  /** Asked before each part but the first, with the work so far. False leaves the dry run incomplete. */
  mayGoOn(work: number): boolean | Promise<boolean>;
}

/** What has been found out, and why no more could be. */
interface Attempt {
  answer?: DryRun;
  error?: Error;
}

/** Gives undefined if it had to stop before the command was decided, and throws if that cannot be decided. */
export async function dryRun(
  redis: Redis,
  keys: Keys,
  engine: EngineOptions,
  command: Command,
  options: DryRunOptions,
): Promise<DryRun | undefined> {
  for (let attempts = 1; ; attempts++) {
    const draft = new Draft(keys, new CacheBudget());
    const [head, archive, { answer, error }] = await Promise.all([
      redis.get(keys.head),
      readArchiveState(redis, keys),
      attempt(redis, draft, engine, command, options),
    ]);
    // The draft finds a row that has left Redis meanwhile in neither place.
    const hasMoved = archive?.tag !== (await readArchiveState(redis, keys))?.tag;
    const mayPass = hasMoved || (error && (error === STOPPED || head !== (await redis.get(keys.head))));
    if (mayPass && attempts < ATTEMPTS && (await options.mayGoOn(0))) continue;
    if (error && !answer) throw error;
    return answer && hasMoved ? { ...answer, complete: false } : answer;
  }
}

/** The next attempt names the plug-in that is to blame, if one is. */
const STOPPED = new Error('It took too long, and was stopped');

async function attempt(
  redis: Redis,
  draft: Draft,
  { admit }: EngineOptions,
  command: Command,
  options: DryRunOptions,
): Promise<Attempt> {
  const notes = (draft.dryRun = new DryRunNotes());
  const tally = new EffectsTally();
  const step = new CommandStep(command, options);
  let result: Result | undefined;
  /** What is due and in the command's way runs before it, and would without it too. */
  let ownEventsAfter = Infinity;

  const commandPart: Step<Result> = {
    prefetch: () => step.prefetch(draft),
    decide() {
      notes.restart();
      ownEventsAfter = draft.events.lastNumber;
      return step.decide(draft);
    },
  };

  function stop(error?: Error): Attempt {
    const [{ effects, events }, complete] = [tally, notes.tasks.size === 0];
    const answer = result && { dryRun: true, result, effects, events, complete, random: notes.isRandom };
    return { answer: answer && withoutCodes(answer as DryRun), error };
  }

  for (let work = 0; ;) {
    const [task] = result ? notes.tasks : [];
    const part: Step<unknown> = task === undefined ? commandPart : { decide: () => runTask(draft, task) };
    const decided = await decideGroup(redis, draft, [part], admit);
    if (typeof decided === 'string') return stop(STOPPED);
    const [outcome] = decided.outcomes;
    if (outcome instanceof StepFailure) return stop(outcome.error);

    result ??= outcome as Result | undefined;
    if (result?.status === 'rejected') notes.tasks.clear();
    if (result) tally.add(draft, ownEventsAfter);
    // Tasks take turns, since one may wait for another.
    if (task !== undefined && notes.tasks.delete(task)) notes.tasks.add(task);
    for (const key of notes.tasks) if (!tasks(draft).get(key)) notes.tasks.delete(key);

    if ((result && notes.tasks.size === 0) || !(await options.mayGoOn((work += draft.work)))) return stop();
    draft.toCommit();
  }
}

/** Also those that were issued earlier, which a result or an order may have. */
const withoutCodes = (answer: DryRun) =>
  JSON.parse(
    JSON.stringify(answer, (name, value: unknown) => (name === 'codes' && Array.isArray(value) ? undefined : value)),
  ) as DryRun;
