import { isDeepStrictEqual } from 'node:util';
import { type Reason, reasons } from '../../contract/commands.js';
import { EVENT_NOUNS } from '../../contract/events.js';
import { isObject } from '../../contract/parse.js';
import {
  isPluginType,
  type Manifest,
  RESERVED_IN_RESULT,
  pluginOf,
  type PluginType,
  RESERVED_FIELDS,
  type TableManifest,
} from '../../contract/plugins.js';
import { id } from '../../contract/values.js';
import { type InstalledPlugin, type PluginRow, pluginRowOf, tableIn } from '../../tables/plugins.js';

/*
 * A plug-in declares personal fields on its tables alone. Whatever has the same name in its commands, events and
 * results is taken to be the same thing, at any depth, and so is any `metadata` that it has copied there.
 */

type Fields = Record<string, unknown>;

/** The names of a plug-in's personal fields, and of those that say whose they are. */
export interface PersonalNames {
  name: string;
  fields: string[];
  userFields: string[];
}

/** The shop's own events have a dot too. */
export const isOfPlugin = (type: unknown): type is PluginType => isPluginType(type) && !EVENT_NOUNS.has(pluginOf(type));

/** The fields that `usersOf` reads. Users' histories depend on them, so they are never erased. */
const USER_FIELDS = ['userId', 'fromId', 'toId', 'buyerId', 'sellerId', 'payerId'];

const idsIn = (value: unknown) => [value].flat().flatMap((it) => id.safeParse(it).data ?? []);

export function personalNamesOf({
  manifest,
  former = [],
}: Pick<InstalledPlugin, 'manifest' | 'former'>): PersonalNames {
  const declared = [...Object.values(manifest.tables), ...former].flatMap(({ personal }) => personal ?? []);
  return {
    name: manifest.name,
    fields: [...new Set(declared.flatMap(({ fields }) => Object.keys(fields)))],
    userFields: [...new Set(declared.flatMap(({ user }) => user ?? []))],
  };
}

/** What is personal in the commands, events and results of a shop's plug-ins. */
export class Personal {
  private readonly byPlugin = new Map<string, Set<string>>();
  private readonly ofAll = new Set(['metadata']);
  private readonly userFields: string[];

  constructor(readonly plugins: readonly PersonalNames[] = []) {
    for (const { name, fields } of plugins) {
      this.byPlugin.set(name, new Set(['metadata', ...fields.filter((field) => !USER_FIELDS.includes(field))]));
      for (const field of this.byPlugin.get(name)!) this.ofAll.add(field);
    }
    this.userFields = [...new Set([...USER_FIELDS, ...plugins.flatMap(({ userFields }) => userFields)])];
  }

  usersIn(fields: object): string[] {
    return this.userFields.flatMap((name) => (Object.hasOwn(fields, name) ? idsIn((fields as Fields)[name]) : []));
  }

  /** Whether anything in a value has a personal name. It is quick, since each result is asked. */
  mayBeIn(value: unknown): boolean {
    if (typeof value !== 'object' || value === null) return false;
    if (Array.isArray(value)) return value.some((entry) => this.mayBeIn(entry));
    for (const name in value) if (this.ofAll.has(name) || this.mayBeIn((value as Fields)[name])) return true;
    return false;
  }

  /**
   * Empties what belongs to some users: text becomes empty, and anything else goes. An object belongs to those whom it
   * names, or else as the one around it does. The outermost object's `own` fields are Stockade's, and stay.
   */
  erase<T>(value: T, type: string, users: ReadonlySet<string>, isTheirs: boolean, own: readonly string[] = []): T {
    // Any plug-in's hook may have rejected a command, so without a plug-in's type all names count.
    const names = this.byPlugin.get(pluginOf(type)) ?? this.ofAll;
    const walk = (part: unknown, isAround: boolean, kept: readonly string[] = []): unknown => {
      if (Array.isArray(part)) return part.map((entry) => walk(entry, isAround));
      if (!isObject(part)) return part;
      const named = this.usersIn(part);
      const isAbout = named.length > 0 ? named.some((userId) => users.has(userId)) : isAround;
      const entries = Object.entries(part).flatMap(([name, fact]) => {
        if (kept.includes(name)) return [[name, fact] as const];
        if (isAbout && names.has(name)) return typeof fact === 'string' ? [[name, ''] as const] : [];
        return [[name, walk(fact, isAbout)] as const];
      });
      return Object.fromEntries(entries);
    };
    return walk(value, isTheirs, own) as T;
  }

  /** The same for a result as a caller gets it, or a step's. */
  eraseResult(result: Fields, users: ReadonlySet<string>, isTheirs: boolean): Fields {
    const { type, status, reason, results } = result;
    if (status === 'rejected') {
      const builtIn = Object.hasOwn(reasons, String(reason)) ? reasons[reason as Reason].facts.shape : {};
      return this.erase(result, '', users, isTheirs, [...RESERVED_IN_RESULT, ...Object.keys(builtIn)]);
    }
    if (isPluginType(type)) return this.erase(result, type, users, isTheirs, RESERVED_IN_RESULT);
    if (type !== 'transaction' || !Array.isArray(results)) return result;
    return { ...result, results: (results as Fields[]).map((step) => this.eraseResult(step, users, isTheirs)) };
  }

  /** The same for a command or a step, of whose fields its schema says which may be left out. */
  eraseStep(step: Fields, users: ReadonlySet<string>, isTheirs: boolean, manifest: Manifest | undefined): Fields {
    const type = step.type as PluginType;
    const erased = this.erase(step, type, users, isTheirs, RESERVED_FIELDS);
    const required = manifest?.commands[type.slice(type.indexOf('.') + 1)]?.fields?.required ?? [];
    const stays = ([name, value]: [string, unknown]) =>
      value !== '' || step[name] === '' || (required as string[]).includes(name);
    return Object.fromEntries(Object.entries(erased).filter(stays));
  }
}

/** A row without the personal fields of some users. It is the same object if it loses nothing. */
export function erasePluginRow(row: PluginRow, plugin: InstalledPlugin | undefined, users: ReadonlySet<string>) {
  if (!plugin) return row;
  const { table, key, version } = row;
  const manifest = tableIn(plugin.manifest, table);
  const former = plugin.former?.filter((it) => it.table === table && version <= it.version) ?? [];
  const value = { ...row.value };
  for (const { personal } of [...former, manifest ?? {}] as Pick<TableManifest, 'personal'>[]) {
    const owners = personal ? idsIn(personal.user === undefined ? key : row.value[personal.user]) : [];
    if (!owners.some((userId) => users.has(userId))) continue;
    for (const [name, empty] of Object.entries(personal!.fields)) {
      if (empty === null) delete value[name];
      else if (Object.hasOwn(value, name)) value[name] = empty;
    }
  }
  if (isDeepStrictEqual(value, { ...row.value })) return row;
  return pluginRowOf(table, manifest ?? { row: {}, readable: false, indexes: {} }, key, version, value);
}
