import { setImmediate as nextTurnOfLoop } from 'node:timers/promises';
import type { Command } from '../contract/commands.js';
import { type ErrorCode, messageOf, StockadeError } from '../contract/errors.js';
import { clientJobId, fitsInJob, type SharedOption, TOO_LARGE } from '../contract/jobs.js';
import { limits } from '../contract/limits.js';
import { type Keys, keysOf } from '../contract/names.js';
import { type Origin, originsOption } from '../contract/origins.js';
import { isLeftOut, type Outcome, type Result, type Unrecorded } from '../contract/results.js';
import { isFull } from '../redis/pressure.js';
import type { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import { requireServed } from '../store/format.js';
import { judgeId } from '../tables/reads/results.js';
import { Admission, isSettling } from './admission.js';
import { Call, callError } from './call.js';
import { unavailable } from './errors.js';
import { Lane } from './lane.js';
import { commandsIn, Outbox, type OutgoingJob, type Payload, payloadOf, type Producer } from './outbox.js';
import { Pace } from './pace.js';

/** More than a lone command's type and a batch's brackets take. */
const ENVELOPE_BYTES = 900;
/** One timer serves every call: a timer for each would cost more than the call. */
const TICK_MS = 50;
const LOOK_UP_AFTER_MS = 1_000;
const LOOK_UPS_PER_TICK = 32;
const SHARED = { batches: { shared: true }, lone: { shared: true, lone: true } } satisfies Record<string, SharedOption>;
const NONE: readonly Command[] = [];

interface SentJob extends OutgoingJob {
  calls: Call[];
  lookUpAt: number;
}

export interface Wanted {
  result: Result;
  outcomes: Outcome[];
  queued: undefined;
}

/** All the calls of a job come from one lane, so the first tells. */
const isAwaited = (calls: Call[]) => calls[0]!.wants !== 'queued';

export interface SenderOptions {
  timeoutMs: number;
  maxPending: number;
}

/**
 * Gets commands into the queue and their results back. A lone command leaves at once; those that arrive
 * together, or while earlier jobs are unanswered, share the next job.
 */
export class Sender {
  readonly outbox: Outbox;
  private readonly keys: Keys;
  private readonly admission: Admission;
  private readonly awaited = new Lane(() => this.sendAwaited());
  private readonly enqueued = new Lane(() => this.sendEnqueued());
  /** Enqueued calls that have left their lane, and are in no job yet. */
  private vetting: Call[] = [];
  /** Enqueued calls that wait for the archive to check their ids. */
  private readonly aside = new Set<Call>();
  private readonly pace = new Pace();
  private readonly sent = new Map<string, SentJob>();
  private pendingCommands = 0;
  private serial = 0;
  private timer: NodeJS.Timeout | undefined;
  private lookingUp = false;
  private closed = false;
  private readonly onIdle: (() => void)[] = [];

  constructor(
    target: RedisTarget,
    private readonly shop: string,
    private readonly options: SenderOptions,
  ) {
    this.keys = keysOf(shop);
    this.admission = new Admission(shop);
    this.outbox = new Outbox(target, shop, (jobId, outcomes) => this.answer(jobId, outcomes));
  }

  submit<W extends Call['wants']>(commands: Command[], wants: W, origin?: Origin): Promise<Wanted[W]> {
    return new Promise((resolve) => {
      const { timeoutMs, maxPending } = this.options;
      const call = new Call(commands, wants, origin, resolve, Math.ceil(performance.now() + timeoutMs));
      this.pendingCommands += commands.length;
      if (this.closed) return this.fail(call, 'unavailable', 'The client is closed.');
      if (this.pendingCommands > maxPending && !(isSettling(commands) && this.pendingCommands <= 2 * maxPending)) {
        return this.fail(call, 'overloaded', `This client is at its limit of ${maxPending} pending commands.`);
      }
      (wants === 'queued' ? this.enqueued : this.awaited).push(call);
      if (this.awaited.hasFullJob) this.pace.hurry();
      this.timer ??= setInterval(() => this.tick(), TICK_MS);
    });
  }

  /** Takes no more calls, and waits for those under way, each of which ends by its time-out. */
  async close(): Promise<void> {
    this.closed = true;
    if (this.pendingCommands > 0) await new Promise<void>((resolve) => this.onIdle.push(resolve));
    this.stopTimer();
    this.outbox.close();
  }

  private async sendAwaited(): Promise<void> {
    const lane = this.awaited;
    // Those who have just been answered get to make their next calls.
    if (await this.pace.wait(() => lane.hasFullJob)) await nextTurnOfLoop();
    const producer = await this.open(
      (producer) => this.admission.refresh(producer),
      () => lane.takeWhile(() => true),
    );
    const job = producer && this.jobOf(lane, lane.takeJob());
    if (!job) return;
    this.pace.sent(job.id);
    void this.add(producer, job, true);
  }

  /**
   * Nobody waits for these commands' results, so their ids and Redis's durability are checked before they are queued.
   */
  private async sendEnqueued(): Promise<void> {
    const lane = this.enqueued;
    const calls = (this.vetting = lane.takeJob());
    const producer = await this.open(
      (producer) => this.vet(producer, calls),
      () => calls,
    );
    this.vetting = [];
    const job = producer && this.jobOf(lane, calls);
    if (job) void this.add(producer, job, true);
  }

  private async vet(producer: Producer, calls: Call[]): Promise<void> {
    const { session } = producer;
    const commands = calls.flatMap((call) => call.commands);
    const archived = new Set<Call>();
    const [, unfit, refusals] = await Promise.all([
      this.admission.look(producer),
      session.durabilityProblem(),
      judgeId(session.redis, this.keys, commands, (i) => calls[i]!.isVetted || archived.add(calls[i]!)),
    ]);
    if (unfit) throw new StockadeError('unavailable', `Redis could lose it: ${unfit}`);
    await this.refuse(session, calls, refusals);
    if (archived.size === 0) return;
    calls.splice(0, Infinity, ...calls.filter((call) => !archived.has(call)));
    void this.vetArchived(session, [...archived]);
  }

  /** These wait for the archive outside their lane, where they hold up nobody, and then join it again. */
  private async vetArchived(session: Session, calls: Call[]): Promise<void> {
    const commands = calls.flatMap((call) => call.commands);
    for (const call of calls) this.aside.add(call);
    try {
      await this.refuse(session, calls, await judgeId(session.redis, this.keys, commands));
      for (const call of calls) if (!call.settled) this.enqueued.push(Object.assign(call, { isVetted: true }));
    } catch (error) {
      for (const call of calls) this.fail(call, 'unavailable', messageOf(error));
    }
    for (const call of calls) this.aside.delete(call);
  }

  private async refuse(session: Session, calls: Call[], refusals: (Unrecorded | undefined)[]): Promise<void> {
    // A refusal tells of a result, which must be one that a failover cannot take back.
    if (refusals.some(Boolean)) await session.fenced();
    refusals.forEach((refusal, i) => {
      if (!refusal) return;
      const error = callError(calls[i]!.commands, refusal.reason, `Its ${refusal.message}.`);
      this.reject(calls[i]!, Object.assign(error, { rejection: refusal.message }));
    });
  }

  /** Fails the calls that are `waiting` for it if Redis cannot be had. */
  private open(look: (producer: Producer) => Promise<void>, waiting: () => Call[]): Promise<Producer | undefined> {
    return this.outbox.open(look).catch((error: unknown) => {
      const { code, message } = unavailable(error);
      for (const call of waiting()) this.fail(call, code, message);
      return undefined;
    });
  }

  /** A job of the calls that are admitted. Those that make it too large go back to their lane. */
  private jobOf(lane: Lane, taken: Call[]): SentJob | undefined {
    for (const call of taken) {
      const refusal = this.admission.overload(call.commands);
      if (refusal) this.fail(call, 'overloaded', refusal);
    }
    const calls = taken.filter((call) => !call.settled);
    for (;;) {
      const commands: Command[] = [];
      for (const call of calls) commands.push(...call.commands);
      if (commands.length === 0) return undefined;
      const saved = { bytes: ENVELOPE_BYTES };
      const payload = payloadOf(commands, saved);
      const bytes = Buffer.byteLength(payload.data);
      // The limit is on the commands as they were written, which need measuring only if they could be near it.
      const fits = bytes + saved.bytes <= limits.jobBytes || fitsInJob({ commands });
      if (fits) return this.track(calls, payload, commands.length, bytes);
      if (calls.length > 1) lane.putBack(calls.splice(calls.length >> 1));
      else for (const call of calls.splice(0)) this.fail(call, 'invalid', `It is too large: ${TOO_LARGE}.`);
    }
  }

  private track(calls: Call[], payload: Payload, length: number, bytes: number): SentJob {
    const id = clientJobId(this.outbox.senderId, this.serial++, length, isAwaited(calls));
    const job = {
      id,
      ...payload,
      options: {
        ...originsOption(calls),
        ...(calls.length > 1 && isAwaited(calls) && SHARED[calls.length === length ? 'lone' : 'batches']),
      },
      calls,
      lookUpAt: performance.now() + LOOK_UP_AFTER_MS,
    };
    let from = 0;
    for (const call of calls) {
      call.commands = NONE;
      call.from = from;
      from += call.size;
    }
    this.sent.set(id, job);
    this.admission.noteQueued(bytes, length);
    return job;
  }

  /** If this fails, the job may or may not be in the queue. A look-up finds out, and adds it again if need be. */
  private async add(producer: Producer, job: SentJob, firstTry: boolean): Promise<void> {
    let added = false;
    try {
      const adding = this.outbox.add(producer, job).then(() => (added = true));
      if (isAwaited(job.calls)) return void (await adding);
      await this.outbox.secure(producer, job, adding);
      for (const call of job.calls) this.succeed(call, undefined);
    } catch (error) {
      const refusal = firstTry && !added ? messageOf(error) : '';
      if (isFull(refusal)) {
        for (const call of job.calls) this.fail(call, 'overloaded', 'Redis is out of memory.', job);
      } else if (refusal.startsWith('NOPERM')) {
        for (const call of job.calls) this.fail(call, 'unavailable', refusal, job);
      } else {
        producer.session.close();
        job.lookUpAt = 0;
      }
    }
    if (job.calls.every((call) => call.settled)) this.sent.delete(job.id);
  }

  private answer(jobId: string, outcomes: Outcome[]): void {
    const job = this.sent.get(jobId);
    if (!job) return;
    this.sent.delete(jobId);
    this.pace.answered(jobId);
    const unfinished: Call[] = [];
    for (const call of job.calls) {
      const first = outcomes[call.from]!;
      const end = call.from + call.size;
      if (job.calls.length > 1 && isLeftOut(outcomes[end - 1]!)) unfinished.push(call);
      else if (call.wants === 'outcomes')
        this.succeed(call, (call.earlier ?? []).concat(outcomes.slice(call.from, end)));
      else if (first.status !== 'failed') this.succeed(call, first);
      else
        this.fail(
          call,
          'outcome_unknown',
          `It is undecided, and waits in a job of its own until this is put right: ${first.message}`,
          job,
        );
    }
    if (unfinished.length > 0) this.sendRest(job, outcomes, unfinished);
  }

  /** The first of these calls was holding up the others, so it goes on in a job of its own. */
  private sendRest(job: SentJob, outcomes: Outcome[], unfinished: Call[]): void {
    const jobs = [unfinished.slice(1), unfinished.slice(0, 1)].flatMap((some) => {
      const calls = some.filter((call) => !call.settled);
      const commands = calls.flatMap((call) => {
        const end = call.from + call.size;
        const answered = outcomes.slice(call.from, end).filter((outcome) => !isLeftOut(outcome));
        call.earlier = (call.earlier ?? []).concat(answered);
        call.size -= answered.length;
        this.pendingCommands -= answered.length;
        return commandsIn(job).slice(end - call.size, end);
      });
      if (calls.length === 0) return [];
      const payload = payloadOf(commands);
      return this.track(calls, payload, commands.length, payload.data.length);
    });
    void this.lookUp(jobs);
  }

  private tick(): void {
    if (this.pendingCommands === 0) return this.stopTimer();
    const now = performance.now();
    const waited = `within ${this.options.timeoutMs} ms.`;
    const isLate = (call: Call) => call.deadline <= now;
    for (const call of [
      ...this.awaited.takeWhile(isLate),
      ...this.enqueued.takeWhile(isLate),
      ...[...this.vetting, ...this.aside].filter(isLate),
    ]) {
      this.fail(call, 'unavailable', `Redis did not take it ${waited}`);
    }

    const overdue: SentJob[] = [];
    for (const job of this.sent.values()) {
      if (job.calls[0]!.deadline <= now) {
        for (const call of job.calls)
          if (call.deadline <= now) this.fail(call, 'outcome_unknown', `No answer came ${waited}`, job);
        if (job.calls.every((call) => call.settled)) this.sent.delete(job.id);
      }
      if (job.lookUpAt <= now && overdue.length < LOOK_UPS_PER_TICK) overdue.push(job);
    }
    if (overdue.length > 0 && !this.lookingUp) void this.lookUp(overdue);
  }

  /** A reply can be missed, and a job can be lost in a failover. Sending it again replays what was decided. */
  private async lookUp(jobs: SentJob[]): Promise<void> {
    this.lookingUp = true;
    // If Redis is still away, the next tick tries again, until the calls time out.
    const producer = await this.outbox.open().catch(() => undefined);
    if (producer)
      await Promise.all(jobs.map((job) => this.lookUpOne(producer, job).catch(() => producer.session.close())));
    this.lookingUp = false;
  }

  private async lookUpOne(producer: Producer, job: SentJob): Promise<void> {
    job.lookUpAt = performance.now() + LOOK_UP_AFTER_MS;
    // The first try may have been queued, so the call cannot be refused. It waits for a Redis that will keep it.
    if (!isAwaited(job.calls) && (await producer.session.durabilityProblem())) return;
    const found = isAwaited(job.calls) ? await this.outbox.lookUp(producer, job) : 'gone';
    if (Array.isArray(found)) this.answer(job.id, found);
    else if (found === 'gone' && this.sent.has(job.id)) {
      // The job may have gone with its shop.
      await requireServed(producer.session.redis, this.shop);
      await this.add(producer, job, false);
    }
  }

  private succeed(call: Call, value: unknown): void {
    if (this.finish(call)) call.resolve(value as never);
  }

  /** A call that has been sent needs its `job`, for the ids of its commands. */
  private fail(call: Call, code: ErrorCode, cause: string, job?: SentJob): void {
    if (call.settled) return;
    const commands = job ? commandsIn(job).slice(call.from, call.from + call.size) : call.commands;
    this.reject(call, callError([...(call.earlier ?? []), ...commands], code, cause));
  }

  private reject(call: Call, error: Error): void {
    if (this.finish(call)) call.resolve(Promise.reject(error) as never);
  }

  private finish(call: Call): boolean {
    if (call.settled) return false;
    call.settled = true;
    this.pendingCommands -= call.size;
    if (this.closed && this.pendingCommands === 0) for (const resolve of this.onIdle.splice(0)) resolve();
    return true;
  }

  private stopTimer(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
