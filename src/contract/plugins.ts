import { z } from 'zod';
import { commandId, type KeyScope, noId } from './declare.js';
import { limits } from './limits.js';
import { jsonSchemaOf, type Metadata, metadata } from './values.js';

/*
 * What is known of plug-ins without their code. Only a worker has that, so everyone else takes a plug-in's command as
 * any JSON under a type with a dot, and learns the rest from the manifest that the shop keeps.
 */

const NAME = '[a-z][a-z0-9_-]{0,39}';
/** Of a plug-in, and of each of its commands, events and tables. */
export const PLUGIN_NAME = new RegExp(`^${NAME}$`);
export const PLUGIN_NAME_RULE = 'up to 40 small letters, digits, "_" or "-", starting with a letter';
const PLUGIN_TYPE = new RegExp(`^${NAME}\\.${NAME}$`);

/** As in `wheel.spin`. No built-in command has a dot. */
export type PluginType = `${string}.${string}`;
export const isPluginType = (type: unknown): type is PluginType => typeof type === 'string' && PLUGIN_TYPE.test(type);
export const pluginOf = (type: string) => type.slice(0, type.indexOf('.'));

export interface PluginStep {
  type: PluginType;
  metadata?: Metadata | undefined;
  [field: string]: unknown;
}

type JsonSchema = Record<string, unknown>;

export interface IndexManifest<Field extends string = string> {
  /** The field by whose value rows are found. A row that lacks it is left out. Without this, all rows are one group. */
  group?: Field;
  /** The number or text that sorts each group, before the rows' keys do. */
  order?: Field;
  /** Puts the highest number first. */
  descending?: boolean;
}

export interface TableManifest {
  row: JsonSchema;
  readable: boolean;
  indexes: Record<string, IndexManifest>;
  /** What each field becomes when it is erased: empty text, or with null absent. Without `user`, the key is the user. */
  personal?: { user?: string; fields: Record<string, '' | null> };
  settledAt?: string;
}

/** Its parts go by their short names, as in `spin`. */
export interface Manifest {
  name: string;
  version: number;
  commands: Record<string, { scope: Exclude<KeyScope, 'read'>; summary?: string; fields: JsonSchema }>;
  events: Record<string, { facts: JsonSchema }>;
  tables: Record<string, TableManifest>;
  before: string[];
  on: string[];
}

const MOST_DEPTH = 16;

export class NotJson extends Error {
  readonly path: (string | number)[] = [];
}

/** A copy of plain JSON that nobody can change, and about its length as text. Throws `NotJson` for anything else. */
export function frozenJson<T>(given: T): { value: T; length: number } {
  let length = 0;
  function copy(value: unknown, depth: number): unknown {
    length += typeof value === 'string' ? value.length + 3 : 6;
    if (length > limits.pluginValueCharacters) {
      throw new NotJson(`makes it longer than ${limits.pluginValueCharacters} characters as JSON`);
    }
    if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value))
      return value;
    const isList = Array.isArray(value);
    if (!isList && Object.prototype.toString.call(value) !== '[object Object]') {
      throw new NotJson('must be JSON: text, a finite number, true, false, null, a list or a plain object');
    }
    if (depth === MOST_DEPTH) throw new NotJson(`is nested more than ${MOST_DEPTH} deep`);
    const made = (isList ? [] : {}) as Record<string | number, unknown>;
    for (const name of isList ? value.keys() : Object.keys(value as object)) {
      const entry = (value as typeof made)[name];
      if (entry === undefined && !isList) continue;
      try {
        if (name === '__proto__') throw new NotJson('is not allowed as a name');
        length += isList ? 0 : (name as string).length;
        made[name] = copy(entry, depth + 1);
      } catch (error) {
        if (error instanceof NotJson) error.path.unshift(name);
        throw error;
      }
    }
    return Object.freeze(made);
  }
  return { value: copy(given, 0) as T, length };
}

/** A command cannot have fields of these names, which Stockade gives a meaning of its own. */
export const RESERVED_FIELDS = ['type', 'id', 'metadata', 'status', 'commands'];

/** Nor can a result or an event have such facts. */
export const RESERVED_IN_RESULT = ['id', 'type', 'status', 'reason', 'step', 'replayed', 'conflict'];
export const RESERVED_IN_EVENT = [
  'cursor',
  'type',
  'at',
  'commandId',
  'caller',
  'traceparent',
  'metadata',
  'order',
  'remainder',
  'offer',
  'sale',
  'wallets',
];

/** Any plug-in's command, as far as it can be checked without that plug-in. */
function envelopeWith(id: z.ZodType) {
  const reserved = z.never('is not a known field').optional();
  return z
    .looseObject({ type: z.string(), id, metadata: metadata.optional(), status: reserved, commands: reserved })
    .transform(({ metadata: own, ...fields }, context) => {
      try {
        return { ...frozenJson(fields).value, metadata: own };
      } catch (error) {
        if (!(error instanceof NotJson)) throw error;
        context.addIssue({ code: 'custom', path: error.path.slice(0, 1), message: error.message });
        return z.NEVER;
      }
    });
}

export const [pluginCommand, pluginStep] = [envelopeWith(commandId), envelopeWith(noId)];

export const noSuchCommand = (type: string) => `type ${type} is not a command of any plug-in that the shop has`;

/** Commands of plug-ins, by type. */
export type PluginCommands = ReadonlyMap<string, Manifest['commands'][string]>;

export const commandsOfPlugins = (manifests: readonly Manifest[]): PluginCommands =>
  new Map(
    manifests.flatMap(({ name, commands }) => Object.entries(commands).map(([own, it]) => [`${name}.${own}`, it])),
  );

/** The JSON Schema of a plug-in's whole command, from that of its own fields. */
export function wholeSchemaOf(type: string, fields: JsonSchema): JsonSchema {
  const envelope = z.object({ type: z.literal(type), id: commandId, metadata: metadata.optional() });
  const [common, own] = [jsonSchemaOf(envelope), fields] as { properties?: object; required?: string[] }[];
  return {
    ...fields,
    properties: { ...common!.properties, ...own!.properties },
    required: [...common!.required!, ...(own!.required ?? [])],
  };
}
