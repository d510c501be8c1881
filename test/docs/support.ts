import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../e2e/support.js';

export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** The files under a folder whose names match, as paths from the root. */
export const filesIn = (folder, pattern) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => pattern.test(name) && !name.includes('node_modules'))
    .map((name) => `${folder}/${name}`);

export const PAGES = ['README.md', ...filesIn('docs', /\.md$/)];
