import type { Query } from './transaction.js';

/** The tables of one schema. Each step takes them one version on, and one that was released never changes. */
export interface Schema {
  name: string;
  /** Whose they are, for messages. */
  owner: string;
  steps: string[];
}

/** The database answers, and cannot have the tables. */
export class CannotMigrate extends Error {}

/** Runs the next step, or resolves with true if the tables are up to date. Every shop and process may try at once. */
export async function migrate(query: Query, { name, owner, steps }: Schema): Promise<boolean> {
  const versions = `${name}.migrations`;
  await query('select pg_advisory_xact_lock(hashtext($1))', [versions]);
  const [found] = await query<{ schema: string | null; table: string | null; encoding: string }>(
    `select to_regnamespace($1) as schema, to_regclass($2) as table, current_setting('server_encoding') as encoding`,
    [name, versions],
  );
  const { schema, table, encoding } = found!;
  if (!['UTF8', 'SQL_ASCII'].includes(encoding))
    throw new CannotMigrate(`The database's encoding is ${encoding}, which cannot hold every id: use one with UTF8`);
  // "if not exists" would need the right to create them even where they exist.
  if (!schema) await query(`create schema ${name}`);
  if (!table) await query(`create table ${versions} (version integer primary key)`);

  const { length: version } = await query(`select version from ${versions}`);
  if (version > steps.length)
    throw new CannotMigrate(
      `The ${owner}'s tables are of version ${version}, which is newer than this Stockade: upgrade it`,
    );
  if (version === steps.length) return true;
  await query(steps[version]!);
  await query(`insert into ${versions} values ($1)`, [version + 1]);
  return false;
}
