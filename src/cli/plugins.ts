import { listPlugins, type PluginReport, type Removal, removePlugin } from '../operations/plugins.js';
import type { ShopFlags } from './options.js';
import { counted, printable } from './output.js';
import { findStores } from './stores.js';

export interface PluginsOptions extends ShopFlags {
  purge?: boolean;
}

function linesOf({ name, version, state, commands, tables, timers, failingTimers, failures }: PluginReport): string[] {
  const sizes = tables.map((it) => `${it.name} (${counted(it.rows, 'row')}${it.rewriting ? ', being rewritten' : ''})`);
  return [
    `${name}, version ${version}${state === 'active' ? '' : `, ${state}`}`,
    commands.length > 0 && `  commands  ${commands.join(', ')}`,
    tables.length > 0 && `  tables    ${sizes.join(', ')}`,
    timers > 0 && `  timers    ${timers.toLocaleString('en')}${failingTimers > 0 ? `, ${failingTimers} failing` : ''}`,
    ...failures.map(
      ({ key, what, times, message }) => `    "${key}" (${what}) has failed ${counted(times, 'time')}: ${message}`,
    ),
  ].filter((line) => line !== false);
}

export async function list({ shop, json }: PluginsOptions): Promise<void> {
  const plugins = await listPlugins(await findStores(), shop);
  if (json) return console.log(JSON.stringify({ shop, plugins }));
  for (const line of plugins.flatMap(linesOf)) console.log(printable(line));
  console.log(`Shop "${shop}" runs ${counted(plugins.filter(({ state }) => state === 'active').length, 'plug-in')}.`);
}

function describe(removal: Removal, name: string, shop: string): string {
  const advice = 'Take it out of STOCKADE_PLUGINS, since a worker that starts with it brings it back.';
  switch (removal.outcome) {
    case 'unknown':
      return `Shop "${shop}" has no plug-in ${JSON.stringify(name)}.`;
    case 'has_timers':
      return (
        `"${name}" still has timers, which may hold escrow: ${JSON.stringify(removal.timers).slice(1, -1)}.\n` +
        'Let them run, or give --purge to delete them and its rows.'
      );
    case 'removed':
      return `Removed "${name}" from shop "${shop}", and kept its rows. ${advice}`;
    case 'purged': {
      const deleted = `${counted(removal.deleted.rows, 'row')} and ${counted(removal.deleted.timers, 'timer')}`;
      return `Removed "${name}" from shop "${shop}", and deleted ${deleted}. ${advice}`;
    }
  }
}

export async function remove(name: string, { shop, json, purge }: PluginsOptions): Promise<void> {
  const removal = await removePlugin(await findStores(), shop, name, purge);
  const isRefused = removal.outcome === 'unknown' || removal.outcome === 'has_timers';
  if (json) console.log(JSON.stringify({ shop, name, ...removal }));
  else console[isRefused ? 'error' : 'log'](describe(removal, name, shop));
  process.exitCode = isRefused ? 1 : 0;
}
