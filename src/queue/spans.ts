import { createRequire } from 'node:module';
import type * as Api from '@opentelemetry/api';
import type { Attributes, ProxyTracerProvider, Span } from '@opentelemetry/api';
import { BATCH_JOB } from '../contract/jobs.js';
import { queueName } from '../contract/names.js';
import type { Outcome } from '../contract/results.js';

const NAME = 'stockade';
const MOST_IDS = 100;

/** Undefined where `stockade-client` is installed without it, as it may be by a program that does not trace. */
export const otel = (() => {
  try {
    return createRequire(import.meta.url)('@opentelemetry/api') as typeof Api;
  } catch {
    return undefined;
  }
})();

/** Asked for each time, since an SDK may be registered after this module loads, by another copy of the API. */
export const tracer = () => otel!.trace.getTracer(NAME);

/** Whether an SDK is registered in this thread. */
export const isTracing = () =>
  !!(otel?.trace.getTracerProvider() as ProxyTracerProvider | undefined)?.getDelegateTracer(NAME);

/** The name and attributes of a span about a call. It has only types and ids: any other field may be a secret. */
export function describeCall(
  operation: 'send' | 'process',
  shop: string,
  commands: { type: string; id: string }[],
  caller: string | undefined,
): [name: string, Attributes] {
  const lone = commands.length === 1 ? commands[0] : undefined;
  const attributes = {
    'messaging.system': 'bullmq',
    'messaging.destination.name': queueName(shop),
    'messaging.operation.type': operation,
    'messaging.batch.message_count': lone ? undefined : commands.length,
    'stockade.shop': shop,
    'stockade.caller': caller,
    'stockade.command.type': lone?.type,
    'stockade.command.id': lone?.id,
    'stockade.command.ids': lone ? undefined : commands.slice(0, MOST_IDS).map(({ id }) => id),
  };
  return [`${operation} ${lone?.type ?? BATCH_JOB}`, attributes];
}

/** Only the kind of error is recorded, since its text can quote what was sent. */
export function endFailed(span: Span, kind: string): void {
  span.setAttribute('error.type', kind).setStatus({ code: otel!.SpanStatusCode.ERROR }).end();
}

/** A rejection is an answer, and so no error. */
export function endAnswered(span: Span, outcomes: Outcome[]): void {
  const count = (status: Outcome['status']) => outcomes.filter((outcome) => outcome.status === status).length;
  if (outcomes.length === 1) {
    const { status, reason, replayed } = outcomes[0] as { status: string; reason?: string; replayed?: true };
    span.setAttributes({ 'stockade.status': status, 'stockade.reason': reason, 'stockade.replayed': replayed });
  } else if (outcomes.length > 1) {
    span.setAttributes({ 'stockade.accepted': count('accepted'), 'stockade.rejected': count('rejected') });
  }
  if (count('failed') > 0) endFailed(span, 'failed');
  else span.end();
}
