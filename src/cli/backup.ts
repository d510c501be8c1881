import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../contract/errors.js';
import { backUp } from '../operations/backup/backup.js';
import { findTarget } from '../settings/redis.js';
import { counted } from './format.js';
import { withProgress } from './progress.js';

export interface BackupOptions {
  shop: string;
  force?: boolean;
  json?: boolean;
}

export async function backUpTo(path: string, { shop, force, json }: BackupOptions): Promise<void> {
  const target = findTarget(process.env);
  const wanted = fileToWrite(resolve(path), force);
  const report = await withProgress((show) =>
    backUp(target, shop, wanted, (bytes) => show('Bytes saved', bytes)),
  ).catch((error: unknown) => Promise.reject(new Error(`No backup was written. ${messageOf(error)}`)));
  const { file, bytes, shops } = report;
  const text = `Saved ${counted(shops.length, 'shop')} (${shops.join(', ')}) in ${file}: ${counted(bytes, 'byte')}.`;
  console.log(json ? JSON.stringify(report) : text);
}

function fileToWrite(file: string, force = false): string {
  if (!existsSync(dirname(file))) throw new Error(`There is no folder ${dirname(file)}`);
  if (!existsSync(file)) return file;
  if (!statSync(file).isFile()) throw new Error(`${file} is not a plain file: name one`);
  // A server that has lost its data gives a sound snapshot too, so only the operator can say which is the better.
  if (!force) throw new Error(`${file} exists. Choose another name, or replace it with --force.`);
  return realpathSync(file);
}
