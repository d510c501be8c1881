import type { FastifyRequest } from 'fastify';
import { type Caller, unauthorized } from './caller.js';
import { Problem } from './problem.js';

/**
 * Whom a route is for.
 * - `writer`: a key with any scope but `read`. The route asks for those of its commands, with `sourceOf`.
 * - `reader`: a key with `read`.
 * - `operator`: the same, also as a Basic password. Without `:shop` in its path, the route is taken to show every
 *   shop, and refuses a key that is for one.
 * - `viewer`: an operator of any shop, for a route that itself leaves out what the caller does not `see`.
 */
export type Access = 'writer' | 'reader' | 'operator' | 'viewer';

const NO_BEARER = unauthorized('Send a valid key, as Authorization: Bearer <key>');
const NO_PASSWORD = unauthorized(
  'Give a valid key as the password, with any user name',
  'Basic realm="Stockade", charset="UTF-8"',
);
const READ_ONLY = new Problem('forbidden', 'This key can only read');
const CROSS_SITE = new Problem('forbidden', "With a password, only this service's own pages may write, and as JSON");
const JSON_TYPE = /^application\/json\s*(;|$)/i;
const READ = ['read'] as const;

const takesPassword = (access: Access) => access === 'operator' || access === 'viewer';

export function keyIn({ headers: { authorization = '' } }: FastifyRequest, access: Access): Buffer | undefined {
  const space = authorization.indexOf(' ');
  const scheme = authorization.slice(0, space).toLowerCase();
  const credentials = authorization.slice(space + 1).trimStart();
  if (scheme === 'bearer') return Buffer.from(credentials, 'latin1');
  if (scheme !== 'basic' || !takesPassword(access)) return undefined;
  const pair = Buffer.from(credentials, 'base64');
  return pair.subarray(pair.indexOf(':') + 1);
}

/**
 * A browser adds a password by itself, even to a request that another site makes. That site cannot send JSON
 * without CORS headers, which only a proxy might add, and can never pass for the same origin.
 */
function mayBeForged({ method, headers }: FastifyRequest): boolean {
  if (method === 'GET' || method === 'HEAD' || !/^basic /i.test(headers.authorization!)) return false;
  return (
    !JSON_TYPE.test(headers['content-type'] ?? '') || (headers['sec-fetch-site'] ?? 'same-origin') !== 'same-origin'
  );
}

/** A browser holds a request back while it asks for a password, so the page would not learn that its key is revoked. */
const isOfOpenPage = ({ headers }: FastifyRequest) => Boolean(headers.authorization && headers['x-requested-with']);

/** Sets `request.caller`, or says why the route is not for this one. */
export function refusalOf(access: Access, request: FastifyRequest, caller: Caller | undefined): Problem | undefined {
  if (!caller) return takesPassword(access) && !isOfOpenPage(request) ? NO_PASSWORD : NO_BEARER;
  request.caller = caller;
  if (caller.shop !== undefined) {
    const { shop } = request.params as { shop?: string };
    // The answer is the same whether or not there is such a shop.
    const elsewhere = shop === undefined ? access !== 'viewer' : shop !== caller.shop;
    if (elsewhere) return new Problem('forbidden', `This key is only for the shop "${caller.shop}"`);
  }
  if (access === 'writer') return caller.scopes.some((scope) => scope !== 'read') ? undefined : READ_ONLY;
  return takesPassword(access) && mayBeForged(request) ? CROSS_SITE : caller.refusal(READ);
}
