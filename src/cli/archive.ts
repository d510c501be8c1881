import { keysOf } from '../contract/names.js';
import { readArchiveStatus } from '../store/archive/status.js';
import { withServedShop } from '../store/format.js';
import type { ShopFlags } from './options.js';
import { counted, print } from './output.js';
import { findDatabase, findStores } from './stores.js';

const noArchive = (shop: string) =>
  `Nothing of shop "${shop}" is archived. A worker with STOCKADE_ARCHIVE_URL moves what is older than STOCKADE_ARCHIVE_AFTER_MS.`;

export async function status({ shop, json }: ShopFlags): Promise<void> {
  const archive = await withServedShop(await findStores(), shop, (redis) => readArchiveStatus(redis, keysOf(shop)));
  process.exitCode = archive?.problem ? 1 : 0;
  if (json || !archive) return print({ json }, { shop, archive }, noArchive(shop));
  const { moved, moves, lastMovedAt, oldestInRedisAt, problem } = archive;
  const counts = Object.entries(moved).map(([name, count]) => counted(count, name.slice(0, -1)));
  console.log(
    `Shop "${shop}" has archived ${counts.join(', ')} in ${counted(moves, 'move')}, the last at ${lastMovedAt}.`,
  );
  console.log(oldestInRedisAt ? `The oldest event in Redis is from ${oldestInRedisAt}.` : 'Redis has no event.');
  if (problem) console.log(problem);
}

export async function restore(file: string, { json }: ShopFlags): Promise<void> {
  const database = await findDatabase();
  if (!database) throw new Error('Set STOCKADE_ARCHIVE_URL to the database that is to have the archive');
  const shops = await (await import('../archive/file.js')).loadArchives(database, file);
  const text = shops.length > 0 ? `Loaded the archive of ${shops.join(', ')}.` : 'The database has all of it already.';
  print({ json }, { file, shops }, text);
}

export async function compact({ shop, json }: ShopFlags): Promise<void> {
  const deleted = await (await import('../operations/archive.js')).compactArchive(await findStores(), shop);
  const text =
    deleted === undefined ? noArchive(shop) : `Deleted ${counted(deleted, 'version')}. Take a new backup now.`;
  print({ json }, { shop, deleted: deleted ?? 0 }, text);
}
