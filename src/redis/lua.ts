import { readFileSync } from 'node:fs';

/**
 * Reads `lua/<name>.lua` beside the calling module. Scripts are small and run once per batch, so they are
 * sent whole with EVAL: a flushed script cache or a new primary then needs no handling at all.
 */
export function luaBeside(moduleUrl: string, name: string): string {
  return readFileSync(new URL(`lua/${name}.lua`, moduleUrl), 'utf8').replace(/^\s*--.*\n/gm, '');
}
