import type { AcceptedFacts, CommandInput, CommandType, Step, StepType } from '../contract/commands.js';
import type { PluginStep } from '../contract/plugins.js';
import type { Lists, LookUps, PageOf, QueryInput, View } from '../contract/reads.js';
import type { Accepted, Failure, Rejected, Result, Unrecorded } from '../contract/results.js';
import type { UserSummary, UserView } from '../contract/subjects/users.js';
import type { CamelCase } from '../plugin/types.js';

export type Id = string | number;
/** What a command's own method takes. */
export type CommandFields<T extends CommandType> = Omit<CommandInput<T>, 'type'>;

/** An entry of an accepted transaction's `results`. */
export type StepResult<T extends StepType = StepType> = T extends unknown
  ? { type: T; status: 'accepted' } & AcceptedFacts<T>
  : never;

/** The result of a transaction of these steps, whose `results` are typed by place. */
export type TransactionResult<Steps extends readonly Step[] = Step[]> =
  | (Omit<Accepted<'transaction'>, 'results'> & { results: StepResults<Steps> })
  | Rejected<'transaction'>
  | Unrecorded;
type StepResults<Steps extends readonly Step[]> = { -readonly [I in keyof Steps]: StepResult<Steps[I]['type']> };

/** Infers `Given` from an argument, yet checks that against `Shape`. Against `Given`, an unknown field would pass. */
export type Checked<Given, Shape> = [Given] extends [never] ? Given : Shape;

export type Transaction<Steps> = Omit<CommandFields<'transaction'>, 'commands'> & {
  commands: Checked<Steps, readonly Step[]>;
};

export type Outcomes<Commands extends readonly CommandInput[]> = {
  -readonly [I in keyof Commands]: ResultOf<Commands[I]> | Failure;
};
type ResultOf<Command extends CommandInput> = Command extends { commands: infer Steps extends readonly Step[] }
  ? TransactionResult<Steps>
  : Result<Command['type']>;

/** A method for each command: `placeOrder` for `place-order`, and so on. */
export type CommandMethods = {
  [T in StepType as CamelCase<T>]: (fields: CommandFields<T>) => Promise<Result<T>>;
} & {
  transaction<const Steps extends readonly Step[]>(fields: Transaction<Steps>): Promise<TransactionResult<Steps>>;
};

/** A method for each read. `user` is spelled out, since what it gives depends on its options. */
export type ReadMethods = {
  [R in Exclude<keyof LookUps, 'user'>]: (id: Id, options?: QueryInput<R>) => Promise<View<R> | null>;
} & {
  [R in Exclude<keyof Lists, 'events' | 'rows'>]: (
    ...query: object extends QueryInput<R> ? [query?: QueryInput<R>] : [query: QueryInput<R>]
  ) => Promise<PageOf<R>>;
} & {
  /** Throws `invalid` for a user with more than `limits.userListItems` items and listings, unless `lists` is false. */
  user(id: Id, options?: { lists?: true }): Promise<UserView | null>;
  user(id: Id, options: { lists: false }): Promise<UserSummary | null>;
  user(id: Id, options?: { lists?: boolean }): Promise<View<'user'> | null>;
};

export type EventsOptions = QueryInput<'events'> & {
  /** Ends the wait early, as if `waitMs` had run out. */
  signal?: AbortSignal | undefined;
};

/** A plug-in's command, for a caller that does not have the plug-in's types. */
export type PluginInput = PluginStep & { id: Id };

export type MixedTransaction = Omit<CommandInput<'transaction'>, 'commands'> & {
  commands: readonly (Step | PluginStep)[];
};

export type AnyInput = CommandInput | PluginInput | MixedTransaction;
