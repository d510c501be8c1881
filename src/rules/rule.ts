import type { AcceptedFacts, Command, CommandType, ReasonOf } from '../contract/commands.js';
import type { Reason, ReasonFacts } from '../contract/reasons.js';
import type { Scope, State } from './state.js';

export class Refusal<R extends Reason = Reason> {
  constructor(
    readonly reason: R,
    readonly facts: object,
    /** Where an expiring hold could lift this refusal. */
    readonly liftedBy: Scope | undefined,
  ) {}
}

export function refuse<R extends Reason>(reason: R, facts: ReasonFacts<R>, liftedBy?: Scope): Refusal<R> {
  return new Refusal(reason, facts, liftedBy);
}

export interface Rule<T extends CommandType> {
  /** Announces what `decide` will probably read. It only saves round trips: a read that it omits still works. */
  peek(state: State, command: Command<T>): void;
  decide(state: State, command: Command<T>): AcceptedFacts<T> | Refusal<ReasonOf<T>>;
}

export type Rules<T extends CommandType> = { [Type in T]: Rule<Type> };
