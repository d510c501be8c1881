import type { Lists, LookUps, Page, PageOf, QueryInput } from '../../../contract/reads.js';
import type { ShopView } from '../../../contract/shops.js';
import type { ProblemCode } from '../../http/problem.js';
import type { Shown } from '../answers.js';
import { type Params, queryOf, withParams } from './urls.js';

const READ_WITHIN_MS = 10_000;
const WRITE_WITHIN_MS = 60_000;

/** An event of the document: the service no longer takes the key. */
export const LOGGED_OUT = 'stockade:logged-out';

/** Without a `code`, the service did not answer, or something else did in its place. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly code?: ProblemCode,
  ) {
    super(message);
  }
}

export async function call<T>(url: string, init: RequestInit & { headers?: Record<string, string> }): Promise<T> {
  let response: Response, body: unknown;
  try {
    response = await fetch(url, { ...init, headers: { ...init.headers, 'x-requested-with': 'console' } });
    body = await response.json();
  } catch {
    throw new ApiError('The service is not answering');
  }
  if (response.ok) return body as T;
  const { detail = `The answer was ${response.status}`, code } = body as { detail?: string; code?: ProblemCode };
  if (code === 'unauthorized') document.dispatchEvent(new Event(LOGGED_OUT));
  throw new ApiError(detail, code);
}

const limited = (signal: AbortSignal | undefined, withinMs: number) =>
  AbortSignal.any([...(signal ? [signal] : []), AbortSignal.timeout(withinMs)]);

/** The query goes in a header, since proxies log URLs, and it may have a voucher or a customer's id. */
export function get<T>(path: string, params: Params, signal: AbortSignal, withinMs = READ_WITHIN_MS): Promise<T> {
  return call(withParams(`api/${path}`), {
    headers: { 'x-query': queryOf(params) },
    // Otherwise the browser would send reads of the same URL one at a time.
    cache: 'no-store',
    signal: limited(signal, withinMs),
  });
}

export function post<T>(
  path: string,
  body: object,
  { signal, withinMs = WRITE_WITHIN_MS }: { signal?: AbortSignal; withinMs?: number } = {},
): Promise<T> {
  return call(withParams(`api/${path}`), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: limited(signal, withinMs),
  });
}

/** Reads from one shop, until `signal` says that nobody wants the answers. */
export class Reader {
  constructor(
    private readonly shop: string,
    private readonly signal: AbortSignal,
  ) {}

  get<T>(path: string, params: Params = {}, withinMs?: number): Promise<T> {
    return get(`shops/${this.shop}/${path}`, params, this.signal, withinMs);
  }

  /** A read that is sent as a POST. */
  ask<T>(path: string, body: object): Promise<T> {
    return post(`shops/${this.shop}/${path}`, body, { signal: this.signal, withinMs: READ_WITHIN_MS });
  }

  shopList(paging: Params): Promise<Page<ShopView>> {
    return get('shop-list', paging, this.signal);
  }

  async lookUp<R extends keyof LookUps>(name: R, id: string, options?: QueryInput<R>): Promise<Shown<R> | null> {
    return (await this.get<{ found: Shown<R> | null }>(name, { ...(options as Params), id })).found;
  }

  list<R extends keyof Lists>(
    name: R,
    query: QueryInput<R> & (R extends 'sales' ? { state?: string } : unknown),
  ): Promise<R extends 'orders' | 'sales' ? Page<Shown<R>> : PageOf<R>> {
    return this.get(name, query);
  }
}
