import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { restore, type RestoreReport } from '../operations/backup/restore.js';
import type { RestoredShop } from '../operations/backup/stage.js';
import { describeTarget } from '../redis/target.js';
import { DataFolder } from '../settings/data-folder.js';
import { readEnvironment } from '../settings/environment.js';
import { crossCheckRedis, namedTarget, redisSettings } from '../settings/redis.js';
import { describeOutlets } from './delivery.js';
import { counted, print, withProgress } from './output.js';
import { placePrivateRedis } from './private-redis.js';
import { findDatabase } from './stores.js';

export interface RestoreOptions {
  db?: number;
  json?: boolean;
}

export async function restoreFrom(path: string, { db, json }: RestoreOptions): Promise<void> {
  const file = resolve(path);
  const folder = privateFolder();
  if (!existsSync(file)) throw new Error(`There is no file ${file}`);
  const archive = await findDatabase();
  const place = await placePrivateRedis(folder);
  const report = await withProgress((onProgress) => restore(file, place, { db, archive, onProgress }));
  print({ json }, report, describe(report, folder));
  process.exitCode = report.ok ? 0 : 1;
}

function privateFolder(): DataFolder {
  const settings = readEnvironment(redisSettings, process.env, crossCheckRedis);
  const folder = new DataFolder(settings.STOCKADE_DATA_DIR);
  const named = namedTarget(settings);
  if (!named || (!named.sentinels && named.url === folder.read(folder.redisUrlFile))) return folder;
  throw new Error(
    `Only the private Redis can be restored by this command, and the settings name Redis at ${describeTarget(named)}. ` +
      'To restore there, start a new Redis on the file with "appendonly no", turn appendonly on, and run ' +
      '"stockade delivery hold" and "stockade audit": docs/backup.md has the steps. For the private Redis, unset REDIS_URL and REDIS_SENTINELS.',
  );
}

function describe({ file, keptAside, shops }: RestoreReport, folder: DataFolder): string {
  return [
    `Restored ${file} into ${folder.path}.`,
    ...(keptAside ? [`What was there is kept in ${keptAside}. Delete that when you no longer need it.`] : []),
    'Whatever was reported after the snapshot is gone: send those commands again, with their ids.',
    'A follower of events that had read past the snapshot will get cursor_diverged.',
    ...shops.flatMap((shop) => ['', ...verdict(shop), describeOutlets(shop)]),
  ].join('\n');
}

function verdict({ shop, ok, cursor, checked, problems, problemCount }: RestoredShop): string[] {
  const state = `Shop "${shop}" is at event ${cursor}, with ${counted(checked.orders, 'order')}`;
  if (ok) return [`${state}, and passed the audit.`];
  return [
    `${state}, and failed the audit with ${counted(problemCount, 'problem')}:`,
    ...problems.map(({ message }) => `  - ${message}`),
  ];
}
