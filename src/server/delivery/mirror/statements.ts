/* In each statement $1 is the shop. Rows come as one JSON array, which costs one round trip however many they are. */

export const INSERT_EVENTS = `
  insert into stockade.events (shop, number, cursor, type, at, command_id, order_id, user_ids, data)
  select $1, number, data->>'cursor', data->>'type', (data->>'at')::timestamptz, data->>'commandId',
    data->'order'->>'orderId', users, data
  from jsonb_to_recordset($2) as given(number bigint, users text[], data jsonb)`;

/** The types of an order's fields. Each has a column of the same name, in snake case. */
const ORDER_FIELDS = Object.entries({
  userId: 'text',
  state: 'text',
  total: 'bigint',
  walletTotal: 'bigint',
  refunded: 'bigint',
  currency: 'text',
  payerId: 'text',
  promotionId: 'text',
  reason: 'text',
  restocked: 'boolean',
  createdAt: 'timestamptz',
  updatedAt: 'timestamptz',
  expiresAt: 'timestamptz',
  codes: 'text[]',
  refundedLines: 'jsonb',
  metadata: 'jsonb',
});
const COLUMNS = ['event_number', ...ORDER_FIELDS.map(([name]) => name.replace(/[A-Z]/g, '_$&').toLowerCase())];

/** Returns the orders that were already there, which are those with an `xmax`. */
export const SAVE_ORDERS = `
  with saved as (
    insert into stockade.orders (shop, order_id, ${COLUMNS.join(', ')})
    select $1, given.*
    from jsonb_to_recordset($2)
      as given("orderId" text, number bigint, ${ORDER_FIELDS.map(([name, type]) => `"${name}" ${type}`).join(', ')})
    on conflict (shop, order_id) do update set ${COLUMNS.map((name) => `${name} = excluded.${name}`).join(', ')}
    returning order_id, xmax <> 0 as existed
  )
  select order_id from saved where existed`;

export const DELETE_LINES = 'delete from stockade.order_lines where shop = $1 and order_id = any($2)';

export const INSERT_LINES = `
  insert into stockade.order_lines (shop, order_id, line, sale_id, quantity, price, seats)
  select $1, given.*
  from jsonb_to_recordset($2)
    as given("orderId" text, line integer, "saleId" text, quantity bigint, price bigint, seats text[])`;

/** Takes from the rows before each `user.erased` what `stockade erase` took from Redis. */
export const ERASE = `
  with erased as (select * from jsonb_to_recordset($2) as given(user_id text, number bigint)),
  about as (
    select events.number, events.order_id, erased.number as erased_at
    from stockade.events, unnest(user_ids) as users(user_id) join erased using (user_id)
    where shop = $1 and events.number < erased.number
  ),
  scrubbed as (
    update stockade.events
    set data = data - 'metadata' #- '{order,metadata}' #- '{remainder,metadata}'
      - case when type like 'user.%' then array['name'] else '{}' end
    where shop = $1 and number in (select number from about)
  ),
  named as (
    select order_id, erased_at from about
    union select order_id, number from stockade.orders, unnest(array[orders.user_id, payer_id]) as users(id), erased
    where shop = $1 and users.id = erased.user_id
  )
  update stockade.orders set metadata = null
  from named
  where shop = $1 and orders.order_id = named.order_id and event_number < erased_at and metadata is not null`;

/** Deletes what came of the events after number $2. */
export const REWIND = `
  with events as (delete from stockade.events where shop = $1 and number > $2),
  orders as (delete from stockade.orders where shop = $1 and event_number > $2 returning order_id)
  delete from stockade.order_lines where shop = $1 and order_id in (select order_id from orders)`;
