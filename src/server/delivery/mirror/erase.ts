import type { ShopEvent } from '../../../contract/events.js';
import type { Metadata } from '../../../contract/values.js';
import type { Query } from '../../../postgres/transaction.js';
import { Erasure } from '../../../rules/erasure/erasure.js';
import { Personal, type PersonalNames } from '../../../rules/erasure/personal.js';
import { numberOf } from '../../../store/cursors.js';
import type { Erased } from './rows.js';
import { USE_INDEXES, withKeys } from './statements.js';

/* $1 is the shop, and where rows are selected $2 is the number of the erasure's last event. */

/**
 * The rows that an index of schema.ts has for each `id` of a list. `offset 0` keeps the look-up apart from the
 * rest of the statement, so that no estimate can turn it into a walk through the shop's rows.
 */
const lookUp = (table: string, ids: string, condition: string) =>
  `${ids} as ids(id), lateral (select * from stockade.${table} where ${condition} offset 0) as found`;
const list = (parameter: number) => `unnest($${parameter}::text[])`;
const eventsBy = (ids: string, condition: string, columns = 'number') =>
  `select ${columns} from ${lookUp('events', ids, condition)} where shop = $1 and number <= $2`;

const OF_USER = 'user_ids @> array[id]';
const OF_COMMAND = "command_id = id and (data ? 'metadata' or data @? '$.*.metadata')";
const OF_ORDER = "order_id = id and data->'order' ? 'metadata'";
const SPLITTING = "data#>>'{remainder,orderId}' = id and data ? 'remainder'";
const OF_SALE = "data#>>'{sale,saleId}' = id and data->'sale' ? 'metadata'";

const dataOf = (numbers: string) =>
  `select data from ${lookUp('events', `(${numbers})`, 'shop = $1 and number = id')} order by number`;

/** The events that name the users in $3, and the other events of those commands that could give metadata. */
const TELLING = `
  with named as (${eventsBy(list(3), OF_USER, 'number, command_id')})
  ${dataOf(`select number from named union ${eventsBy('(select distinct command_id from named)', OF_COMMAND)}`)}`;

/** Of the users in $3, the commands in $4, the orders in $5 and the sales in $6. */
const AFFECTED = dataOf(
  [
    `${eventsBy(list(3), OF_USER)} and data ? 'name'`,
    eventsBy(list(4), OF_COMMAND),
    eventsBy(list(5), OF_ORDER),
    eventsBy(list(5), SPLITTING),
    eventsBy(list(6), OF_SALE),
  ].join(' union '),
);

/** The events of the plug-ins in $4 in the commands about the users in $3. A command's events stand side by side. */
const OF_PLUGINS = `
  with recursive near as (
    ${eventsBy(list(3), OF_USER, 'number, command_id, type')}
    union
    select next.number, next.command_id, next.type from near, lateral (
      select * from stockade.events where shop = $1 and number in (near.number - 1, near.number + 1) offset 0
    ) as next where next.command_id = near.command_id
  )
  ${dataOf("select number from near where split_part(type, '.', 1) = any($4)")}`;

/** The erasure's own event says what is personal in the shop's plug-ins. */
const PLUGINS = "select data->'plugins' as plugins from stockade.events where shop = $1 and number = $2";

const ordersBy = (condition: string) => `
  select order_id as "orderId", metadata from ${lookUp('orders', list(3), condition)}
  where shop = $1 and event_number <= $2 and metadata is not null`;
const OWN_ORDERS = ['user_id', 'payer_id']
  .map((column) => ordersBy(`${column} = id and metadata is not null`))
  .join(' union all ');
const ORDERS = ordersBy('shop = $1 and order_id = id');

/** Gives the rows whose keys are in $2 the values in $3, an object by key. */
const set = (table: string, column: string, key: string, type?: string) =>
  `update stockade.${table} set ${column} = $3::jsonb->${key}::text where ${withKeys(table, key, type)}`;
const SET_EVENTS = set('events', 'data', 'number', 'bigint');
const SET_ORDERS = set('orders', 'metadata', 'order_id');

type OrderRow = { orderId: string; metadata: Metadata };
type EventRow = { data: ShopEvent };

/** Takes from the rows up to an event what `stockade erase` took from Redis, by the same rule. It needs a transaction. */
export async function erase(query: Query, shop: string, { users, upTo }: Erased): Promise<void> {
  async function* pages<Row extends object>(sql: string, ...values: unknown[]): AsyncGenerator<Row[]> {
    await query(`declare found no scroll cursor for ${sql}`, [shop, upTo, ...values]);
    for (let rows; (rows = await query<Row>('fetch 1000 from found')).length > 0;) yield rows;
    await query('close found');
  }
  const write = (sql: string, rows: [key: string | number, value: unknown][]) =>
    query(sql, [shop, rows.map(([key]) => key), JSON.stringify(Object.fromEntries(rows))]);
  await query(USE_INDEXES);
  const [announced] = await query<{ plugins: PersonalNames[] | null }>(PLUGINS, [shop, upTo]);
  const plugins = announced?.plugins ?? [];
  const erasure = new Erasure(new Set(users), undefined, new Personal(plugins));

  const ofCommand: ShopEvent[] = [];
  for await (const rows of pages<EventRow>(TELLING, users)) {
    for (const { data } of rows) {
      if (data.commandId !== ofCommand[0]?.commandId) erasure.see(ofCommand.splice(0));
      ofCommand.push(data);
    }
  }
  erasure.see(ofCommand);
  // Those that were copied from Redis may have no event here.
  for await (const rows of pages<OrderRow>(OWN_ORDERS, users)) for (const order of rows) erasure.claim(order);

  const [orderIds, saleIds] = [erasure.losses.orderId, erasure.losses.saleId].map((losses) => [...losses.keys()]);
  async function eraseEvents(sql: string, ...values: unknown[]): Promise<void> {
    for await (const rows of pages<EventRow>(sql, users, ...values)) {
      await write(
        SET_EVENTS,
        rows.map(({ data }) => [numberOf(data.cursor), erasure.eraseShown(data)]),
      );
    }
  }
  await eraseEvents(AFFECTED, [...erasure.commands], orderIds, saleIds);
  if (plugins.length > 0)
    await eraseEvents(
      OF_PLUGINS,
      plugins.map(({ name }) => name),
    );
  for await (const rows of pages<OrderRow>(ORDERS, orderIds))
    await write(
      SET_ORDERS,
      rows.map((order) => [order.orderId, erasure.kept(order)]),
    );
}
