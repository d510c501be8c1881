import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort, newSecret } from '../../dist/local/redis-server.js';
import { tether } from '../../dist/local/tether.js';
import { postgresFolder } from '../../scripts/postgres-server.js';

/** PostgreSQL refuses to run as root. */
function owner() {
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return process.getuid() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {};
}

const run = promisify(execFile);

/** Gives a folder its `data` and `password`. A run of the tests makes them once, and then copies them. */
async function initialise(programs, options) {
  const { cwd: dir, uid, gid } = options;
  const template = process.env.TEST_CACHE && join(process.env.TEST_CACHE, 'postgres');
  if (uid) chownSync(dir, uid, gid);
  if (template && existsSync(template)) return run('cp', ['-Rp', `${template}/.`, dir]);

  writeFileSync(join(dir, 'password'), newSecret());
  if (uid) chownSync(join(dir, 'password'), uid, gid);
  const setUp = ['data', '-U', 'stockade', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-sync'];
  await run(join(programs, 'initdb'), setUp, options);
  if (!template) return;
  const copy = mkdtempSync(template);
  await run('cp', ['-Rp', `${dir}/.`, copy]);
  // Another worker may have been quicker.
  await rename(copy, template).catch(() => undefined);
}

/** A PostgreSQL with its default settings, on loopback and in a temporary folder. Both go when this process does. */
export async function startPostgres() {
  const programs = postgresFolder();
  if (!programs) throw new Error('No PostgreSQL server is installed');
  // Its user could not enter a temporary folder of root's own.
  const parent = process.getuid() === 0 ? '/tmp' : tmpdir();
  const [port, dir] = [await freePort(), mkdtempSync(join(parent, 'stockade-pg-'))];
  const options = { ...owner(), cwd: dir, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  await initialise(programs, options);
  const password = readFileSync(join(dir, 'password'), 'utf8');

  const urlOf = (database) => `postgres://stockade:${password}@127.0.0.1:${port}/${database}`;
  let server, ended;
  const postgres = {
    port,
    password,
    url: urlOf('postgres'),
    urlOf,
    async start() {
      server = spawn(join(programs, 'postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', ''], options);
      ended = once(server, 'close');
      tether(server, 'QUIT', dir);
      let last;
      await new Promise((resolve, reject) => {
        createInterface(server.stderr).on(
          'line',
          (line) => /ready to accept connections/.test((last = line)) && resolve(),
        );
        ended.then(() => reject(new Error(`PostgreSQL did not start: ${last}`)));
      });
    },
    /** Ends every process of the server at once, so that the next start recovers as from a crash. */
    async crash() {
      server.kill('SIGQUIT');
      await ended;
    },
    async stop() {
      await postgres.crash();
      rmSync(dir, { recursive: true, force: true });
    },
    /** Runs a statement on a connection of its own, and gives its rows. */
    async query(sql, values = [], database = 'postgres') {
      const client = new pg.Client(urlOf(database));
      await client.connect();
      return (await client.query(sql, values).finally(() => client.end())).rows;
    },
  };
  await postgres.start();
  return postgres;
}
