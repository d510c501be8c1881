import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** `describe` or `test`, skipped with a notice where a program is missing. CI may skip nothing, and fails instead. */
export const needing = (block, ...names) => onlyWith(block, findProgram(...names), names[0]);

export function onlyWith(block, found, name) {
  if (found || process.env.CI === 'true') return block;
  process.stderr.write(`\nSKIPPING the tests that need ${name}: it was not found.\n\n`);
  return block.skip;
}
