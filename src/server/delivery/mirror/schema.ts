import type { Schema } from '../../../postgres/migrate.js';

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
  // For erasure. Most rows have no metadata, and so cost these little. Without names, none clashes with a user's own.
  'create index on stockade.events using gin (user_ids) with (gin_pending_list_limit = 256)',
  "create index on stockade.events (command_id) where data ? 'metadata' or data @? '$.*.metadata'",
  "create index on stockade.events (order_id) where data->'order' ? 'metadata'",
  "create index on stockade.events ((data#>>'{remainder,orderId}')) where data ? 'remainder'",
  "create index on stockade.events ((data#>>'{sale,saleId}')) where data->'sale' ? 'metadata'",
  'create index on stockade.orders (user_id) where metadata is not null',
  'create index on stockade.orders (payer_id) where metadata is not null and payer_id is not null',
  // This rewrites no row. Earlier orders are at version 1, as in Redis, and each shop backfills the rest in steps.
  `alter table stockade.cursors add backfilled_to bigint default 0;
   alter table stockade.orders
     add version bigint not null default 1,
     add confirmed_at timestamptz,
     add payment_ref text,
     add payment_amount bigint;
   alter table stockade.order_lines add fulfilled bigint not null default 0, add fulfilled_seats text[];
   create table stockade.sales (
     shop text collate "C" not null,
     sale_id text not null,
     kind text not null,
     price bigint not null,
     payment text,
     currency text,
     quota_ids text[],
     campaign_id text,
     per_user_limit bigint,
     paused boolean not null,
     created_at timestamptz not null,
     starts_at timestamptz,
     ends_at timestamptz,
     cancelled_at timestamptz,
     metadata jsonb,
     event_number bigint not null,
     primary key (shop, sale_id)
   );
   create table stockade.refunds (
     shop text collate "C" not null,
     order_id text collate "C" not null,
     event_number bigint not null,
     line integer not null,
     refunded_at timestamptz not null,
     sale_id text,
     quantity bigint,
     seats text[],
     amount bigint not null,
     currency text,
     reason text,
     payment_ref text,
     payment_amount bigint,
     primary key (shop, order_id, event_number, line)
   )`,
];

export const SCHEMA: Schema = { name: 'stockade', owner: 'mirror', steps: MIGRATIONS };
