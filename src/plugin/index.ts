import { z } from 'zod';
import { commands as builtInCommands } from '../contract/commands.js';
import { KEY_SCOPES, type KeyScope } from '../contract/declare.js';
import { EVENT_NOUNS, events as builtInEvents, type EventType } from '../contract/events.js';
import {
  type IndexManifest,
  isPluginType,
  type Manifest,
  PLUGIN_NAME,
  PLUGIN_NAME_RULE,
  pluginOf,
  type PluginType,
  RESERVED_FIELDS,
  type TableManifest,
} from '../contract/plugins.js';
import { jsonSchemaOf, type Metadata } from '../contract/values.js';
import {
  type BeforeHooks,
  type MethodsOf,
  type OnHooks,
  type Plugin,
  type PluginCommand,
  type PluginEventDeclaration,
  type PluginTable,
  ROWS,
  type TableOptions,
  type Tx,
} from './types.js';

/* `stockade/plugin`. It only declares, and checks what it can as soon as a plug-in's file is loaded. */

export { z };
export type * from './types.js';
export type { Step } from '../contract/commands.js';
export type { OrderEvent, ShopEvent } from '../contract/events.js';
export type { Metadata } from '../contract/values.js';
export type { OrderView, SaleView, UserSummary } from '../contract/subjects/index.js';
// The built-in commands' own schemas. With these, a caller's bad value is `invalid` before it can make a step malformed.
export { id, itemId, money, quantity } from '../contract/values.js';

const SCOPES: readonly string[] = KEY_SCOPES.filter((scope) => scope !== 'read');

function check(isRight: unknown, subject: string, problem: string): asserts isRight {
  if (!isRight) throw new TypeError(`${subject}: ${problem}`);
}

function checkName(kind: string, name: string): string {
  const subject = `${kind} ${JSON.stringify(name)}`;
  check(typeof name === 'string' && PLUGIN_NAME.test(name), subject, `its name must be ${PLUGIN_NAME_RULE}`);
  return subject;
}

/** A rule runs inside a commit, which cannot wait for it. */
function checkRule(rule: unknown, subject: string, name: string): void {
  check(typeof rule === 'function', subject, `${name} must be a function`);
  const isPlain = Object.prototype.toString.call(rule) === '[object Function]';
  check(isPlain, subject, `${name} cannot be async or a generator, since it runs inside a commit`);
}

export function table<Schema extends z.ZodObject, IndexName extends string = never>(
  name: string,
  options: TableOptions<Schema, IndexName>,
): PluginTable<Schema, IndexName> {
  const subject = checkName('Table', name);
  const { row, readable = false, indexes = {}, personal, settledAt, upgrade } = options;
  check(row instanceof z.ZodObject, subject, 'row must be a z.object');
  const shape: Record<string, z.ZodType> = row.shape;
  const { fields = [], user = 'userId' in shape ? 'userId' : undefined } = Array.isArray(personal)
    ? { fields: personal }
    : (personal ?? {});
  const indexed = Object.entries<IndexManifest>(indexes).flatMap(([index, { group, order }]) => {
    check(/^\w[\w-]{0,39}$/.test(index), subject, `the index ${JSON.stringify(index)} needs a plain name`);
    return [group, order];
  });
  for (const field of [...indexed, ...fields, user, settledAt]) {
    const isField = field === undefined || (typeof field === 'string' && field in shape);
    check(isField, subject, `${String(field)} must be the name of a field of its row`);
  }
  if (upgrade) checkRule(upgrade, subject, 'upgrade');

  const emptied = fields.map((field) => {
    const empty = [undefined, ''].findIndex((value) => shape[field]!.safeParse(value).success);
    check(empty >= 0, subject, `the personal field ${field} must be optional or allow "", so that it can be erased`);
    return [field, empty === 0 ? null : ''] as const;
  });
  const manifest: TableManifest = { row: jsonSchemaOf(row), readable, indexes, settledAt };
  if (fields.length > 0) manifest.personal = { user, fields: Object.fromEntries(emptied) };

  type Opens = { [ROWS](table: unknown): ReturnType<PluginTable<Schema, IndexName>> };
  const declared = (tx: Tx) => (tx as unknown as Opens)[ROWS](declared);
  return Object.assign(declared, { tableName: name, row, upgrade, manifest });
}

export function command<
  const Name extends string,
  Outcome extends (object & { then?: never }) | undefined | void,
  Fields extends z.ZodRawShape = Record<never, never>,
>(
  name: Name,
  options: {
    /** What a key needs to send it. The steps that it runs need nothing more, so this is their only guard. */
    scope: Exclude<KeyScope, 'read'>;
    summary?: string;
    /** Text in a field whose name ends in `Id` must also be an id. */
    fields?: Fields;
    /** Returns the facts of its result, or a rejection. It may be run many times, and must change nothing but `tx`. */
    decide: (tx: Tx, fields: z.output<z.ZodObject<Fields>> & { metadata?: Readonly<Metadata> }) => Outcome;
  },
): PluginCommand<Name, keyof Fields extends never ? object : z.input<z.ZodObject<Fields>>, Outcome> {
  const subject = checkName('Command', name);
  const { scope, summary, fields: shape = {}, decide } = options;
  check(SCOPES.includes(scope), subject, `scope must be one of ${SCOPES.join(', ')}`);
  checkRule(decide, subject, 'decide');
  check(!(shape instanceof z.ZodType), subject, 'fields must be a plain object of schemas, not a z.object');
  for (const [field, schema] of Object.entries(shape)) {
    check(!RESERVED_FIELDS.includes(field), subject, `a field cannot be named ${field}`);
    check(schema instanceof z.ZodType, subject, `the field ${field} must be a zod schema`);
  }
  const fields = z.strictObject(shape);
  return { name, fields, decide, manifest: { scope, summary, fields: jsonSchemaOf(fields) } };
}

/** Declaring an event is optional. Its facts are then typed, and checked when it is emitted. */
export function event<Facts extends z.ZodRawShape>(
  name: string,
  options: { facts: Facts },
): PluginEventDeclaration<Facts> {
  checkName('Event', name);
  return { name, facts: z.strictObject(options.facts) };
}

export function definePlugin<
  const Name extends string,
  Commands extends PluginCommand = never,
  On extends EventType | PluginType = never,
>(options: {
  name: Name;
  /** Raise it with each change to a table. Workers of a lower version then stop serving the shop. */
  version: number;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Each table has rows of its own type.
  tables?: readonly PluginTable<any, any>[];
  commands?: readonly Commands[];
  events?: readonly PluginEventDeclaration[];
  before?: BeforeHooks;
  on?: OnHooks<On>;
}): Plugin<Name, Commands, MethodsOf<Name, Commands>> {
  const { name, version, tables = [], commands = [], events = [], before = {}, on = {} } = options;
  const subject = checkName('Plug-in', name);
  check(!EVENT_NOUNS.has(name), subject, "its name is taken by the shop's own events");
  check(Number.isSafeInteger(version) && version > 0, subject, 'version must be a whole number from 1');
  for (const [type, hook] of Object.entries(before)) {
    const isStep = (Object.hasOwn(builtInCommands, type) && type !== 'transaction') || isPluginType(type);
    check(isStep, subject, `before names ${JSON.stringify(type)}, which is no command that can be a step`);
    checkRule(hook, subject, `before ${type}`);
  }
  for (const [type, hook] of Object.entries(on)) {
    check(type !== 'user.erased', subject, 'an erasure runs no plug-in: declare the personal fields of its tables');
    const isEvent = EVENT_NOUNS.has(pluginOf(type)) ? Object.hasOwn(builtInEvents, type) : isPluginType(type);
    check(isEvent, subject, `on names ${JSON.stringify(type)}, which is no event`);
    checkRule(hook, subject, `on ${type}`);
  }

  function byName<T>(kind: string, entries: (readonly [name: string, value: T])[]): Record<string, T> {
    const repeated = entries.find(([own], i) => entries.findIndex(([other]) => other === own) < i);
    check(!repeated, subject, `it has two ${kind} named ${repeated?.[0]}`);
    return Object.fromEntries(entries);
  }
  const commandEntries = commands.map((it) => [it.name, it.manifest] as const);
  const eventEntries = events.map((it) => [it.name, { facts: jsonSchemaOf(it.facts) }] as const);
  const tableEntries = tables.map((it) => [it.tableName, it.manifest] as const);
  const manifest: Manifest = {
    name,
    version,
    commands: byName('commands', commandEntries),
    events: byName('events', eventEntries),
    tables: byName('tables', tableEntries),
    before: Object.keys(before),
    on: Object.keys(on),
  };
  return { name, version, tables: tables as readonly PluginTable[], commands, events, before, on, manifest };
}
