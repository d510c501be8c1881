// Preloaded into the service, which then cannot start if it loads any more of OpenTelemetry than the API.
import { register } from 'node:module';

const hook = `export function resolve(specifier, context, next) {
  if (/^@opentelemetry.(?!api$)/.test(specifier)) throw new Error('An SDK was loaded');
  return next(specifier, context);
}`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
