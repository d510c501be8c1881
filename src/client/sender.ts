import { setImmediate as nextTurnOfLoop } from 'node:timers/promises';
import type { Command } from '../contract/commands.js';
import { type ErrorCode, messageOf } from '../contract/errors.js';
import { clientJobId, fitsInJob, TOO_LARGE } from '../contract/jobs.js';
import { limits } from '../contract/limits.js';
import { keysOf } from '../contract/names.js';
import { MAX_BYTES_SAVED } from '../contract/packing.js';
import type { Outcome, Result } from '../contract/results.js';
import type { RedisTarget } from '../redis/target.js';
import { Admission, isSettling } from './admission.js';
import { type Call, callError } from './call.js';
import { unavailable } from './errors.js';
import { Outbox, type OutgoingJob, payloadOf, type Post } from './outbox.js';

/** One timer serves every call: a timer for each would cost more than the call. */
const TICK_MS = 50;
const TRACE_AFTER_MS = 1_000;
const TRACES_PER_TICK = 32;

interface SentJob extends OutgoingJob {
  calls: Call[];
  traceAt: number;
}

interface Wanted {
  result: Result;
  outcomes: Outcome[];
  queued: undefined;
}

export interface SenderOptions {
  timeoutMs: number;
  maxPending: number;
}

/**
 * Gets commands into the queue and their results back. A lone command leaves at once; those that arrive
 * together, or while a job is being added, share the next job.
 */
export class Sender {
  readonly outbox: Outbox;
  private readonly admission: Admission;
  private readonly unsent: Call[] = [];
  private readonly sent = new Map<string, SentJob>();
  private pendingCommands = 0;
  private serial = 0;
  private timer: NodeJS.Timeout | undefined;
  private sending = false;
  private tracing = false;
  private closed = false;
  private readonly onIdle: (() => void)[] = [];

  constructor(
    target: RedisTarget,
    shop: string,
    private readonly options: SenderOptions,
  ) {
    this.admission = new Admission(keysOf(shop));
    this.outbox = new Outbox(target, shop, (jobId, outcomes) => this.answer(jobId, outcomes));
  }

  submit<W extends Call['wants']>(commands: Command[], wants: W): Promise<Wanted[W]> {
    return new Promise((resolve, reject) => {
      const { timeoutMs, maxPending } = this.options;
      const call: Call = {
        size: commands.length,
        commands,
        from: 0,
        wants,
        resolve,
        reject,
        deadline: performance.now() + timeoutMs,
        settled: false,
      };
      this.pendingCommands += commands.length;
      if (this.closed) return this.fail(call, 'unavailable', 'The client is closed.');
      if (this.pendingCommands > maxPending && !(isSettling(commands) && this.pendingCommands <= 2 * maxPending)) {
        return this.fail(call, 'overloaded', `This client is at its limit of ${maxPending} pending commands.`);
      }
      this.unsent.push(call);
      this.timer ??= setInterval(() => this.tick(), TICK_MS);
      if (!this.sending) void this.sendAll();
    });
  }

  /** Takes no more calls, and waits for those under way, each of which ends by its time-out. */
  async close(): Promise<void> {
    this.closed = true;
    if (this.pendingCommands > 0) await new Promise<void>((resolve) => this.onIdle.push(resolve));
    this.stopTimer();
    this.outbox.close();
  }

  private async sendAll(): Promise<void> {
    this.sending = true;
    await nextTurnOfLoop();
    while (this.unsent.length > 0) {
      let post: Post;
      try {
        post = await this.outbox.open(({ session, queue }) => this.admission.refresh(session.redis, queue));
      } catch (error) {
        const { code, message } = unavailable(error);
        for (const call of this.unsent.splice(0)) this.fail(call, code, message);
        continue;
      }
      const job = this.nextJob();
      if (job) await this.add(post, job, true);
    }
    this.sending = false;
  }

  private nextJob(): SentJob | undefined {
    const calls: Call[] = [];
    let size = 0;
    let taken = 0;
    for (const call of this.unsent) {
      if (size > 0 && size + call.size > limits.commandsPerJob) break;
      taken++;
      const refusal = this.admission.refusal(call.commands as Command[]);
      if (refusal) this.fail(call, 'overloaded', refusal);
      if (call.settled) continue;
      calls.push(call);
      size += call.size;
    }
    this.unsent.splice(0, taken);

    for (;;) {
      const commands: Command[] = [];
      for (const call of calls) commands.push(...(call.commands as Command[]));
      if (commands.length === 0) return undefined;
      const payload = payloadOf(commands);
      const bytes = Buffer.byteLength(JSON.stringify(payload.data));
      // The limit is on the commands as they were written, which need measuring only if they could be near it.
      const fits = bytes + commands.length * MAX_BYTES_SAVED <= limits.jobBytes || fitsInJob({ commands });
      if (fits) return this.track(calls, payload, commands.length, bytes);
      if (calls.length > 1) this.unsent.unshift(...calls.splice(calls.length >> 1));
      else for (const call of calls.splice(0)) this.fail(call, 'invalid', `It is too large: ${TOO_LARGE}.`);
    }
  }

  private track(calls: Call[], content: Omit<OutgoingJob, 'id'>, length: number, bytes: number): SentJob {
    const awaited = calls.some((call) => call.wants !== 'queued');
    const id = clientJobId(this.outbox.senderId, this.serial++, length, awaited);
    const job = { id, ...content, calls, traceAt: performance.now() + TRACE_AFTER_MS };
    let from = 0;
    for (const call of calls) {
      call.commands = job;
      call.from = from;
      from += call.size;
    }
    this.sent.set(id, job);
    this.admission.noteQueued(bytes, length);
    return job;
  }

  /** If this fails, the job may or may not be in the queue. Tracing finds out, and adds it again if need be. */
  private async add(post: Post, job: SentJob, firstTry: boolean): Promise<void> {
    let added = false;
    try {
      await this.outbox.add(post, job);
      added = true;
      const enqueuers = job.calls.filter((call) => call.wants === 'queued');
      if (enqueuers.length > 0) await post.session.fenced();
      for (const call of enqueuers) this.succeed(call, undefined);
    } catch (error) {
      const refusal = firstTry && !added ? messageOf(error) : '';
      if (refusal.startsWith('OOM')) {
        for (const call of job.calls) this.fail(call, 'overloaded', 'Redis is out of memory.');
      } else if (refusal.startsWith('NOPERM')) {
        for (const call of job.calls) this.fail(call, 'unavailable', refusal);
      } else {
        post.session.close();
        job.traceAt = 0;
      }
    }
    if (job.calls.every((call) => call.settled)) this.sent.delete(job.id);
  }

  private answer(jobId: string, outcomes: Outcome[]): void {
    const job = this.sent.get(jobId);
    if (!job) return;
    this.sent.delete(jobId);
    for (const call of job.calls) {
      const first = outcomes[call.from]!;
      if (call.wants === 'queued') this.succeed(call, undefined);
      else if (call.wants === 'outcomes') this.succeed(call, outcomes.slice(call.from, call.from + call.size));
      else if (first.status !== 'failed') this.succeed(call, first);
      else this.fail(call, 'outcome_unknown', `Its job failed, and waits for an operator: ${first.message}`);
    }
  }

  private tick(): void {
    if (this.pendingCommands === 0) return this.stopTimer();
    const now = performance.now();
    const waited = `within ${this.options.timeoutMs} ms.`;
    const late = this.unsent.findIndex((call) => call.deadline > now);
    for (const call of this.unsent.splice(0, late < 0 ? Infinity : late)) {
      this.fail(call, 'unavailable', `Redis did not take it ${waited}`);
    }

    const overdue: SentJob[] = [];
    for (const job of this.sent.values()) {
      if (job.calls[0]!.deadline <= now) {
        for (const call of job.calls)
          if (call.deadline <= now) this.fail(call, 'outcome_unknown', `No answer came ${waited}`);
        if (job.calls.every((call) => call.settled)) this.sent.delete(job.id);
      }
      if (job.traceAt <= now && overdue.length < TRACES_PER_TICK) overdue.push(job);
    }
    if (overdue.length > 0 && !this.tracing) void this.trace(overdue);
  }

  /** A reply can be missed, and a job can be lost in a failover. Sending it again replays what was decided. */
  private async trace(jobs: SentJob[]): Promise<void> {
    this.tracing = true;
    let post: Post | undefined;
    try {
      post = await this.outbox.open();
      for (const job of jobs) {
        job.traceAt = performance.now() + TRACE_AFTER_MS;
        const found = await this.outbox.trace(post, job);
        const unacknowledged = job.calls.some((call) => call.wants === 'queued' && !call.settled);
        if (Array.isArray(found)) this.answer(job.id, found);
        else if (this.sent.has(job.id) && (found === 'gone' || unacknowledged)) await this.add(post, job, false);
      }
    } catch {
      // Redis is still away. The next tick tries again, until the calls time out.
      post?.session.close();
    }
    this.tracing = false;
  }

  private succeed(call: Call, value: unknown): void {
    if (this.finish(call)) call.resolve(value as never);
  }

  private fail(call: Call, code: ErrorCode, cause: string): void {
    if (this.finish(call)) call.reject(callError(call, code, cause));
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
