import type { Client } from 'pg';
import { transaction } from './transaction.js';

/** Each takes the schema one version on. One that was released never changes. */
const MIGRATIONS = [
  `create table stockade.cursors (
     shop text primary key,
     cursor text not null,
     copied_at text
   );
   create table stockade.events (
     shop text collate "C" not null,
     number bigint not null,
     cursor text not null,
     type text not null,
     at timestamptz not null,
     command_id text,
     order_id text collate "C",
     user_ids text[] not null,
     data jsonb not null,
     primary key (shop, number)
   );
   create table stockade.orders (
     shop text collate "C" not null,
     order_id text collate "C" not null,
     user_id text collate "C" not null,
     state text not null,
     total bigint not null,
     wallet_total bigint not null,
     refunded bigint,
     currency text,
     payer_id text,
     from_order_id text,
     promotion_id text,
     reason text,
     restocked boolean,
     created_at timestamptz not null,
     updated_at timestamptz not null,
     expires_at timestamptz,
     codes text[],
     refunded_lines jsonb,
     metadata jsonb,
     event_number bigint not null,
     primary key (shop, order_id)
   );
   create table stockade.order_lines (
     shop text collate "C" not null,
     order_id text collate "C" not null,
     line integer not null,
     sale_id text not null,
     quantity bigint not null,
     price bigint not null,
     seats text[],
     primary key (shop, order_id, line)
   )`,
];

/** Makes the tables, or brings them up to date. Every shop and process may try at once. */
export function migrate(client: Client): Promise<void> {
  return transaction(client, async () => {
    await client.query("select pg_advisory_xact_lock(hashtext('stockade.migrations'))");
    const { rows } = await client.query<{ schema: string | null; table: string | null; encoding: string }>(
      `select to_regnamespace('stockade') as schema, to_regclass('stockade.migrations') as table,
         current_setting('server_encoding') as encoding`,
    );
    const { schema, table, encoding } = rows[0]!;
    if (!['UTF8', 'SQL_ASCII'].includes(encoding))
      throw new Error(`The database's encoding is ${encoding}, which cannot hold every id: use one with UTF8`);
    // "if not exists" would need the right to create them even where they exist.
    if (!schema) await client.query('create schema stockade');
    if (!table) await client.query('create table stockade.migrations (version integer primary key)');

    const { length: version } = (await client.query('select version from stockade.migrations')).rows;
    if (version > MIGRATIONS.length)
      throw new Error(`The mirror's tables are of version ${version}, which is newer than this Stockade: upgrade it`);
    for (let next = version; next < MIGRATIONS.length; next++) {
      await client.query(MIGRATIONS[next]!);
      await client.query('insert into stockade.migrations values ($1)', [next + 1]);
    }
  });
}
