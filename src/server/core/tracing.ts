import { setTimeout as sleep } from 'node:timers/promises';
import { diag, DiagLogLevel, type ProxyTracerProvider, trace } from '@opentelemetry/api';
import type { Logger } from 'pino';
import { messageOf } from '../../contract/errors.js';
import { isTracing } from '../../queue/spans.js';
import { Warnings } from '../../queue/warnings.js';

const FLUSH_MS = 1_500;

const variable = (name: string) => process.env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
const otlpVariable = (name: string) => variable(`EXPORTER_OTLP_TRACES_${name}`) ?? variable(`EXPORTER_OTLP_${name}`);

/** Registers an SDK if the standard variables ask for one, unless the user has preloaded their own. */
export async function startTracing(log: Logger): Promise<void> {
  const exporter = variable('TRACES_EXPORTER') ?? (otlpVariable('ENDPOINT') ? 'otlp' : 'none');
  if (exporter === 'none' || variable('SDK_DISABLED') === 'true' || isTracing()) return;
  if (exporter === 'otlp' ? otlpVariable('PROTOCOL') === 'grpc' : exporter !== 'console') {
    return log.warn(
      'Tracing is off: OTEL_TRACES_EXPORTER may be otlp, over HTTP, or console. For any other, preload an SDK',
    );
  }

  const warnings = new Warnings(log);
  const warn = (...causes: unknown[]) => warnings.warn('Tracing', causes.map(messageOf).join(' '));
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);

  const [sdk, { OTLPTraceExporter }, resources] = await Promise.all([
    import('@opentelemetry/sdk-trace-node'),
    import('@opentelemetry/exporter-trace-otlp-http'),
    import('@opentelemetry/resources'),
  ]);
  const resource = resources
    .defaultResource()
    .merge(resources.resourceFromAttributes({ 'service.name': 'stockade' }))
    .merge(resources.detectResources({ detectors: [resources.envDetector] }));
  const spans = new sdk.BatchSpanProcessor(
    exporter === 'otlp' ? new OTLPTraceExporter() : new sdk.ConsoleSpanExporter(),
  );
  // Every parent is passed by hand, which spares each promise the cost of an active context.
  new sdk.NodeTracerProvider({ resource, spanProcessors: [spans] }).register({ contextManager: null });
  log.info(`Tracing is on, with the ${exporter} exporter`);
}

/** Sends the last spans. A preloaded SDK cannot do so itself, since signals do not reach a thread. */
export async function flushTraces(log: Logger): Promise<void> {
  const provider = (trace.getTracerProvider() as ProxyTracerProvider).getDelegate() as { forceFlush?(): Promise<void> };
  await Promise.race([provider.forceFlush?.(), sleep(FLUSH_MS)]).catch((error: unknown) =>
    log.warn(`The last spans were not sent: ${messageOf(error)}`),
  );
}
