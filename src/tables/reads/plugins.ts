import type { Redis } from 'ioredis';
import { StockadeError } from '../../contract/errors.js';
import type { Keys } from '../../contract/names.js';
import { type Manifest, pluginOf, type TableManifest } from '../../contract/plugins.js';
import type { Query } from '../../contract/reads.js';
import { pair } from '../../store/ids.js';
import { readRow } from '../../store/read.js';
import { groupOf, installedPlugins, type PluginRow, pluginRows, readPlugins, tableIn } from '../plugins.js';
import { groupAs, reads } from './declare.js';

/** Those of the plug-ins that the shop has now. */
export async function readManifests(redis: Redis, keys: Keys): Promise<Manifest[]> {
  return (await readPlugins(redis, keys)).filter(({ removed }) => !removed).map(({ manifest }) => manifest);
}

const viewRow = ({ key, value }: PluginRow) => ({ key, row: value });

function checkQuery({ table, index, group }: Query<'rows'>, manifest: TableManifest | undefined): void {
  const invalid = (problem: string) => new StockadeError('invalid', problem);
  // One answer for both, so that a private table's name is not given away.
  if (!manifest?.readable) throw invalid(`table ${table} does not exist, or is not readable`);
  if (index === undefined) return;
  const { indexes } = manifest;
  if (!Object.hasOwn(indexes, index)) {
    throw invalid(`index must be one of those of ${table}: ${Object.keys(indexes).join(', ')}`);
  }
  if ((indexes[index]!.group === undefined) !== (group === undefined)) {
    throw invalid(`group ${group === undefined ? 'is required' : 'cannot be given'} for this index`);
  }
}

export const pluginReads = reads({
  async rows(redis, keys, query) {
    const { table, key, index, group } = query;
    const plugin = await readRow(redis, keys, installedPlugins, pluginOf(table));
    checkQuery(query, plugin && tableIn(plugin.manifest, table));
    const isRewriting = plugin!.rewriting?.[table.slice(table.indexOf('.') + 1)] !== undefined;
    const notReady = () =>
      new StockadeError('unavailable', `A new version is still rewriting ${table}: try again soon`);

    if (key !== undefined) {
      const row = await readRow(redis, keys, pluginRows, pair(table, key));
      if (row && isRewriting && row.version < plugin!.manifest.version) throw notReady();
      return { items: row ? [viewRow(row)] : [], cursor: null };
    }
    if (isRewriting) throw notReady();
    const { all, declared } = pluginRows.indexes;
    const read = groupAs('rows', index === undefined ? all : declared, viewRow, { by: 'group' });
    return read(redis, keys, { ...query, group: index === undefined ? table : groupOf(table, index, group) });
  },
});
