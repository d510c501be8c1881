import type { ServerResponse } from 'node:http';
import { type Context, context, propagation, SpanKind, trace } from '@opentelemetry/api';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { endFailed, tracer } from '../../queue/spans.js';

/** Probes, scrapes and the pages' polling would only be noise. */
const isTraced = ({ method, routeOptions: { url } }: FastifyRequest) =>
  url !== undefined && (method === 'POST' || url.startsWith('/v1/'));

/** Gives each request of the API a span, under the caller's `traceparent` if it sent one. */
export function traceRequests(server: FastifyInstance): void {
  server.addHook('onRequest', (request, { raw: response }, done) => {
    // A preloaded SDK may have made the span already.
    if (trace.getActiveSpan()) request.trace = context.active();
    else if (isTraced(request)) request.trace = startSpan(request, response);
    done();
  });
}

function startSpan({ method, routeOptions, headers }: FastifyRequest, response: ServerResponse): Context {
  const parent = propagation.extract(context.active(), headers);
  const attributes = { 'http.request.method': method, 'http.route': routeOptions.url };
  const span = tracer().startSpan(`${method} ${routeOptions.url}`, { kind: SpanKind.SERVER, attributes }, parent);
  response.once('close', () => {
    if (!response.headersSent) return endFailed(span, 'caller_gone');
    span.setAttribute('http.response.status_code', response.statusCode);
    if (response.statusCode >= 500) endFailed(span, String(response.statusCode));
    else span.end();
  });
  return trace.setSpan(parent, span);
}
