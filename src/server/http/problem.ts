import { STATUS_CODES } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import type { ErrorCode, StockadeError } from '../../contract/errors.js';
import { type Unrecorded, UNRECORDED } from '../../contract/results.js';
import { explain } from '../../contract/values.js';

export const PROBLEM_TYPE = 'application/problem+json; charset=utf-8';

/** Every `code` that a problem can carry, with its status. */
export const problemStatus = {
  /** Malformed JSON, command, type, id or query. */
  invalid: 400,
  /** The key is missing, wrong or revoked. */
  unauthorized: 401,
  /** The key is for another shop, or lacks the `missingScopes`. */
  forbidden: 403,
  /** No such route, or nothing with that id. */
  not_found: 404,
  /** The shop was not added, and is not in this process's `STOCKADE_SHOPS`. */
  unknown_shop: 404,
  /** `Allow` lists the methods that the route takes. */
  method_not_allowed: 405,
  /** The request took over 30 s to arrive. */
  request_timeout: 408,
  /** The events after the cursor were pruned. */
  cursor_expired: 410,
  /** The journal is no longer the one that the cursor was read from. */
  cursor_diverged: 410,
  /** The `id` was accepted once, and its result was pruned. Nothing happens. */
  id_pruned: 410,
  /** The body is over 1 MiB. */
  too_large: 413,
  /** The body is not `application/json`. */
  unsupported_media_type: 415,
  /** The `id` was used with other content. */
  id_conflict: 422,
  /** The URL and headers are over 16 KiB. */
  headers_too_large: 431,
  /** A bug in the service. Its log has the cause. */
  internal: 500,
  /** Not queued, because a limit is reached. */
  overloaded: 503,
  /** Not queued, because Redis is away or unfit, or the process is stopping. */
  unavailable: 503,
  /** No result within `STOCKADE_TIMEOUT_MS`, or its job failed. It may still take effect. */
  outcome_unknown: 504,
} satisfies Record<ErrorCode | (string & {}), number>;

export type ProblemCode = keyof typeof problemStatus;

/** A refusal, as RFC 9457 describes. It is an error so that a route can throw it. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    detail: string,
    private readonly facts: object = {},
    private readonly headers: Record<string, string> = {},
  ) {
    super(detail);
  }

  static of({ code, message, rejection, id, ids }: StockadeError): Problem {
    const reason = UNRECORDED.find((unrecorded) => unrecorded === code);
    if (reason) return Problem.rejection(reason, rejection ?? message, id);
    const which = { id, ...(ids.length > 1 && { ids }) };
    // Only the shops of this process get as far as its client, so Redis has come back empty and is not yet prepared.
    if (code === 'unknown_shop') return new Problem('unavailable', 'Redis does not know the shop yet', which);
    return new Problem(code, message, which);
  }

  /** A rejection that is not recorded is an error in HTTP, and keeps the fields that it has as a result. */
  static rejection(reason: Unrecorded['reason'], message: string, id?: string | null): Problem {
    return new Problem(reason, message, { id: id ?? undefined, reason, message });
  }

  get status(): number {
    return problemStatus[this.code];
  }

  toJSON() {
    const { status, code, message: detail } = this;
    return { type: 'about:blank', title: STATUS_CODES[status], status, code, detail, ...this.facts };
  }

  send(reply: FastifyReply): void {
    if (this.status === 503) reply.header('retry-after', '1');
    reply.code(this.status).headers(this.headers).type(PROBLEM_TYPE).send(JSON.stringify(this));
  }
}

/** A name from a URL, which can be of any length, for a problem's detail. */
export const quoted = (name: string) => JSON.stringify(name.slice(0, 100));

/** What a request gave, as its schema reads it. */
export function checked<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new Problem('invalid', explain(parsed.error));
  return parsed.data;
}
