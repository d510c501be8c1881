import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import type { Command } from '../contract/commands.js';
import {
  BATCH_JOB,
  commandsOfJob,
  isClientJob,
  MALFORMED,
  type Reply,
  senderOf,
  type SharedOption,
} from '../contract/jobs.js';
import { limits } from '../contract/limits.js';
import { packRows } from '../contract/packing.js';
import { invalid, isInvalid, isObject, parseCommand, parseShape } from '../contract/parse.js';
import { type Failure, isLeftOut, type Outcome, type Unrecorded } from '../contract/results.js';
import type { Engine } from '../engine/engine.js';
import type { RunOptions } from '../engine/step-queue.js';
import type { Link } from '../redis/link.js';
import { CommandStep } from '../rules/command-step.js';
import { Postponed, StepFailure } from '../store/step.js';
import type { Activity } from './activity.js';
import { bullmq } from './bullmq.js';
import { checkFlow } from './flows.js';
import { JobTrace } from './job-trace.js';
import { type JobOrigin, originsOf, traceparentOf } from './origins.js';
import { setAside } from './set-aside.js';
import { isTracing } from './spans.js';
import type { Warnings } from './warnings.js';

const TRY_UNKNOWN_AGAIN_MS = 2_000;
/** How long the worker holds a job that waits for the archive. Less if calls share the job, since they all wait. */
const ARCHIVE_PATIENCE_MS = { shared: 50, own: 250 };
/** It then waits among the delayed jobs for half of its age, within these bounds. */
const TRY_ARCHIVE_AGAIN_MS = { least: 250, most: 10_000 };

/** A client has checked its commands, so what a worker cannot read in one comes from a later version. */
const tooNew = (problem: string) => `it needs a later version of the worker than the one that met it (${problem})`;

/** Turns a job into steps for the engine, and their outcomes into the job's return value and reply. */
export class JobRunner {
  constructor(
    private readonly engine: Engine,
    private readonly link: Link,
    private readonly activity: Activity,
    private readonly warnings: Warnings,
  ) {}

  async run(job: Job<unknown>): Promise<unknown> {
    await checkFlow(this.link, job);
    const fromClient = isClientJob(job.id!);
    const { isBatch, parsed, inputs } = takeCommands(job, fromClient);
    if (fromClient && !isBatch && isInvalid(parsed[0]!))
      return this.postpone(job, tooNew(parsed[0].message), TRY_UNKNOWN_AGAIN_MS);

    const sender = senderOf(job.id!);
    const origins = originsOf(job, parsed.length, fromClient);
    const trace = origins && isTracing() ? new JobTrace(this.link.shop, job, parsed, origins) : undefined;
    const verdicts = await this.decide(job, parsed, origins, trace?.committed).catch((error: unknown) => {
      trace?.abandon();
      return this.handBack(job, error);
    });
    const outcomes = verdicts.map((verdict, i): Outcome => {
      const entry = parsed[i]!;
      if (verdict instanceof StepFailure) return failure(entry, verdict.error.message);
      return fromClient && isInvalid(entry) ? failure(entry, tooNew(entry.message)) : verdict;
    });
    trace?.end(outcomes);
    const isUndecided = (_: unknown, i: number) => outcomes[i]!.status === 'failed' && !isLeftOut(outcomes[i]!);
    const undecided = isBatch ? inputs.filter(isUndecided) : [];
    if (undecided.length > 0) await setAside(this.link, undecided, origins?.filter(isUndecided), job);
    if (sender) this.reply(sender, [job.id!, packRows(outcomes)]);
    const answered = outcomes.some(isLeftOut) ? outcomes.filter((outcome) => !isLeftOut(outcome)) : outcomes;
    this.activity.emit('answered', this.link.shop, answered, Date.now() - job.timestamp);

    if (!isBatch) return loneResult(verdicts[0]!, fromClient);
    // Nobody can look at a job that is removed at once, and its results would only fill BullMQ's event stream.
    return sender && job.opts.removeOnComplete === true ? { replied: outcomes.length } : { results: outcomes };
  }

  /**
   * A job whose sender is listening may be answered early, and the sender then sends the rest again. That happens when
   * the results get too large, or when a job that calls share has used up a turn. Any other job is decided to the end.
   */
  private async decide(
    job: Job<unknown>,
    parsed: (Command | Unrecorded)[],
    origins: JobOrigin[] | undefined,
    onCommit: RunOptions['onCommit'],
  ): Promise<(Outcome | StepFailure)[]> {
    const isHeard = senderOf(job.id!) !== undefined;
    const unheard = isClientJob(job.id!) && !isHeard;
    const steps: CommandStep[] = [];
    parsed.forEach((entry, i) => {
      if (isInvalid(entry)) return;
      const { caller, parent } = origins?.[i] ?? {};
      steps.push(new CommandStep(entry, { unheard, caller, traceparent: parent && traceparentOf(parent) }));
    });
    const { shared, lone } = job.opts as SharedOption;
    const decided: (Outcome | StepFailure)[] = [];
    let [weighed, bytes] = [0, 0];
    function weigh(outcomes: unknown[]): void {
      for (let i = weighed - decided.length; i < outcomes.length; i++, bytes += steps[weighed++]!.resultBytes) {
        const isDropped = !isHeard && bytes > limits.batchResultBytes && !(outcomes[i] instanceof StepFailure);
        if (isDropped) outcomes[i] = leftOut(steps[weighed]!.command, 'It was decided: read its result by its id');
      }
    }
    const goesOn = () => !isHeard || bytes <= limits.batchResultBytes;
    for (let independent = false; goesOn();) {
      const done = decided.length;
      const outcomes = await this.engine.run(steps.slice(done), {
        // A job that has stalled repeatedly may be what kills its workers.
        alone: job.stalledCounter > 1,
        independent,
        onCommit: onCommit && ((from, to, facts) => onCommit(done + from, done + to, facts)),
        afterTurn: (soFar) => (weigh(soFar), goesOn() && !shared),
      });
      const postponed = !independent && outcomes.at(-1) instanceof Postponed && (outcomes.pop() as Postponed);
      weigh(outcomes);
      decided.push(...outcomes);
      if (!postponed) break;
      const patience = sleep(ARCHIVE_PATIENCE_MS[shared ? 'shared' : 'own'], false);
      if (await Promise.race([postponed.arrival, patience])) continue;
      // Commands that were sent one by one go on without it.
      if ((lone || unheard) && steps.length > 1) independent = true;
      else if (shared) break;
      else throw Postponed.error;
    }
    if (decided.length === steps.length && decided.length > 0 && decided.every((it) => it instanceof Postponed))
      throw Postponed.error;
    let next = 0;
    return parsed.map((entry) => {
      if (isInvalid(entry)) return entry;
      const outcome = decided[next++];
      return !outcome || (isHeard && outcome instanceof Postponed)
        ? leftOut(entry, 'Send it again without them')
        : outcome;
    });
  }

  private async handBack(job: Job<unknown>, error: unknown): Promise<never> {
    if (error === Postponed.error) {
      const { least, most } = TRY_ARCHIVE_AGAIN_MS;
      return this.postpone(
        job,
        Postponed.error.message,
        Math.min(Math.max((Date.now() - job.timestamp) >> 1, least), most),
      );
    }
    if (!this.engine.isClosed) throw error;
    await job.moveToWait(job.token);
    throw new bullmq.WaitingError();
  }

  /** The job waits among the delayed ones, where it takes none of the worker's room. */
  private async postpone(job: Job<unknown>, why: string, ms: number): Promise<never> {
    this.warnings.warn('A job is waiting', why);
    await job.moveToDelayed(Date.now() + ms, job.token);
    throw new bullmq.DelayedError();
  }

  /** A reply that is lost costs its sender a second, after which it looks the job up. */
  private reply(sender: string, reply: Reply): void {
    this.link
      .session()
      .then(({ redis }) => redis.spublish(this.engine.keys.replies + sender, JSON.stringify(reply)))
      .catch(() => this.link.drop());
  }
}

/** Parses a job's commands, and drops its data. The garbage collector would otherwise copy that until the commit. */
function takeCommands(job: Job<unknown>, fromClient: boolean) {
  const { name, data } = job;
  job.data = undefined;
  const inputs = commandsOfJob(name, data);
  if (typeof inputs === 'string')
    return { isBatch: false, parsed: [invalid(isObject(data) ? data : {}, inputs)], inputs: [] };
  const parsed = inputs.map(fromClient ? parseShape : parseCommand);
  return { isBatch: name === BATCH_JOB, parsed, inputs: parsed.some(isInvalid) ? inputs : parsed };
}

function failure({ id, type }: Command | Unrecorded, message: string): Failure {
  return { id, type, status: 'failed', message } as Failure;
}

function leftOut(command: Command, advice: string): Failure {
  const message = `The results before it have passed ${limits.batchResultBytes} bytes. ${advice}`;
  return { ...failure(command, message), leftOut: true };
}

/** A client learns of `invalid` as of any other result, so only a plain producer's job fails for it. */
function loneResult(verdict: Outcome | StepFailure, fromClient: boolean): Outcome {
  if (verdict instanceof StepFailure) {
    throw Object.assign(new bullmq.UnrecoverableError(verdict.error.message), { stack: verdict.error.stack });
  }
  if (!fromClient && verdict.status === 'rejected' && verdict.reason === 'invalid') {
    throw new bullmq.UnrecoverableError(MALFORMED + verdict.message);
  }
  return verdict;
}
