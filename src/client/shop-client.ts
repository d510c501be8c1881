import { readFileSync } from 'node:fs';
import type { Redis } from 'ioredis';
import { z } from 'zod';
import { type CommandInput, type CommandType, commandTypes, type Step } from '../contract/commands.js';
import type { DryRun } from '../contract/dry-run.js';
import { StockadeError } from '../contract/errors.js';
import type { EventPage } from '../contract/events.js';
import {
  type EventMatching,
  type EventPattern,
  type Handler,
  type HandlerFunction,
  type HandlerOptions,
  handlerOptions,
} from '../contract/handlers.js';
import type { Keys } from '../contract/names.js';
import { lists, lookUps, type Page, type QueryInput, type ReadName } from '../contract/reads.js';
import type { Outcome, Result } from '../contract/results.js';
import { explain, id as idSchema } from '../contract/values.js';
import type { Plugin, PluginDryRuns, PluginMethods, PluginResult } from '../plugin/types.js';
import type { RedisTarget } from '../redis/target.js';
import { allReads } from '../tables/reads/index.js';
import { Dispatcher } from './dispatcher.js';
import { Handlers } from './handler.js';
import type {
  AnyInput,
  Checked,
  CommandMethods,
  EventsOptions,
  Id,
  MixedTransaction,
  Outcomes,
  PluginInput,
  ReadMethods,
  Transaction,
  TransactionResult,
} from './methods.js';
import { Reader } from './reader.js';
import type { SenderOptions } from './sender.js';

export const methodNameOf = (type: string) =>
  type.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()) as keyof CommandMethods;

function check<T>(schema: z.ZodType<T>, input: unknown, subject = ''): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new StockadeError('invalid', `${subject}${explain(parsed.error)}`);
  return parsed.data;
}

const checkId = (id: Id) => check(idSchema, id, 'id ');

function methodsOf({ name, commands }: Plugin, call: (command: PluginInput) => Promise<unknown>): object {
  const methods = commands.map((command) => {
    const type = `${name}.${command.name}` as const;
    return [methodNameOf(command.name), (fields: { id: Id }) => call({ ...fields, type })] as const;
  });
  return Object.fromEntries(methods);
}

const eventsOptions = lists.events.query.safeExtend({
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
});

/** Gives the class the types of the methods that it makes from the declarations. */
const WithDeclaredMethods = class {} as new () => CommandMethods & ReadMethods;

class Client extends WithDeclaredMethods {
  // Private at run time too, so that logging a client cannot print the Redis password.
  readonly #dispatcher: Dispatcher;
  readonly #reader: Reader;
  readonly #handlers: Handlers;

  // On the prototype like any other method, which is where spies and automatic mocks look.
  static {
    // A method that is written out below is left as it is.
    const define = (name: string, value: (this: Client, ...args: never[]) => Promise<unknown>) =>
      name in this.prototype ||
      Object.defineProperty(this.prototype, name, { value, writable: true, configurable: true });
    const read = (client: Client, name: ReadName, checked: () => unknown[]) =>
      client.#reader.read((...from) =>
        (allReads[name] as (...args: unknown[]) => Promise<unknown>)(...from, ...checked()),
      );
    for (const type of commandTypes) {
      define(methodNameOf(type), function (fields: object) {
        return this.send(Object.assign({ type }, fields, { type }) as CommandInput);
      });
    }
    for (const { name, query } of Object.values(lookUps)) {
      define(name, function (id: Id, options?: object) {
        return read(this, name, () => [checkId(id), check<object>(query, options ?? {})]);
      });
    }
    for (const { name, query } of Object.values(lists)) {
      define(name, function (given?: object) {
        return read(this, name, () => [check<object>(query, given ?? {})]);
      });
    }
    // Nest's errors name a provider by its class.
    Object.defineProperty(this, 'name', { value: 'ShopClient' });
  }

  constructor(
    target: RedisTarget,
    readonly shop: string,
    options: Partial<SenderOptions> = {},
  ) {
    super();
    this.#dispatcher = new Dispatcher(target, shop, options);
    this.#reader = new Reader(target, shop);
    this.#handlers = new Handlers(target, shop, this.#reader);
  }

  /** Resolves once Redis is reached and the shop is known to be served. */
  ready(): Promise<void> {
    return this.#dispatcher.ready();
  }

  /** Resolves with the result, whether accepted or rejected. Throws a `StockadeError` if there is none. */
  send<const Steps extends readonly Step[]>(
    command: Transaction<Steps> & { type: 'transaction' },
  ): Promise<TransactionResult<Steps>>;
  send<T extends CommandType>(command: CommandInput<T> & { type: T }): Promise<Result<T>>;
  send(command: PluginInput): Promise<PluginResult>;
  send(command: CommandInput): Promise<Result>;
  send(command: MixedTransaction): Promise<Result<'transaction'> | PluginResult<'transaction'>>;
  send(command: unknown): Promise<unknown> {
    return this.#dispatcher.send(command);
  }

  /**
   * Decides a command as `send` would, commits nothing and uses up no `id`. It goes ahead of any backlog. It throws
   * `unavailable` if no worker answers within `timeoutMs`, or the command meets damaged data or a plug-in's error. It
   * throws `overloaded` if 64 are waiting at the worker.
   */
  dryRun<const Steps extends readonly Step[]>(
    command: Transaction<Steps> & { type: 'transaction' },
  ): Promise<DryRun<TransactionResult<Steps>>>;
  dryRun<T extends CommandType>(command: CommandInput<T> & { type: T }): Promise<DryRun<Result<T>>>;
  dryRun(command: PluginInput): Promise<DryRun<PluginResult>>;
  dryRun(command: CommandInput): Promise<DryRun>;
  dryRun(command: MixedTransaction): Promise<DryRun<Result<'transaction'> | PluginResult<'transaction'>>>;
  dryRun(command: unknown): Promise<unknown> {
    return this.#dispatcher.dryRun(command);
  }

  /** The commands are decided in order, and succeed or fail one by one. Each result is typed by its place. */
  sendBatch<const Commands extends readonly CommandInput[]>(
    commands: Checked<Commands, readonly CommandInput[]>,
  ): Promise<Outcomes<Commands>>;
  sendBatch(commands: readonly CommandInput[]): Promise<Outcome[]>;
  sendBatch(commands: readonly AnyInput[]): Promise<(Outcome | PluginResult)[]>;
  sendBatch(commands: readonly AnyInput[]): Promise<unknown> {
    return this.#dispatcher.sendBatch(commands);
  }

  /**
   * Resolves once the command is safely queued. It throws for `invalid`, `id_conflict` and `id_pruned`, and queues
   * nothing. Only a worker can check a plug-in's fields, so a malformed one is queued, and its result is `invalid`.
   */
  enqueue(command: AnyInput): Promise<{ id: string }> {
    return this.#dispatcher.enqueue(command);
  }

  /**
   * The events after `cursor`, which may be `now`, or from the oldest that is kept: all of them, or those about
   * `userId`. If there are none, it waits up to `waitMs`, at most 60,000. A wait that `signal`, `stopWaiting` or
   * `close` ends gives an empty page, whose cursor misses nothing.
   */
  async events(options: EventsOptions = {}): Promise<EventPage> {
    const { signal, ...query } = check(eventsOptions, options);
    return this.#reader.events(query, signal);
  }

  /**
   * Runs a function for each event of some types, at least once, and in order for each order or offer. The name is a
   * subscription that the shop keeps, so no event is missed while no process runs it.
   */
  handle<const P extends EventPattern>(
    name: string,
    options: HandlerOptions<P>,
    handle: HandlerFunction<EventMatching<P>>,
  ): Promise<Handler>;
  // With an overload, TypeScript also compares two packages' clients far sooner.
  handle(name: string, options: HandlerOptions, handle: HandlerFunction): Promise<Handler>;
  async handle(name: string, options: HandlerOptions, handle: HandlerFunction<never>): Promise<Handler> {
    const checked = check(handlerOptions, { ...options, name });
    if (typeof handle !== 'function') throw new StockadeError('invalid', 'The third argument must be a function');
    return this.#handlers.start(checked, handle as HandlerFunction);
  }

  /**
   * A method for each command of a plug-in, with its types: `addPoints` for `add-points`. None of its code runs here.
   */
  plugin<P extends Plugin>(plugin: P): PluginMethods<P> {
    return methodsOf(plugin, (command) => this.send(command));
  }

  /** The methods of `plugin`, each of which makes a dry run. */
  dryRunsOf<P extends Plugin>(plugin: P): PluginDryRuns<P> {
    return methodsOf(plugin, (command) => this.dryRun(command));
  }

  /** One row of a plug-in's readable table, such as `wheel.spins`. */
  async row<Row = Record<string, unknown>>(table: string, key: Id): Promise<Row | null> {
    return (await this.rows<Row>(table, { key: key ?? '' })).items[0]?.row ?? null;
  }

  /** A page of such a table, in the order of its keys or of an index. */
  rows<Row = Record<string, unknown>>(table: string, options: Omit<QueryInput<'rows'>, 'table'> = {}) {
    const read = (redis: Redis, keys: Keys) =>
      allReads.rows(redis, keys, check(lists.rows.query, { ...options, table }));
    return this.#reader.read(read) as Promise<Page<{ key: string; row: Row }>>;
  }

  /** Begins a shutdown: `events` waits no more, now or later, while commands and reads go on. */
  stopWaiting(): void {
    this.#reader.stopWaiting();
  }

  /** Ends every wait for events, lets work under way finish, and disconnects. Later calls throw `unavailable`. */
  async close(): Promise<void> {
    this.#reader.stopWaiting();
    // First, since their functions may use this client.
    while (this.#handlers.isRunning) await this.#handlers.close();
    await Promise.all([this.#dispatcher.close(), this.#reader.close()]);
  }
}

/**
 * Sends commands to one shop and reads its state. It connects when first used, and again after any outage.
 * The type leaves out the private fields, so that a client of one package fits the type of the other.
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- An interface keeps its name in messages.
export interface ShopClient extends Pick<Client, keyof Client> {}

interface ShopClientClass {
  new (...args: ConstructorParameters<typeof Client>): ShopClient;
  readonly prototype: ShopClient;
}

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};
const loaded = globalThis as Record<symbol, ShopClientClass | undefined>;

/**
 * A program can load this file from two packages, each as an ES module and as CommonJS. Nest's injection and a spy on
 * the prototype both need the very same class, so all copies of one version export the first that was loaded.
 */
export const ShopClient: ShopClientClass = (loaded[Symbol.for(`stockade@${version} ShopClient`)] ??= Client);
