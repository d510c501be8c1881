// How Node loads the tests: see runtime.cjs.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { transformSync } from '@swc/core';

const urlOf = (folder) => new URL(`../../${folder}/`, import.meta.url).href;
const [SRC, DIST, PAGE, LIBRARIES] = ['src', 'dist', 'src/server/console/page', 'node_modules'].map(urlOf);

const jsc = { parser: { syntax: 'typescript', decorators: true }, target: 'es2023' };

export function resolve(specifier, context, next) {
  const isBuilt = [DIST, LIBRARIES].some((folder) => context.parentURL?.startsWith(folder));
  if (isBuilt || !/^\..*\.js$/.test(specifier)) return next(specifier, context);
  const { href } = new URL(specifier, context.parentURL);
  // A source file stands for its build. The console's page has only a bundle.
  if (href.startsWith(SRC) && !href.startsWith(PAGE)) return next(DIST + href.slice(SRC.length), context);
  const source = new URL(href.replace(/\.js$/, '.ts'));
  if (!existsSync(source)) return next(specifier, context);
  // A helper in TypeScript may call `afterEach`, so the test file's query makes it load again for each.
  return next(source + new URL(context.parentURL).search, context);
}

export function load(url, context, next) {
  if (!new URL(url).pathname.endsWith('.ts')) return next(url, context);
  const filename = fileURLToPath(url);
  const { code } = transformSync(readFileSync(filename, 'utf8'), { filename, jsc, swcrc: false, sourceMaps: 'inline' });
  return { format: 'module', source: code, shortCircuit: true };
}
