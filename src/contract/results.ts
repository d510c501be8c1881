import type { AcceptedFacts, CommandType, Reason, ReasonFacts, ReasonOf, RejectedFacts } from './commands.js';

export interface Decided<T extends CommandType> {
  id: string;
  type: T;
  /** Set when this `id` was decided before, and this is that first result. */
  replayed?: true;
}

export type Accepted<T extends CommandType = CommandType> = T extends unknown
  ? Decided<T> & { status: 'accepted' } & AcceptedFacts<T>
  : never;

type Because<R extends Reason> = R extends unknown ? { status: 'rejected'; reason: R } & ReasonFacts<R> : never;

export type Rejected<T extends CommandType = CommandType> = T extends unknown
  ? Decided<T> & Because<ReasonOf<T>> & RejectedFacts<T>
  : never;

/** The reasons of the rejections that any command can get, and that are not recorded. */
export const UNRECORDED = ['invalid', 'id_conflict', 'id_pruned'] as const satisfies Unrecorded['reason'][];

/** A rejection that is not recorded and changes nothing. `id` and `type` are null where they are unreadable. */
export interface Unrecorded {
  id: string | null;
  type: string | null;
  status: 'rejected';
  reason: 'invalid' | 'id_conflict' | 'id_pruned';
  message: string;
  replayed?: undefined;
}

export type RecordedResult<T extends CommandType = CommandType> = Accepted<T> | Rejected<T>;

interface Kept {
  /** A command with this `id` and other content was queued too. It was dropped, and this is not its result. */
  conflict?: true;
}
type KeptRejection<T extends CommandType, R extends Reason> = R extends unknown
  ? Decided<T> & Because<R> & RejectedFacts<T> & Kept
  : never;
/**
 * A result as it is read by its id. Its members are made one by one, so that both packages have them in the same order.
 * TypeScript would otherwise take seconds to compare their clients.
 */
export type KeptResult = { [T in CommandType]: (Accepted<T> & Kept) | KeptRejection<T, ReasonOf<T>> }[CommandType];

export type Result<T extends CommandType = CommandType> = RecordedResult<T> | Unrecorded;

/** It goes by the reason, since a plug-in's rejection may have a `message` too. */
export const isUnrecorded = (result: Result & { status: 'rejected' }): result is Unrecorded =>
  (UNRECORDED as readonly string[]).includes(result.reason);

/** A command of a batch that has no result in the batch's answer. It is safe to send again. */
export interface Failure {
  id: string;
  type: CommandType;
  status: 'failed';
  /** The results before it were too large. Without this it met damaged data, and waits as a failed job. */
  leftOut?: true;
  message: string;
}

/** What a batch reports for each of its commands. */
export type Outcome = Result | Failure;

export const isLeftOut = (outcome: Outcome) => outcome.status === 'failed' && outcome.leftOut === true;
