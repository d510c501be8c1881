import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { installServer } from './system-package.js';

/** Debian and Homebrew keep the server's programs off PATH, in a folder for each version. */
const VERSIONS_IN = ['/usr/lib/postgresql', '/opt/homebrew/opt', '/usr/local/opt'];

/** The folder that has `initdb` and `postgres`, if there is one. */
export function postgresFolder() {
  const versions = VERSIONS_IN.filter(existsSync).flatMap((parent) =>
    readdirSync(parent).map((name) => join(parent, name, 'bin')),
  );
  return [...process.env.PATH.split(delimiter), ...versions.reverse()].find((folder) =>
    ['initdb', 'postgres'].every((program) => existsSync(join(folder, program))),
  );
}

/** Only the mirror's tests and benchmark need it, so the rest go on if it cannot be had. */
export function ensurePostgresServer() {
  if (!postgresFolder()) installServer('PostgreSQL', { apt: 'postgresql', brew: 'postgresql@17' });
}
