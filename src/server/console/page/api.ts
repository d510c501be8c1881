import type { Lists, LookUps, PageOf, QueryInput, View } from '../../../contract/reads.js';
import type { ProblemCode } from '../../http/problem.js';
import { type Params, withParams } from './urls.js';

const READ_WITHIN_MS = 10_000;
const WRITE_WITHIN_MS = 60_000;

/** Without a `code`, the service did not answer, or something else did in its place. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly code?: ProblemCode,
  ) {
    super(message);
  }
}

export async function call<T>(url: string, init: RequestInit): Promise<T> {
  let response: Response, body: unknown;
  try {
    response = await fetch(url, init);
    body = await response.json();
  } catch {
    throw new ApiError('The service is not answering');
  }
  if (response.ok) return body as T;
  const { detail = `The answer was ${response.status}`, code } = body as { detail?: string; code?: ProblemCode };
  throw new ApiError(detail, code);
}

export function get<T>(path: string, params: Params, signal: AbortSignal, withinMs = READ_WITHIN_MS): Promise<T> {
  return call(withParams(`api/${path}`, params), { signal: AbortSignal.any([signal, AbortSignal.timeout(withinMs)]) });
}

export function post<T>(shop: string, path: string, body: object): Promise<T> {
  return call(withParams(`api/shops/${shop}/${path}`), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(WRITE_WITHIN_MS),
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

  async lookUp<R extends keyof LookUps>(name: R, id: string, options?: QueryInput<R>): Promise<View<R> | null> {
    return (await this.get<{ found: View<R> | null }>(name, { ...(options as Params), id })).found;
  }

  list<R extends keyof Lists>(name: R, query: QueryInput<R>): Promise<PageOf<R>> {
    return this.get(name, query as Params);
  }
}
