// Node can require an ES module, but Jest cannot, and neither can TypeScript under "module": "node16".
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from '@swc/core';

const RELATIVE_IMPORT = /(?<=(?:from |import\(?\s?)['"])(\.\.?\/[^'"]+)\.js(?=['"])/g;
const TO_COMMONJS = { swcrc: false, jsc: { target: 'es2023' }, module: { type: 'commonjs' } };

/** Writes a .cjs and a .d.cts twin beside each of these built modules, and beside all that they import. */
export function addCommonJs(entries) {
  const modules = new Set(entries.map((file) => join(file.replace(/\.js$/, ''))));
  for (const module of modules) {
    const readAsTwin = (extension) =>
      readFileSync(module + extension, 'utf8').replace(RELATIVE_IMPORT, (_, path) => {
        modules.add(join(dirname(module), path));
        return `${path}.cjs`;
      });
    writeFileSync(`${module}.cjs`, transformSync(readAsTwin('.js'), TO_COMMONJS).code);
    writeFileSync(`${module}.d.cts`, readAsTwin('.d.ts'));
  }
}
