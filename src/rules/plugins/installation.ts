import type { Manifest } from '../../contract/plugins.js';
import type { Plugin } from '../../plugin/types.js';
import { cellKey } from '../../store/archive/state.js';
import type { Draft } from '../../store/draft.js';
import { archivedIds } from '../../store/id-sets.js';
import {
  formerAfter,
  type InstalledPlugin,
  installedPlugins,
  pluginProblem,
  pluginRows,
  tableIn,
  timers,
} from '../../tables/plugins.js';
import { tasks } from '../../tables/scopes.js';
import { whenDue } from '../due.js';
import { PluginHost } from './host.js';

const REWRITING = 'rewriting';

/** Far more than any shop has. */
const MOST_PLUGINS = 1_000;

/** The shop has a plug-in that this worker lacks, or a later version of one. */
export class UnservableError extends Error {}

/**
 * A worker's plug-ins, for one shop. Every commit begins by comparing them with those that the shop remembers, so no
 * worker decides anything without one of them, whatever the order in which workers are replaced.
 */
export class Installation {
  private readonly manifests: Manifest[];
  private host: PluginHost | undefined;
  /** Until the worker's first commit, it brings back a plug-in that was removed. */
  isNew = true;

  constructor(private readonly plugins: readonly Plugin[] = []) {
    this.manifests = plugins.map(({ manifest }) => manifest);
  }

  admit(draft: Draft): void {
    const { all } = installedPlugins.indexes;
    const names = all(draft).front('', MOST_PLUGINS).map(all.keyIn);
    const problem = pluginProblem(
      names.flatMap((name) => installedPlugins(draft).get(name) ?? []),
      this.manifests,
    );
    if (problem) throw new UnservableError(`the shop ${problem}`);

    const active = this.plugins.filter((plugin) => this.install(draft, plugin));
    const isSame = active.length === this.host?.plugins.length && active.every((it, i) => it === this.host!.plugins[i]);
    // A shop whose plug-ins were all removed still needs a host, for the timers that they left.
    if (!isSame) this.host = active.length + names.length > 0 ? new PluginHost(active) : undefined;
    draft.hooks = this.host;
  }

  /** Has the shop remember a plug-in that is new to it, and says whether the plug-in is to run. */
  private install(draft: Draft, plugin: Plugin): boolean {
    const { name, manifest } = plugin;
    const known = installedPlugins(draft).get(name);
    if (known?.removed && !this.isNew) return false;
    const isUpgrade = known !== undefined && known.manifest.version < manifest.version;
    if (known && !isUpgrade && !this.isNew) return true;

    const rewriting = isUpgrade ? tablesToRewrite(draft, known, plugin) : known?.rewriting;
    const former = known && formerAfter(known, manifest);
    installedPlugins(draft).set({ name, manifest, rewriting, removed: undefined, purged: undefined, former });
    if (rewriting) tasks(draft).set({ kind: REWRITING, id: name });
    return true;
  }
}

/** The tables whose rows a new version must rewrite, each from its start. */
function tablesToRewrite(draft: Draft, known: InstalledPlugin, { name, tables }: Plugin): InstalledPlugin['rewriting'] {
  const changed = tables.filter(({ tableName, upgrade, manifest }) => {
    const before = tableIn(known.manifest, `${name}.${tableName}`);
    // A table that an earlier version dropped still has its rows.
    if (!before) return mayHaveRows(draft, `${name}.${tableName}`);
    const isSame = JSON.stringify(before) === JSON.stringify(manifest);
    return upgrade !== undefined || !isSame || known.rewriting?.[tableName] !== undefined;
  });
  return changed.length > 0 ? Object.fromEntries(changed.map(({ tableName }) => [tableName, ''])) : undefined;
}

/** Every commit waits for the answer, so the archive is not asked. */
function mayHaveRows(draft: Draft, table: string): boolean {
  const { all } = pluginRows.indexes;
  return archivedIds.has(draft, cellKey(all, table)) || all(draft).first(table) !== undefined;
}

function hostOf({ hooks }: Draft): PluginHost {
  if (hooks instanceof PluginHost) return hooks;
  throw new Error('Only a worker runs plug-ins');
}

whenDue(REWRITING, (draft, name) => hostOf(draft).rewriteSome(draft, name));

whenDue(timers, (draft, key) => {
  const timer = timers(draft).get(key);
  return timer !== undefined && timer.atMs <= draft.nowMs && hostOf(draft).fire(draft, timer);
});
