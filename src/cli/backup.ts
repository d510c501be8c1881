import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../contract/errors.js';
import { backUp } from '../operations/backup/backup.js';
import type { ShopFlags } from './options.js';
import { counted, print, withProgress } from './output.js';
import { findStores } from './stores.js';

export interface BackupOptions extends ShopFlags {
  force?: boolean;
  archive?: boolean;
}

export async function backUpTo(
  path: string,
  { shop, force, archive: withArchive, json }: BackupOptions,
): Promise<void> {
  const target = await findStores();
  const wanted = fileToWrite(resolve(path), force);
  const report = await withProgress((show) =>
    backUp(target, shop, wanted, { archive: withArchive, onProgress: (bytes) => show('Bytes saved', bytes) }),
  ).catch((error: unknown) => Promise.reject(new Error(`No backup was written. ${messageOf(error)}`)));
  const { file, bytes, shops, archive } = report;
  const text = `Saved ${counted(shops.length, 'shop')} (${shops.join(', ')}) in ${file}: ${counted(bytes, 'byte')}.`;
  const also = archive
    ? `\nSaved the archive in ${archive.file}: ${counted(archive.bytes, 'byte')}. Keep the two together.`
    : '';
  print({ json }, report, text + also);
}

function fileToWrite(file: string, force = false): string {
  if (!existsSync(dirname(file))) throw new Error(`There is no folder ${dirname(file)}`);
  if (!existsSync(file)) return file;
  if (!statSync(file).isFile()) throw new Error(`${file} is not a plain file: name one`);
  // A server that has lost its data also gives a valid snapshot, which must not replace a good one unasked.
  if (!force) throw new Error(`${file} exists. Choose another name, or replace it with --force.`);
  return realpathSync(file);
}
