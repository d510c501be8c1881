import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, onSendHookHandler } from 'fastify';

const OWN_PATH = /^\/(v1|admin|docs|openapi\.json|metrics|healthz|readyz|)([/?]|$)/;

/** Serves every route under `basePath` as well, for a proxy that passes its prefix on. */
export function serveUnder(server: FastifyInstance, basePath: string): void {
  if (!basePath) return;
  server.server.prependListener('request', (request: IncomingMessage) => {
    const rest = request.url!.slice(basePath.length);
    // The prefix may itself be one of our paths, such as /admin.
    if (request.url!.startsWith(basePath) && OWN_PATH.test(rest)) request.url = rest;
  });
}

/** An `onSend` hook that edits pages, and passes anything else on. */
export function editingPages(edit: (html: string, url: string) => string): onSendHookHandler {
  return ({ url }, reply, payload, done) => {
    const isPage = typeof payload === 'string' && String(reply.getHeader('content-type')).startsWith('text/html');
    done(null, isPage ? edit(payload, url) : payload);
  };
}

/** Makes a page's links relative, so that they hold under whatever path a proxy shows it. */
export function relativeLinks(html: string, url: string): string {
  const depth = url.split('?')[0]!.split('/').length - 2;
  return html.replace(/(?<= (?:href|src)=")\//g, '../'.repeat(depth) || './');
}
