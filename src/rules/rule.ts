import type { AcceptedFacts, CommandOrStep, CommandType, Reason, ReasonFacts, ReasonOf } from '../contract/commands.js';
import type { Cause, Draft } from '../store/draft.js';
import type { Scope } from '../tables/scopes.js';

/** What a command may have to wait for: whatever is due in a scope, or work that says whether it found any to do. */
export type Upkeep = Scope | ((draft: Draft) => boolean);

export class Rejection<R extends Reason = Reason> {
  constructor(
    readonly reason: R,
    readonly facts: object,
    /** Where something that is due could lift this rejection, or change its facts. */
    readonly liftedBy: readonly Upkeep[],
  ) {}
}

export function reject<R extends Reason>(reason: R, facts: ReasonFacts<R>, ...liftedBy: Upkeep[]): Rejection<R> {
  return new Rejection(reason, facts, liftedBy);
}

/** Checks each of a list. A row that is not loaded looks absent, so after a miss it goes on and asks for the others. */
export function checkEach<T, R>(draft: Draft, list: readonly T[], check: (entry: T, index: number) => R | undefined) {
  for (let i = 0; i < list.length; i++) {
    const rejection = check(list[i]!, i);
    if (rejection && !draft.missed) return rejection;
  }
  return undefined;
}

/** About what a step's result takes, apart from its long values. */
const BYTES_OF_STEP = 128;

/** A list of one short text is short too, such as an order's only seat or code. */
function isShort(value: unknown): boolean {
  const one: unknown = Array.isArray(value) && value.length === 1 && typeof value[0] === 'string' ? value[0] : value;
  return typeof one === 'string' ? one.length <= 256 : typeof one !== 'object';
}

/** Roughly the size of a result. It skips short values, which cannot make one large. */
export function bytesOfResult(result: object): number {
  const facts = result as Record<string, unknown>;
  let bytes = 0;
  for (const name in facts) {
    const value = facts[name];
    if (isShort(value)) continue;
    if (name !== 'results' || facts.type !== 'transaction') bytes += Buffer.byteLength(JSON.stringify(value));
    else for (const ofStep of value as object[]) bytes += BYTES_OF_STEP + bytesOfResult(ofStep);
  }
  return bytes;
}

/**
 * A run of checks, and then writes. If it rejects after all, they are undone. It touches only the draft, and may run
 * many times. The command's id and metadata are those of `draft.cause`, since a step shares its transaction's.
 */
export type Rule<T extends CommandType> = (
  draft: Draft,
  command: CommandOrStep<T>,
) => AcceptedFacts<T> | Rejection<ReasonOf<T>>;

export type Rules<T extends CommandType> = { [Type in T]: Rule<Type> };

/** The rules of some commands, whose types follow from the names given. */
export const rules = <T extends CommandType>(some: Rules<T>) => some;

/** A step has its transaction's metadata, with its own over that. */
export const causeOfStep = (cause: Cause, { metadata }: CommandOrStep): Cause =>
  metadata ? { ...cause, metadata: { ...cause.metadata, ...metadata } } : cause;
