import { createTraceState, propagation, ROOT_CONTEXT, type SpanContext, trace, TraceFlags } from '@opentelemetry/api';
import type { Job } from 'bullmq';
import { z } from 'zod';
import { isTracing } from './spans.js';

/** Where a call's commands come from. It travels in the job's options, so it is never part of their content. */
export interface Origin {
  /** The name of the key that sent them. */
  caller?: string | undefined;
  /** The sampled span that they belong to. */
  parent?: SpanContext | undefined;
}

/** So many adjacent commands of a job, and their origin. An empty text stands for none. */
const storedRuns = z.array(z.tuple([z.int().min(1), z.string(), z.string(), z.string()]));

/** The job option for calls that share a job, unless none of them has an origin. */
export function originsOption(calls: { size: number; origin: Origin | undefined }[]): { origins?: string } {
  if (!calls.some(({ origin }) => origin)) return {};
  const runs: z.output<typeof storedRuns> = [];
  calls.forEach(({ size, origin }, i) => {
    const { caller = '', parent } = origin ?? {};
    if (i > 0 && origin === calls[i - 1]!.origin) runs.at(-1)![0] += size;
    else runs.push([size, caller, parent ? parent.traceId + parent.spanId : '', parent?.traceState?.serialize() ?? '']);
  });
  return { origins: JSON.stringify(runs) };
}

function spanContextOf(ids: string, state: string): SpanContext {
  const [traceId, spanId] = [ids.slice(0, 32), ids.slice(32)];
  return { traceId, spanId, traceFlags: TraceFlags.SAMPLED, traceState: createTraceState(state), isRemote: true };
}

function fromOption(option: string, commands: number): Origin[] | undefined {
  const runs = storedRuns.parse(JSON.parse(option));
  if (runs.reduce((sum, [size]) => sum + size, 0) !== commands) return undefined;
  return runs.flatMap(([size, caller, ids, state]) =>
    Array<Origin>(size).fill({ caller: caller || undefined, parent: ids ? spanContextOf(ids, state) : undefined }),
  );
}

function fromTelemetry(metadata: string, commands: number): Origin[] {
  const parent = trace.getSpanContext(propagation.extract(ROOT_CONTEXT, JSON.parse(metadata)));
  return Array<Origin>(commands).fill({ parent });
}

/** The origin of each of a job's commands; those of one call share the object. A plain job can name only a trace. */
export function originsOf({ opts }: Job<unknown>, commands: number, fromClient: boolean): Origin[] | undefined {
  const { origins, telemetry } = opts as typeof opts & { origins?: string };
  try {
    if (fromClient) return origins ? fromOption(origins, commands) : undefined;
    return telemetry?.metadata && isTracing() ? fromTelemetry(telemetry.metadata, commands) : undefined;
  } catch {
    // A producer may have stored anything, and its commands are still owed their results.
    return undefined;
  }
}
