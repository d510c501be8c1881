export type ErrorCode =
  /** A bad option, read or cursor, a batch past its limits, or a malformed `enqueue`. Nothing was queued. */
  | 'invalid'
  /** No service has ever served this shop, or it was removed. Nothing was queued. */
  | 'unknown_shop'
  /** The backlog, Redis's memory or `maxPending` is at its limit. Nothing was queued, so try again later. */
  | 'overloaded'
  /** Redis is away or unsafe, the shop has stopped after a loss, or the client is closed. Nothing was queued. */
  | 'unavailable'
  /** No result came in time, or the job failed. It may still take effect, so send it again with the same `id`. */
  | 'outcome_unknown'
  /** The events after this cursor were pruned. */
  | 'cursor_expired'
  /** The journal is no longer the one that this cursor was read from. */
  | 'cursor_diverged'
  /** `enqueue` was given an id that was used for other content. Nothing was queued. */
  | 'id_conflict'
  /** `enqueue` was given an id that was accepted once, and whose result was pruned. Nothing was queued. */
  | 'id_pruned';

/** Everything that goes wrong other than a rejection, which is a result. */
export class StockadeError extends Error {
  override readonly name = 'StockadeError';
  /** The command concerned, or the first of a batch. */
  readonly id?: string;
  /** Every command concerned. */
  readonly ids: string[];
  /** Where `enqueue` refused an id: the message of the rejection that `send` would have resolved with. */
  declare rejection?: string;

  constructor(
    readonly code: ErrorCode,
    message: string,
    { ids = [], cause }: { ids?: string[]; cause?: unknown } = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.id = ids[0];
    this.ids = ids;
  }

  /** A program can hold several copies of this class: from two packages, as an ES module and as CommonJS. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== StockadeError) return super[Symbol.hasInstance](value);
    return value instanceof Error && value.name === 'StockadeError';
  }
}

export function messageOf(error: unknown): string {
  const { message, code } = (error ?? {}) as { message?: string; code?: string };
  return message || code || String(error);
}
