import { type Command, type CommandOrStep, stepsOf } from '../contract/commands.js';
import { invalid } from '../contract/parse.js';
import type { Result } from '../contract/results.js';
import { checkYears } from '../contract/values.js';
import { digestOf } from '../store/digest.js';
import type { Cause, Draft } from '../store/draft.js';
import { archivedIds, prunedIds } from '../store/id-sets.js';
import { AGAIN, type Step } from '../store/step.js';
import { WORK } from '../store/workspace.js';
import { orders } from '../tables/orders.js';
import { conflictNoteOf, rejections } from '../tables/rejections.js';
import {
  conflictWith,
  erasedDigests,
  idPruned,
  type Recorded,
  recordedIn,
  results,
  viewResult,
} from '../tables/results.js';
import { Doubt, Overdue, runStartedTasks, runUpkeep, SETTLED_DOUBTS } from './due.js';
import { InvalidStep } from './hooks.js';
import { decideStep } from './index.js';
import { prefetchNamed } from './named-rows.js';
import { namedBy, userBehind } from './rejections.js';
import { bytesOfResult, Rejection } from './rule.js';

/** Decides a command at most once, and records its result beside its effects. */
export class CommandStep implements Step<Result> {
  readonly kind: string;
  /** Set once it is decided. */
  resultBytes = 0;
  private readonly unheard: boolean;
  private readonly cause: Cause & { digest: string };

  /** A command is `unheard` if nobody waits for its result, and so nobody would learn of a conflict. */
  constructor(
    readonly command: Command,
    options?: { unheard?: boolean; caller?: string | undefined; traceparent?: string | undefined },
  ) {
    const { id, type, metadata } = command;
    this.kind = type;
    this.unheard = options?.unheard ?? false;
    const { caller, traceparent } = options ?? {};
    this.cause = { id, type, digest: digestOf(command), metadata, caller, traceparent };
  }

  prefetch(draft: Draft): void {
    const { id } = this.cause;
    results(draft).prefetch(id);
    rejections(draft).prefetch(id);
    orders(draft).prefetch(id);
    prunedIds.prefetch(draft, id);
    archivedIds.prefetch(draft, id);
    prefetchNamed(draft, this.command, id);
  }

  decide(draft: Draft): Result | typeof AGAIN {
    const result = this.resultIn(draft);
    this.resultBytes = result === AGAIN ? 0 : bytesOfResult(result);
    draft.work += this.resultBytes * WORK.byteOfResult;
    return result;
  }

  private resultIn(draft: Draft): Result | typeof AGAIN {
    const { command } = this;
    const { id, type } = command;
    const recorded = recordedIn(results(draft).get(id), rejections(draft).get(id), orders(draft).get(id));
    if (recorded) return this.replay(draft, recorded);
    if (prunedIds.has(draft, id)) return idPruned(command);
    // One that is unheard was checked when it was queued, and is owed a recorded result.
    const problem = this.unheard ? undefined : checkYears(command);
    if (problem) return invalid(command, problem);

    const verdict = this.judge(draft);
    if (verdict === AGAIN) return AGAIN;
    if (verdict instanceof InvalidStep) return this.turnAway(draft, verdict);
    if (verdict instanceof Rejection) {
      draft.hooks?.rejected(draft);
      const { reason, facts } = verdict as Rejection;
      this.record(draft, id, facts, reason, namedBy(command));
      return Object.assign({ id, type, status: 'rejected', reason }, facts) as Result;
    }
    // An order with its command's id stands for that command's result.
    if (type !== 'place-order' || (command.orderId ?? id) !== id || 'unchanged' in verdict)
      this.record(draft, id, verdict);
    runStartedTasks(draft);
    return Object.assign({ id, type, status: 'accepted' }, verdict) as Result;
  }

  /** Runs the rule. If it does not accept, what it did is undone, and whatever is due and in its way goes first. */
  private judge(draft: Draft, settledDoubts = 0): object | typeof AGAIN {
    draft.act(this.cause);
    draft.hooks?.begin();
    if (settledDoubts > 0) draft.notes.set(SETTLED_DOUBTS, settledDoubts);
    const savepoint = draft.savepoint();
    let verdict: object;
    try {
      verdict = decideStep(draft, this.command);
      if (!(verdict instanceof Rejection)) return verdict;
    } catch (error) {
      if (!(error instanceof Overdue || error instanceof InvalidStep)) throw error;
      verdict = error;
    }
    if (draft.missed) return AGAIN;

    draft.undoTo(savepoint);
    if (verdict instanceof InvalidStep) return verdict;
    draft.act(this.cause);
    const inTheWay = verdict instanceof Overdue ? [verdict.upkeep] : (verdict as Rejection).liftedBy;
    if (inTheWay.some((upkeep) => runUpkeep(draft, upkeep))) {
      runStartedTasks(draft);
      return AGAIN;
    }
    if (verdict instanceof Doubt) return this.judge(draft, settledDoubts + 1);
    if (verdict instanceof Overdue) throw verdict;
    return verdict;
  }

  /**
   * A plug-in's fields are first checked here, in the worker. The rejection is recorded only if no caller waits for it.
   */
  private turnAway(draft: Draft, { step, message }: InvalidStep): Result {
    const { command } = this;
    const place = step === command ? '' : `commands[${stepsOf(command).indexOf(step as CommandOrStep)}].`;
    const result = invalid(command, place + message);
    if (this.unheard) this.record(draft, command.id, { message: result.message }, result.reason);
    return result;
  }

  private record(draft: Draft, id: string, facts: object, reason?: string, about?: string[]): void {
    const [{ digest }, type, atMs] = [this.cause, this.kind, draft.nowMs];
    const mayBeOfPlugin = draft.hooks && (reason !== undefined || type === 'transaction' || type.includes('.'));
    const userIds = mayBeOfPlugin ? draft.hooks!.ownersOf(this.command, facts) : undefined;
    if (reason === undefined) results(draft).set({ id, digest, type, atMs, facts, userIds });
    else {
      const userId = userBehind(this.command, facts);
      rejections(draft).set({ id, digest, type, atMs, facts, reason, about, userIds, userId });
    }
  }

  private replay(draft: Draft, recorded: Recorded): Result {
    const { id, digest } = this.cause;
    const conflict = conflictWith(recorded, this.command, digest, () => erasedDigests(draft).get(id));
    if (!conflict) return { ...viewResult(recorded), replayed: true };
    if (this.unheard) this.record(draft, conflictNoteOf(id), {}, conflict.reason);
    return conflict;
  }
}
