import type { z } from 'zod';
import type { AcceptedFacts, Command, Reason, ReasonFacts, Step, StepType } from '../contract/commands.js';
import type { DryRun } from '../contract/dry-run.js';
import type { EventType, Journalled, ShopEvent } from '../contract/events.js';
import type { IndexManifest, Manifest, PluginStep, PluginType, TableManifest } from '../contract/plugins.js';
import type { Rejected, Unrecorded } from '../contract/results.js';
import type { OrderView } from '../contract/subjects/orders.js';
import type { SaleView } from '../contract/subjects/sales.js';
import type { UserSummary } from '../contract/subjects/users.js';
import type { Metadata } from '../contract/values.js';

/* What a plug-in's author works with. docs/plugins.md is the guide. */

/** What `tx.reject` gives. Return it. */
export interface Rejection<Reason extends string = string, Facts extends object = object> {
  /** Only for its type. A symbol would differ between `stockade` and `stockade-client`, which a caller may mix. */
  readonly '~rejection': [Reason, Facts];
}

export type DeepReadonly<T> = T extends object ? { readonly [Name in keyof T]: DeepReadonly<T[Name]> } : T;

type AnyStepType = StepType | PluginType;

/** Inferring only the type leaves the other fields to be checked, so an unknown one does not compile. */
type StepOf<T> = { type: T } & (T extends StepType ? Step<T> : PluginStep);

type Ran<T> = T extends StepType
  ? { type: T; status: 'accepted' } & AcceptedFacts<T>
  : { type: T; status: 'accepted'; [fact: string]: unknown };

type WithoutId<Result> = Result extends unknown ? Omit<Result, 'id' | 'replayed'> : never;

type Refused<T> = T extends StepType
  ? WithoutId<Rejected<T>>
  : { type: T; status: 'rejected'; reason: string; [fact: string]: unknown };

/** The shop, as the present commit has it. It is good only until the function that was given it returns. */
export interface Tx {
  /** The id of the command, or of its transaction. It is the default `orderId` of a `place-order` step. */
  readonly id: string;
  /** Milliseconds by the shop's clock. It stands still during a commit. */
  readonly now: number;
  /** True in a dry run. Reject there if your result would give away a secret, such as the next card of a deck. */
  readonly dryRun: boolean;
  /**
   * A number from 0 up to 1. It comes from a secret of the worker's process, so no caller can foresee it or steer it by
   * choosing ids. A rule that the worker runs again gets the same numbers, and a dry run gets other ones.
   */
  random(): number;
  /**
   * Runs any command but a transaction, without an `id`, and gives its result. If it is rejected, so is the whole
   * command, with that reason.
   */
  run<T extends AnyStepType>(step: StepOf<T>): Ran<T>;
  /** As `run`, but a rejection is only returned, and only that step is undone. */
  attempt<T extends AnyStepType>(step: StepOf<T>): Ran<T> | Refused<T>;
  /** The user as of this commit, or null. It has no `items` or `listings`, and no `assets` from 2,048 kinds on. */
  user(userId: string): UserSummary | null;
  /** The sale as of this commit, or null. */
  sale(saleId: string): SaleView | null;
  /** The order as of this commit, or null. */
  order(orderId: string): OrderView | null;
  /**
   * Makes a rejection, which you must return. All that the command did is undone. A reason is a word such as
   * `no_spins_left`, of up to 64 characters.
   */
  reject<const Reason extends string, Facts extends object = Record<never, never>>(
    reason: Reason,
    facts?: Facts,
  ): Rejection<Reason, Facts>;
  /**
   * Journals the event `<plug-in>.<type>`. It is in the history of each user that it names as `userId`, `fromId`,
   * `toId`, `buyerId`, `sellerId` or `payerId`, and a webhook keeps its order for each.
   */
  emit<Facts extends z.ZodRawShape>(event: PluginEventDeclaration<Facts>, facts: z.input<z.ZodObject<Facts>>): void;
  emit(type: string, facts?: object): void;
  /**
   * Runs a step once, at a time in milliseconds, and gives the id under which its result will be. It replaces any timer
   * with the same key. Each plug-in has its own keys. A time that has passed runs in a later commit.
   */
  schedule<T extends AnyStepType>(key: string, at: number, step: StepOf<T>): string;
  /** Deletes the timer with this key. */
  unschedule(key: string): void;
}

/** Rows are frozen. To change one, `set` a copy. */
export interface Rows<Row, Input = Row, IndexName extends string = string> {
  /** The row, or undefined. It is frozen: to change it, `set` a copy. */
  get(key: string): DeepReadonly<Row> | undefined;
  /** The row must fit the schema, and be plain JSON. Keep a time as milliseconds. */
  set(key: string, row: DeepReadonly<Input>): void;
  /** Deletes the row. */
  delete(key: string): void;
  /** The first rows of a group of an index: 100 by default, and at most 1,000. */
  find(
    index: IndexName,
    options?: { group?: string | number | boolean; limit?: number },
  ): { key: string; row: DeepReadonly<Row> }[];
}

/** How a table reaches its rows through a `Tx`. A plug-in may have its own copy of this module. */
export const ROWS: unique symbol = Symbol.for('stockade rows');

type FieldOf<Schema extends z.ZodObject> = keyof z.output<Schema> & string;

export interface TableOptions<Schema extends z.ZodObject, IndexName extends string> {
  /** A `z.object`. `RowOf<typeof t>` is its type. */
  row: Schema;
  /** Lets callers with the scope `read` read it, with `shop.row` and `shop.rows`. Default: false. */
  readable?: boolean;
  /**
   * By name, each `{ group, order, descending }`. Rows are found by the value of the field `group`, or are all one
   * group. The field `order`, a number or text, sorts a group before the keys do. `descending` puts the highest number
   * first. A row that lacks either field is left out.
   */
  indexes?: Record<IndexName, IndexManifest<FieldOf<Schema>>>;
  /**
   * The fields that `stockade erase` empties. Each must be optional or allow `''`. A row belongs to its `userId`, or
   * else to its key. `{ fields, user: 'ownerId' }` names another field.
   */
  personal?: FieldOf<Schema>[] | { fields: FieldOf<Schema>[]; user?: FieldOf<Schema> };
  /**
   * A field with a time in milliseconds. Once that is old enough, the row moves to the archive, or `stockade prune`
   * deletes it. Other rows stay until you delete them.
   */
  settledAt?: FieldOf<Schema>;
  /** Turns a row that an earlier version of the plug-in wrote into one that fits `row`. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- The old shape is no longer declared anywhere.
  upgrade?: (row: any, fromVersion: number) => z.input<Schema>;
}

export interface PluginTable<Schema extends z.ZodObject = z.ZodObject, IndexName extends string = string> {
  (tx: Tx): Rows<z.output<Schema>, z.input<Schema>, IndexName>;
  readonly tableName: string;
  readonly row: Schema;
  readonly upgrade: ((row: unknown, fromVersion: number) => unknown) | undefined;
  readonly manifest: TableManifest;
}

/** The type of a table's rows, as in `shop.row<RowOf<typeof spins>>('wheel.spins', key)`. */
export type RowOf<Table extends { row: z.ZodObject }> = z.output<Table['row']>;

export interface PluginCommand<Name extends string = string, Input = never, Outcome = unknown> {
  readonly name: Name;
  readonly fields: z.ZodObject;
  readonly manifest: Manifest['commands'][string];
  readonly decide: (tx: Tx, fields: never) => Outcome;
  /** Only for its type. */
  readonly input?: (fields: Input) => void;
}

export interface PluginEventDeclaration<Facts extends z.ZodRawShape = z.ZodRawShape> {
  readonly name: string;
  readonly facts: z.ZodObject<Facts>;
}

/** Each runs before a command, also as a step. It gets the checked command, with its transaction's metadata. */
export type BeforeHooks = {
  [T in StepType]?: (tx: Tx, command: Omit<Command<T>, 'id'>) => Rejection | undefined | void;
} & Record<PluginType, (tx: Tx, command: PluginStep) => Rejection | undefined | void>;

export type PluginEvent = Journalled & { type: PluginType; [fact: string]: unknown };

type NounOf<Type> = Type extends `${infer Noun}.${string}` ? Noun : never;

/** Each runs in the commit of an event, whatever caused it. The type of a plug-in's event is spelled in full. */
export type OnHooks<Types extends string> = {
  [T in Types]: T extends Exclude<EventType, 'user.erased'>
    ? (tx: Tx, event: ShopEvent<T>) => void
    : NounOf<T> extends NounOf<EventType>
      ? 'There is no such event for a hook'
      : (tx: Tx, event: PluginEvent) => void;
};

export interface Plugin<
  Name extends string = string,
  Commands extends PluginCommand = PluginCommand,
  Methods = unknown,
> {
  readonly name: Name;
  readonly version: number;
  readonly commands: readonly Commands[];
  readonly tables: readonly PluginTable[];
  readonly events: readonly PluginEventDeclaration[];
  readonly before: Readonly<Record<string, (tx: Tx, command: never) => unknown>>;
  readonly on: Readonly<Record<string, (tx: Tx, event: never) => unknown>>;
  readonly manifest: Manifest;
  /** Only for its type. */
  readonly '~methods'?: Methods;
  readonly '~dryRuns'?: { [Name in keyof Methods]: DryRunOf<Methods[Name]> };
}

type DryRunOf<Method> = Method extends (fields: infer Fields) => Promise<infer Verdict>
  ? (fields: Fields) => Promise<DryRun<Verdict>>
  : never;

/** A rule may hand on the result of a step, whether accepted or rejected. */
type AcceptedFactsIn<Outcome> = Outcome extends Rejection | { status: 'rejected' }
  ? never
  : Outcome extends { status: 'accepted' }
    ? { [Fact in keyof Outcome as Exclude<Fact, 'type' | 'status'>]: Outcome[Fact] }
    : Outcome extends object
      ? Outcome
      : object;
/** TypeScript merges a rule's rejections into any `{}` that it also returns, so its reasons are then unknown. */
type RejectionsIn<Outcome> =
  Outcome extends Rejection<infer Reason, infer Facts>
    ? { reason: Reason } & Facts
    : [Outcome, keyof Outcome] extends [object, never]
      ? { reason: string }
      : never;
type BuiltInRejection = { [R in Reason]: { reason: R } & ReasonFacts<R> }[Reason];

/** The result of a plug-in's command. Any step that it runs may be what rejects it. */
export type PluginResult<Type extends string = PluginType, Outcome = Record<string, unknown> | AnyRejection> =
  | ({ id: string; type: Type; replayed?: true } & (
      | ({ status: 'accepted' } & AcceptedFactsIn<Outcome>)
      | ({ status: 'rejected' } & (RejectionsIn<Outcome> | BuiltInRejection))
    ))
  | Unrecorded;

type AnyRejection = Rejection<string, Record<string, unknown>>;

export type CamelCase<Name> = Name extends `${infer First}-${infer Rest}`
  ? `${First}${Capitalize<CamelCase<Rest>>}`
  : Name;

export type MethodsOf<PluginName extends string, Commands extends PluginCommand> = {
  [C in Commands as CamelCase<C['name']>]: C extends PluginCommand<infer Name, infer Input, infer Outcome>
    ? (
        fields: Input & { id: string | number; metadata?: Metadata | undefined },
      ) => Promise<PluginResult<`${PluginName}.${Name}`, Outcome>>
    : never;
};

/**
 * What `shop.plugin(it)` gives: a method for each of its commands. The plug-in carries their types, because a client
 * that worked them out would not fit the type of the other package's client.
 */
export type PluginMethods<P extends Plugin> = NonNullable<P['~methods']>;
export type PluginDryRuns<P extends Plugin> = NonNullable<P['~dryRuns']>;
