import type { Schema } from '../postgres/migrate.js';

/*
 * No move changes a cell: it adds a version, which is null for a deletion. A shop sees the versions of its last move
 * and of those before it, but for the `gaps`: moves that were made by a later state of the shop, which a restore of
 * Redis has taken back. So any backup of Redis fits any later state of the archive.
 *
 * The schema is not the mirror's, which users may drop.
 */
export const SCHEMA: Schema = {
  name: 'stockade_archive',
  owner: 'archive',
  steps: [
    `create table stockade_archive.shops (
       id integer primary key generated always as identity,
       archive_id text not null,
       name text not null
     );
     create table stockade_archive.moves (
       shop integer not null,
       number bigint not null,
       tag text not null,
       gaps int8range[] not null,
       at timestamptz not null default now(),
       primary key (shop, number)
     );
     create index on stockade_archive.moves (tag);
     create table stockade_archive.cells (
       move bigint not null,
       shop integer not null,
       key text collate "C" not null,
       value text,
       primary key (shop, key, move)
     );
     -- Pages of events are large enough to be compressed, and the default method is several times slower.
     do $$ begin
       execute 'alter table stockade_archive.cells alter value set compression lz4';
     exception when feature_not_supported or syntax_error then null;
     end $$`,
  ],
};

/** The move with the tag $1. An archive that was loaded from a file again has it twice, and the later copy counts. */
export const MOVE = 'select * from stockade_archive.moves where tag = $1 order by shop desc limit 1';

/** Whether the move `m` sees a version. */
export const sees = (cell: string) =>
  `${cell}.shop = m.shop and ${cell}.move <= m.number and not ${cell}.move <@ any(m.gaps)`;

/** Whether it sees a later version of the cell `c`. */
const IS_OUTDATED = `exists (select from stockade_archive.cells later where later.key = c.key and later.move > c.move and ${sees('later')})`;

/** It gives one row of nulls if there are no cells, and no row if there is no such move. */
export const read = (order: 'asc' | 'desc') => `
  select found.place, found.key, found.value from (${MOVE}) m left join lateral (
    select r.place::int, c.*, sum(octet_length(c.value)) over (order by r.place, c.key ${order}) as bytes
    from unnest($2::text[], $3::text[], $4::int[]) with ordinality r(first, beyond, most, place), lateral (
      select key, value from stockade_archive.cells c
      where key >= r.first and key < r.beyond and ${sees('c')} and value is not null and not ${IS_OUTDATED}
      order by key ${order} limit r.most
    ) c
  ) found on found.bytes - octet_length(found.value) < $5
  order by found.place, found.key ${order}`;

/** The first and the last move that the database has of an archive. */
export const SPAN = `
  select min(number)::float8 as first, max(number)::float8 as last
  from stockade_archive.moves where shop = (select max(id) from stockade_archive.shops where archive_id = $1)`;

export const ADD_SHOP = 'insert into stockade_archive.shops (archive_id, name) values ($1, $2) returning id';

export const ADD_FIRST_MOVE = `insert into stockade_archive.moves (shop, number, tag, gaps) values ($1, 0, $2, '{}')`;

/** A commit must be on disk before its rows leave Redis, whatever the server's default. */
export const LOCK_SHOP = `
  select id, current_setting('fsync') as fsync,
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end
  from stockade_archive.shops where id = (select shop from (${MOVE}) m) for update`;

/** Adds the move $2 after the move $1. Any moves that are numbered between the two become a gap. */
export const ADD_MOVE = `
  insert into stockade_archive.moves (shop, number, tag, gaps)
  select m.shop, last + 1, $2, case when last = m.number then m.gaps else m.gaps || int8range(m.number + 1, last + 1) end
  from (${MOVE}) m, lateral (select max(number) as last from stockade_archive.moves where shop = m.shop) l
  returning number::float8`;

/** $3 and $4 are the keys and the values. */
export const ADD_CELLS = 'insert into stockade_archive.cells select $2, $1, unnest($3::text[]), unnest($4::text[])';

/** Gives the earlier versions that the move $1 sees the values that it has itself for the keys $2. */
export const OVERWRITE = `
  update stockade_archive.cells c set value = own.value from (${MOVE}) m, stockade_archive.cells own
  where own.shop = m.shop and own.move = m.number and own.key = any($2) and c.key = own.key and ${sees('c')}
    and c.value <> own.value`;

const versionsWhere = (test: string) => `
  select key, json_agg(json_build_array(move, value)) as versions from stockade_archive.cells
  where shop = $1 and ${test} group by key order by key limit $2`;

export const VERSIONS = { between: versionsWhere('key > $3 and key < $4'), of: versionsWhere('key = any($3)') };

export const DELETE_KEYS = 'delete from stockade_archive.cells where shop = $1 and key = any($2)';

/** $2 is a JSON list of cells, each as its key, its move and its value. */
export const ADD_VERSIONS = `
  insert into stockade_archive.cells select (c->>1)::bigint, $1, c->>0, c->>2 from json_array_elements($2) c`;

/** Whether the database has versions of an archive that the move $1 will never see. */
export const HAS_ABANDONED = `
  select exists (select from stockade_archive.moves other where other.shop = m.shop and other.number <@ any(m.gaps))
    or exists (select from stockade_archive.shops where archive_id = $2 and id <> m.shop) as found
  from (${MOVE}) m`;

export const COMPACT = `
  with m as (${MOVE}),
  cells as (
    delete from stockade_archive.cells c using m
    where c.shop = m.shop and c.move <= m.number and (c.move <@ any(m.gaps) or c.value is null or ${IS_OUTDATED}) returning 1
  ),
  moves as (delete from stockade_archive.moves old using m where old.shop = m.shop and old.number < m.number)
  select count(*)::float8 as count from cells`;

/** Deletes every copy of the archive $1, but for the one that has the id $2. */
export const DELETE_SHOPS = `
  with gone as (delete from stockade_archive.shops where archive_id = $1 and id <> $2 returning id),
  moves as (delete from stockade_archive.moves where shop in (select id from gone)),
  cells as (delete from stockade_archive.cells where shop in (select id from gone) returning 1)
  select count(*)::float8 as count from cells`;
