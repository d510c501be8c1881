import type { Reader } from '../../client/reader.js';
import { assets } from '../../rules/assets/tables.js';
import { sales } from '../../rules/sales/tables.js';
import type { Selection } from './selection.js';

/** Throws, before anything is printed, if the shop cannot be read or lacks the sale or asset that is asked for. */
export async function checkSelection(reader: Reader, { sale, asset }: Selection): Promise<void> {
  const [table, what, id] = asset === undefined ? [sales, 'sale', sale] : [assets, 'asset', asset];
  const found = await reader.read(async (redis, keys) => id === undefined || redis.hexists(table.key(keys), id));
  if (!found) throw new Error(`There is no ${what} ${JSON.stringify(id)}`);
}
