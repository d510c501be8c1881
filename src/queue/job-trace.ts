import { ROOT_CONTEXT, type Span, SpanKind, trace } from '@opentelemetry/api';
import type { Job } from 'bullmq';
import type { Command } from '../contract/commands.js';
import { isInvalid } from '../contract/parse.js';
import type { Outcome, Unrecorded } from '../contract/results.js';
import type { CommitFacts } from '../engine/step-queue.js';
import type { JobOrigin } from './origins.js';
import { describeCall, endAnswered, endFailed, tracer } from './spans.js';

const nameOf = ({ type, id }: Command | Unrecorded) => ({ type: type ?? 'invalid', id: id ?? '' });

/** The spans of one run of a job: one in the trace of each call that the job holds, with its commits beneath it. */
export class JobTrace {
  private readonly calls: { span: Span; from: number; to: number }[] = [];
  /** By step, which only a valid command has. */
  private readonly spanOfStep: (Span | undefined)[] = [];

  constructor(shop: string, job: Job<unknown>, parsed: (Command | Unrecorded)[], origins: JobOrigin[]) {
    const ofJob = { 'messaging.message.id': job.id, 'stockade.queued_ms': Math.max(Date.now() - job.timestamp, 0) };
    for (let from = 0, to = 0; from < origins.length; from = to) {
      while (origins[to] === origins[from]) to++;
      const { caller, parent } = origins[from]!;
      const entries = parsed.slice(from, to);
      let span: Span | undefined;
      if (parent) {
        const [name, attributes] = describeCall('process', shop, entries.map(nameOf), caller);
        const options = { kind: SpanKind.CONSUMER, attributes: { ...attributes, ...ofJob } };
        span = tracer().startSpan(name, options, trace.setSpanContext(ROOT_CONTEXT, parent));
        this.calls.push({ span, from, to });
      }
      for (const entry of entries) if (!isInvalid(entry)) this.spanOfStep.push(span);
    }
  }

  /** A span has one parent, so a commit that many traces share appears in each, under the same number. */
  readonly committed = (from: number, to: number, { sentAt, number, cursor, steps, retries }: CommitFacts): void => {
    const attributes = {
      'stockade.commit.number': number,
      'stockade.commit.cursor': cursor,
      'stockade.commit.steps': steps,
      'stockade.commit.retries': retries,
    };
    for (const span of new Set(this.spanOfStep.slice(from, to))) {
      if (span)
        tracer().startSpan('commit', { startTime: sentAt, attributes }, trace.setSpan(ROOT_CONTEXT, span)).end();
    }
  };

  end(outcomes: Outcome[]): void {
    for (const { span, from, to } of this.calls) endAnswered(span, outcomes.slice(from, to));
  }

  /** The job will run again, under spans of its own. */
  abandon(): void {
    for (const { span } of this.calls) endFailed(span, 'interrupted');
  }
}
