import { createHash } from 'node:crypto';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from './run.js';

const STAMP = 'dist/.built-from';
const PAGE = 'src/server/console/page';
const CONFIGURATION = ['package.json', 'tsconfig.json'];

/** By content, since a checkout, a copy or a deleted file says nothing reliable through its times. */
function digestOfSources() {
  const sources = ['src', 'scripts'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const hash = createHash('sha256');
  for (const file of [...CONFIGURATION, ...sources.sort()]) {
    if (statSync(file).isFile()) hash.update(`\0${file}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}

export const isBuilt = () => existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digestOfSources();

export async function build() {
  say('Building into dist/');
  const digest = digestOfSources();
  rmSync('dist', { recursive: true, force: true });
  // Each further checker works out the same large types again, and is done no sooner.
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--checkers', '1');
  cpSync('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') && path !== PAGE });
  run(process.execPath, 'scripts/bundle-console.js');
  // Loaded late, because it needs dependencies that may only just have been installed.
  const { addCommonJs } = await import('./commonjs.js');
  const { exports, bin } = JSON.parse(readFileSync('package.json', 'utf8'));
  addCommonJs(Object.values(exports).flatMap((entry) => entry.import ?? []));
  chmodSync(bin.stockade, 0o755);
  writeFileSync(STAMP, digest);
}
