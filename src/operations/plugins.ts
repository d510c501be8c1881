import { StockadeError } from '../contract/errors.js';
import { keysOf } from '../contract/names.js';
import { isoTime } from '../contract/values.js';
import type { RedisTarget } from '../redis/target.js';
import { readArchiveState } from '../store/archive/state.js';
import type { Draft } from '../store/draft.js';
import { withServedShop } from '../store/format.js';
import { firstOf, lexRange, pair, WITHIN } from '../store/ids.js';
import type { Stored, TableLayout } from '../store/layout.js';
import type { Step } from '../store/step.js';
import { deleteRow } from '../store/tidy.js';
import { tablePages } from '../store/walk.js';
import {
  formerAfter,
  type InstalledPlugin,
  installedPlugins,
  pluginRows,
  readPlugins,
  type Timer,
  timers,
  undoneDraws,
} from '../tables/plugins.js';
import { runAll, withOwnEngine } from './own-engine.js';

/* Listing and removing a shop's plug-ins, without their code. */

/** How many timers a report names. */
const TIMERS_SHOWN = 20;

export interface PluginReport {
  name: string;
  version: number;
  state: 'active' | 'removed' | 'purged';
  commands: string[];
  tables: { name: string; rows: number; rewriting: boolean }[];
  timers: number;
  failingTimers: number;
  /** The first few. `what` is the type of its command, or of the event whose hook failed. */
  failures: { key: string; what: string; times: number; message: string; nextTryAt: string }[];
}

const stateOf = ({ removed, purged }: InstalledPlugin) => (purged ? 'purged' : removed ? 'removed' : 'active');

/** The key of a hook that is to be tried again is its event's cursor, after a mark that no other key can have. */
const shownKey = (key: string) => key.replace(WITHIN, 'event ');

export function listPlugins(target: RedisTarget, shop: string): Promise<PluginReport[]> {
  return withServedShop(target, shop, async (redis) => {
    const keys = keysOf(shop);
    const count = (index: Stored, group: string) => redis.zlexcount(index.key(keys), ...lexRange(group));
    const failing = new Map<string, Omit<Timer, 'command' | 'event'> & { what: string }>();
    for await (const page of tablePages(redis, keys, timers)) {
      for (const [key, stored] of page) {
        const { command, event, ...timer } = timers.decode(key, stored);
        if (timer.failed) failing.set(key, { ...timer, what: String((command ?? event)?.type) });
      }
    }

    // Only Redis's part of an index can be counted without reading it.
    const counted = (await readArchiveState(redis, keys))?.moved[pluginRows.name]
      ? new Map<string, number>()
      : undefined;
    for await (const page of counted ? tablePages(redis, keys, pluginRows) : []) {
      for (const [key] of page) counted!.set(firstOf(key), (counted!.get(firstOf(key)) ?? 0) + 1);
    }

    async function reportOf(plugin: InstalledPlugin): Promise<PluginReport> {
      const { name, manifest, rewriting = {} } = plugin;
      const tables = Object.keys(manifest.tables).map(async (table) => ({
        name: `${name}.${table}`,
        rows: counted
          ? (counted.get(`${name}.${table}`) ?? 0)
          : await count(pluginRows.indexes.all, `${name}.${table}`),
        rewriting: Object.hasOwn(rewriting, table),
      }));
      const own = [...failing.values()].filter((timer) => timer.plugin === name);
      return {
        name,
        version: manifest.version,
        state: stateOf(plugin),
        commands: Object.keys(manifest.commands).map((command) => `${name}.${command}`),
        tables: await Promise.all(tables),
        timers: await count(timers.indexes.all, name),
        failingTimers: own.length,
        failures: own
          .slice(0, TIMERS_SHOWN)
          .map(({ key, what, failed, atMs }) => ({ key: shownKey(key), what, ...failed!, nextTryAt: isoTime(atMs) })),
      };
    }
    return Promise.all((await readPlugins(redis, keys)).map(reportOf));
  });
}

export type Removal =
  | { outcome: 'unknown' | 'removed' }
  /** With the keys of the first few. */
  | { outcome: 'has_timers'; timers: string[] }
  | { outcome: 'purged'; deleted: { timers: number; rows: number } };

/** It looks for timers in the commit that removes, so that none can be set in between. */
const markRemoved = (name: string, despiteTimers: boolean): Step<Removal> => ({
  decide(draft) {
    if (!installedPlugins(draft).get(name)) return { outcome: 'unknown' };
    const keys = despiteTimers ? [] : timers.indexes.all(draft).front(name, TIMERS_SHOWN);
    if (keys.length > 0)
      return { outcome: 'has_timers', timers: keys.map((it) => shownKey(it.slice(name.length + 1))) };
    installedPlugins(draft).edit(name).removed = true;
    return { outcome: 'removed' };
  },
});

function requireRemoved(draft: Draft, name: string): InstalledPlugin {
  const plugin = installedPlugins(draft).require(name);
  if (plugin.removed) return plugin;
  const advice = 'Take it out of STOCKADE_PLUGINS, and purge it again';
  throw new StockadeError('unavailable', `A worker has started with "${name}" while it was being purged. ${advice}`);
}

/** Running workers need the row in order not to install it again, and erasure needs the personal names for its events. */
const forget = (name: string): Step => ({
  decide(draft) {
    const plugin = requireRemoved(draft, name);
    const manifest = { ...plugin.manifest, commands: {}, events: {}, tables: {}, before: [], on: [] };
    const former = formerAfter(plugin, manifest);
    installedPlugins(draft).update(plugin, { manifest, former, rewriting: undefined, purged: true });
  },
});

/** Has every worker stop running a plug-in. A purge then deletes its data, and may be stopped and run again. */
export function removePlugin(target: RedisTarget, shop: string, name: string, purge = false): Promise<Removal> {
  return withOwnEngine(target, shop, 'removal', async (redis, engine) => {
    const [removal] = await runAll(engine, [markRemoved(name, purge)]);
    if (!purge || removal!.outcome !== 'removed') return removal!;

    async function deleteAll<Row extends object>(table: TableLayout<Row>, prefix: string): Promise<number> {
      let count = 0;
      for await (const page of tablePages(redis, engine.keys, table)) {
        const own = page.filter(([key]) => key.startsWith(prefix));
        const steps = own.map(([key]) => deleteRow(table, key, (draft) => Boolean(requireRemoved(draft, name))));
        count += (await runAll(engine, steps)).length;
      }
      return count;
    }
    const deleted = { timers: await deleteAll(timers, pair(name, '')), rows: await deleteAll(pluginRows, `${name}.`) };
    await deleteAll(undoneDraws, `${name} `);
    await runAll(engine, [forget(name)]);
    return { outcome: 'purged', deleted };
  });
}
