import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript-6';

const typesOf = (file) => join(dirname(file), `${basename(file, '.js')}.d.ts`);

/** What these built modules need in order to run and to be type-checked: modules, Lua scripts and packages. */
export function reachedFrom(entries) {
  const modules = new Set(entries.flatMap((file) => [join(file), typesOf(file)]));
  const [scripts, packages] = [new Set(), new Set()];
  for (const file of modules) {
    const text = readFileSync(file, 'utf8');
    for (const { fileName } of ts.preProcessFile(text).importedFiles) {
      const path = join(dirname(file), fileName);
      if (fileName.startsWith('.')) modules.add(file.endsWith('.d.ts') ? typesOf(path) : path);
      else if (!isBuiltin(fileName)) packages.add(fileName.split('/', fileName.startsWith('@') ? 2 : 1).join('/'));
    }
    const lua = join(dirname(file), 'lua');
    for (const name of existsSync(lua) ? readdirSync(lua) : []) {
      if (text.includes(`import.meta.url, '${basename(name, '.lua')}'`)) scripts.add(join(lua, name));
    }
  }
  return { modules: [...modules], scripts: [...scripts], packages: [...packages] };
}
