import type { Redis } from 'ioredis';
import { z } from 'zod';
import type { Keys } from '../contract/names.js';
import { isObject } from '../contract/parse.js';
import { type Manifest, pluginOf, type TableManifest } from '../contract/plugins.js';
import { WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';
import type { Scope } from './scopes.js';

/*
 * The tables of all plug-ins share one of the shop's. Each row carries what follows from its table's manifest, so the
 * tools that run outside the service treat it like any other row, without the plug-in's code.
 */

type Json = Readonly<Record<string, unknown>>;
const json = z.custom<Json>(isObject);

type FormerlyPersonal = { table: string; version: number } & Pick<TableManifest, 'personal'>;

/** The plug-ins that the shop has had. No worker serves it without those that are not `removed`. */
export const installedPlugins = table('plugins', {
  noun: 'The plug-in',
  row: z.object({
    name: field.text,
    manifest: z.custom<Manifest>((it) => isObject(it) && isObject(it.commands) && isObject(it.tables)),
    /** The tables whose rows a new version has yet to rewrite, each with the key of the last row that is done. */
    rewriting: z.record(field.text, field.text).optional(),
    removed: field.mark,
    /** Its data is gone too, so any version may take its place. */
    purged: field.mark,
    /** What was personal up to some version, and may still be in old rows and events. */
    former: z.array(z.custom<FormerlyPersonal>(isObject)).readonly().optional(),
  }),
  key: ['name'],
  indexes: { all: { group: () => '' } },
});

export type InstalledPlugin = RowOf<typeof installedPlugins>;

/** Takes a table's full name, as in `wheel.spins`. */
export function tableIn({ name, tables }: Manifest, table: string): TableManifest | undefined {
  const own = table.slice(name.length + 1);
  return pluginOf(table) === name && Object.hasOwn(tables, own) ? tables[own] : undefined;
}

/** What a plug-in's `former` becomes when it gets another manifest. */
export function formerAfter({ manifest, former = [] }: InstalledPlugin, next: Manifest): FormerlyPersonal[] {
  const { name, version, tables } = manifest;
  const lost = Object.entries(tables).filter(
    ([table, { personal }]) => personal && JSON.stringify(personal) !== JSON.stringify(next.tables[table]?.personal),
  );
  return [...former, ...lost.map(([table, { personal }]) => ({ table: `${name}.${table}`, version, personal }))];
}

export const pluginRows = table('plugin-rows', {
  noun: 'The row of the table',
  row: z.object({
    /** As in `wheel.spins`. */
    table: field.text,
    key: field.text,
    /** That of the plug-in which wrote it. */
    version: field.count,
    value: json,
    /** For each of its table's indexes that it is in: its group, and what sorts it there. */
    groups: field.texts.optional(),
    places: field.texts.optional(),
    settledAtMs: field.time.optional(),
  }),
  key: ['table', 'key'],
  large: true,
  indexes: {
    all: { group: 'table' },
    declared: { group: ({ groups = [] }) => groups, order: ({ places = [] }, i) => places[i] ?? '' },
  },
  settledAt: ({ settledAtMs }) => settledAtMs,
});

export type PluginRow = RowOf<typeof pluginRows>;

/** Escapes control characters, which separate the parts of an entry. */
const escaped = (value: unknown) => JSON.stringify(String(value)).slice(1, -1);

export const groupOf = (table: string, index: string, value: unknown = '') =>
  [table, index, escaped(value)].join(WITHIN);

/** A number's bits in hex, flipped so that sorting the texts sorts the numbers. Adding 0 turns -0 into 0. */
function sortableNumber(value: number): string {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(value + 0);
  return Buffer.from(bytes.map((byte, i) => byte ^ (value < 0 ? 0xff : i === 0 ? 0x80 : 0))).toString('hex');
}

export function pluginRowOf(
  table: string,
  manifest: TableManifest,
  key: string,
  version: number,
  value: Json,
): PluginRow {
  let groups: string[] | undefined;
  let places: string[] | undefined;
  for (const index in manifest.indexes) {
    const { group, order, descending } = manifest.indexes[index]!;
    const [inGroup, place] = [group === undefined ? '' : value[group], order === undefined ? '' : value[order]];
    if (inGroup === undefined || inGroup === null || place === undefined || place === null) continue;
    (groups ??= []).push(groupOf(table, index, inGroup));
    (places ??= []).push(typeof place === 'number' ? sortableNumber(descending ? -place : place) : escaped(place));
  }
  const settledAtMs =
    manifest.settledAt === undefined ? undefined : field.time.safeParse(value[manifest.settledAt]).data;
  return { table, key, version, value, groups, places, settledAtMs };
}

/** The scope of a plug-in's timers, which its commands wait for once they are due. */
export const pluginScope = (name: string): Scope => `x${name}`;

/** What a plug-in has scheduled, and its hooks that failed where no command could fail with them. */
export const timers = table('timers', {
  noun: 'The timer',
  row: z.object({
    plugin: field.text,
    key: field.text,
    atMs: field.time,
    /** One of these two: a command with its id, or an event for the plug-in's `on` hook. */
    command: json.optional(),
    event: json.optional(),
    /** It is tried again later for as long as it fails. */
    failed: z.object({ times: field.count, message: field.text }).optional(),
  }),
  key: ['plugin', 'key'],
  large: true,
  indexes: { all: { group: 'plugin' }, failing: { group: () => '', when: ({ failed }) => failed } },
  due: ({ plugin, atMs }) => ({ atMs, scopes: [pluginScope(plugin)] }),
});

export type Timer = RowOf<typeof timers>;

/** Random numbers that a caller's transaction has drawn and then undone. The next draws for that user give these. */
export const undoneDraws = table('undone-draws', {
  noun: 'The draws of',
  row: z.object({ drawnBy: field.text, userId: field.text, values: z.array(z.number()).readonly() }),
  key: ['drawnBy', 'userId'],
});

/** The total that counts them. Most shops never have any, and need not look in the table. */
export const UNDONE_DRAWS = 'undone-draws';

/** Says why a worker with some plug-ins may not serve a shop, if it may not. */
export function pluginProblem(installed: readonly InstalledPlugin[], loaded: readonly Manifest[]): string | undefined {
  const layoutOf = ({ tables }: Manifest) =>
    JSON.stringify(Object.entries(tables).map(([name, it]) => [name, it.indexes, it.personal, it.settledAt]));
  for (const { name, manifest, removed, purged } of installed) {
    if (purged) continue;
    const own = loaded.find((it) => it.name === name);
    const has = `has version ${manifest.version} of the plug-in "${name}"`;
    if (!own && !removed) {
      return `${has}, which this worker lacks: add it to STOCKADE_PLUGINS, or run "stockade plugins remove ${name}"`;
    }
    if (own && own.version < manifest.version) return `${has}, and this worker has only version ${own.version}`;
    if (own?.version === manifest.version && layoutOf(own) !== layoutOf(manifest)) {
      return `${has} with other tables, indexes or personal fields than this worker's: raise its version`;
    }
  }
  return undefined;
}

/** Every plug-in that a shop has had, by name. */
export async function readPlugins(redis: Redis, keys: Keys): Promise<InstalledPlugin[]> {
  const stored = Object.entries(await redis.hgetall(installedPlugins.key(keys)));
  return stored.sort().map(([name, text]) => installedPlugins.decode(name, text));
}
