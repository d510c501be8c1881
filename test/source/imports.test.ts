import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SRC = fileURLToPath(new URL('../../src', import.meta.url));
/** A static import or export of one of our files. */
const IMPORT = /^(?:import|export) (type )?(?:[^;']* from )?'(\.[^']*)\.js';/gm;

/** Without its templates, which may be the text of a file to write. */
const sourceOf = (file) => readFileSync(join(SRC, file), 'utf8').replace(/`[^`]*`/g, '');

/** `import type` leaves nothing in the build, but a reader must still follow it. */
const importsOf = (file, withTypes = true) =>
  [...sourceOf(file).matchAll(IMPORT)]
    .filter(([, isType]) => withTypes || !isType)
    .map(([, , path]) => join(dirname(file), `${path}.ts`))
    .map((name) => (existsSync(join(SRC, name)) ? name : `${name}x`));

function circlesAmong(files, importsOf) {
  const circles = [];
  const done = new Set();
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    else if (!done.has(file)) {
      for (const imported of importsOf(file)) visit(imported, [...path, file]);
      done.add(file);
    }
  }
  for (const file of files) visit(file, []);
  return circles;
}

test('a circle is found, and a shared import is not taken for one', () => {
  const imports = { a: ['b', 'c'], b: ['c'], c: ['d'], d: ['c'] };
  expect(circlesAmong(['a'], (file) => imports[file])).toEqual(['c > d > c']);
});

test('no source file imports itself through others, even for a type', () => {
  const files = readdirSync(SRC, { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  expect(files.flatMap((file) => importsOf(file)).length).toBeGreaterThan(files.length);
  expect(circlesAmong(files, importsOf)).toEqual([]);
});

/** Every file that importing one loads, itself included. */
function loadedBy(entry) {
  const files = new Set([entry]);
  for (const file of files) for (const imported of importsOf(file, false)) files.add(imported);
  return [...files];
}

test.each(['client/index.ts', 'client/nest.ts'])('%s loads no rule, engine, converter or audit', (entry) => {
  const isForWorkers = (file) => /^(rules|engine|operations|server)\/|(^|\/)(convert|audit)[/.]/.test(file);
  expect(loadedBy(entry)).toContain('tables/orders.ts');
  expect(loadedBy(entry).filter(isForWorkers)).toEqual([]);
  expect(loadedBy('rules/command-step.ts').filter(isForWorkers)).toContain('rules/index.ts');
});
