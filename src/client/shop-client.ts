import type { z } from 'zod';
import { type CommandInput, type CommandType, commandTypes } from '../contract/commands.js';
import { StockadeError } from '../contract/errors.js';
import type { EventPage } from '../contract/events.js';
import {
  type Lists,
  lists,
  type LookUps,
  lookUps,
  type PageOf,
  type QueryInput,
  type ReadName,
  type View,
} from '../contract/reads.js';
import type { Failure, Outcome, Result } from '../contract/results.js';
import type { UserSummary, UserView } from '../contract/subjects/users.js';
import { explain, id as idSchema } from '../contract/values.js';
import type { RedisTarget } from '../redis/target.js';
import { allReads } from '../rules/index.js';
import { Dispatcher } from './dispatcher.js';
import { Reader } from './reader.js';
import type { SenderOptions } from './sender.js';

type Id = string | number;
type CamelCase<Name> = Name extends `${infer First}-${infer Rest}` ? `${First}${Capitalize<CamelCase<Rest>>}` : Name;

/** A method for each command: `placeOrder` for `place-order`, and so on. */
export type CommandMethods = {
  readonly [T in CommandType as CamelCase<T>]: (command: Omit<CommandInput<T>, 'type'>) => Promise<Result<T>>;
};

/** Only the types are inferred, so an unknown field is still an error. */
type Batch<Types extends readonly CommandType[]> = readonly [
  ...{ [I in keyof Types]: CommandInput<Types[I]> & { type: Types[I] } },
];
type Outcomes<Types extends readonly CommandType[]> = { -readonly [I in keyof Types]: Result<Types[I]> | Failure };

export const methodNameOf = (type: CommandType) =>
  type.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()) as keyof CommandMethods;

function check<T>(schema: z.ZodType<T>, input: unknown, subject = ''): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new StockadeError('invalid', `${subject}${explain(parsed.error)}`);
  return parsed.data;
}

const checkId = (id: Id) => check(idSchema, id, 'id ');

/** A method for each read. `user` is spelled out, since what it gives depends on its options. */
export type ReadMethods = {
  readonly [R in Exclude<keyof LookUps, 'user'>]: (id: Id, options?: QueryInput<R>) => Promise<View<R> | null>;
} & {
  readonly [R in Exclude<keyof Lists, 'events'>]: (
    ...query: object extends QueryInput<R> ? [query?: QueryInput<R>] : [query: QueryInput<R>]
  ) => Promise<PageOf<R>>;
} & {
  /** Throws `invalid` for a user with more than `limits.userListItems` items and listings, unless `lists` is false. */
  user(id: Id, options?: { lists?: true }): Promise<UserView | null>;
  user(id: Id, options: { lists: false }): Promise<UserSummary | null>;
  user(id: Id, options?: { lists?: boolean }): Promise<View<'user'> | null>;
};

/** Gives the class the types of the methods that its constructor makes from the declarations. */
const WithDeclaredMethods = class {} as new () => CommandMethods & ReadMethods;

/** Sends commands to one shop and reads its state. It connects when first used, and again after any outage. */
export class ShopClient extends WithDeclaredMethods {
  // Private at run time too, so that logging a client cannot print the Redis password.
  readonly #dispatcher: Dispatcher;
  readonly #reader: Reader;

  constructor(
    target: RedisTarget,
    readonly shop: string,
    options: Partial<SenderOptions> = {},
  ) {
    super();
    this.#dispatcher = new Dispatcher(target, shop, options);
    this.#reader = new Reader(target, shop);

    const define = (name: string, value: unknown) =>
      name in this || Object.defineProperty(this, name, { value, writable: true, configurable: true });
    const read = (name: ReadName, checked: () => unknown[]) =>
      this.#reader.read((...from) =>
        (allReads[name] as (...args: unknown[]) => Promise<unknown>)(...from, ...checked()),
      );
    for (const type of commandTypes) {
      define(methodNameOf(type), (fields: object) =>
        this.send(Object.assign({ type }, fields, { type }) as CommandInput),
      );
    }
    for (const { name, query } of Object.values(lookUps)) {
      define(name, (id: Id, options?: object) => read(name, () => [checkId(id), check<object>(query, options ?? {})]));
    }
    for (const { name, query } of Object.values(lists)) {
      define(name, (given?: object) => read(name, () => [check<object>(query, given ?? {})]));
    }
  }

  /** Resolves once Redis is reached and the shop is known to be served. */
  ready(): Promise<void> {
    return this.#dispatcher.ready();
  }

  /** Resolves with the result, whether accepted or rejected. Throws a `StockadeError` if there is none. */
  send<T extends CommandType>(command: CommandInput<T> & { type: T }): Promise<Result<T>>;
  send(command: CommandInput): Promise<Result>;
  send(command: unknown): Promise<Result> {
    return this.#dispatcher.send(command);
  }

  /** The commands are decided in order, and succeed or fail one by one. */
  sendBatch<Types extends readonly CommandType[]>(commands: Batch<Types>): Promise<Outcomes<Types>>;
  sendBatch(commands: readonly CommandInput[]): Promise<Outcome[]>;
  sendBatch(commands: readonly CommandInput[]): Promise<Outcome[]> {
    return this.#dispatcher.sendBatch(commands);
  }

  /** Resolves once the command is safely queued. A malformed one throws, as it would never get a result. */
  enqueue(command: CommandInput): Promise<{ id: string }> {
    return this.#dispatcher.enqueue(command);
  }

  /**
   * The events after `cursor`, which may be `now`, or from the oldest that is kept: all of them, or those about
   * `userId`. If there are none, waits up to `waitMs` for one.
   */
  async events(query: QueryInput<'events'> = {}): Promise<EventPage> {
    return this.#reader.events(check(lists.events.query, query));
  }

  /** Waits for calls under way, then disconnects. */
  async close(): Promise<void> {
    await Promise.all([this.#dispatcher.close(), this.#reader.close()]);
  }
}
