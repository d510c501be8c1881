import type { onSendHookHandler } from 'fastify';

/** Lets a page load only from this service. The two pages that libraries draw need inline styles. */
export function pageHeaders({ inlineStyles = false } = {}) {
  const policy = [
    "default-src 'self'",
    `style-src 'self'${inlineStyles ? " 'unsafe-inline'" : ''}`,
    "img-src 'self' data:",
    "object-src 'none'",
    "base-uri 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  return {
    'content-security-policy': policy.join('; '),
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
  };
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
