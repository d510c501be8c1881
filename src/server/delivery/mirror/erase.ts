import type { ShopEvent } from '../../../contract/events.js';
import type { Metadata } from '../../../contract/values.js';
import { Erasure, HOLDER_IDS } from '../../../rules/erasure/erasure.js';
import { numberOf } from '../../../store/cursors.js';
import type { Erased } from './rows.js';

type Query = (sql: string, values?: unknown[]) => Promise<object[]>;

/* $1 is the shop, and where rows are selected $2 is the number of the erasure's last event. */

const EVENTS = 'from stockade.events where shop = $1 and number <= $2';
const NAMES_USERS = 'exists (select from unnest(user_ids) as id where id = any($3))';

/** What an order loses passes on to one that is split off it, whoever does that. */
const TELLING = `
  select data ${EVENTS} and (data ? 'remainder' or command_id in (select command_id ${EVENTS} and ${NAMES_USERS}))
  order by number`;

const holds = (field: string, i: number) =>
  `exists (select from jsonb_path_query(data, '$.*.${field}') as id where id#>>'{}' = any($${i + 4}))`;
const AFFECTED = `
  select data ${EVENTS}
  and (command_id = any($3) or data @? '$.*.metadata' and (${HOLDER_IDS.map(holds).join(' or ')}))`;
const SET_EVENTS = `
  update stockade.events set data = given.data from jsonb_to_recordset($2) as given(number bigint, data jsonb)
  where shop = $1 and events.number = given.number`;

const ORDERS = `
  select order_id as "orderId", metadata from stockade.orders
  where shop = $1 and event_number <= $2 and metadata is not null`;
const SET_ORDERS = `
  update stockade.orders set metadata = given.metadata
  from jsonb_to_recordset($2) as given("orderId" text, metadata jsonb)
  where shop = $1 and order_id = given."orderId"`;

type OrderRow = { orderId: string; metadata: Metadata };
type EventRow = { data: ShopEvent };

/** Takes from the rows up to an event what `stockade erase` took from Redis, by the same rule. It needs a transaction. */
export async function erase(query: Query, shop: string, { users, upTo }: Erased): Promise<void> {
  async function* pages<Row>(sql: string, ...values: unknown[]): AsyncGenerator<Row[]> {
    await query(`declare found no scroll cursor for ${sql}`, [shop, upTo, ...values]);
    for (let rows; (rows = await query('fetch 1000 from found')).length > 0;) yield rows as Row[];
    await query('close found');
  }
  const erasure = new Erasure(new Set(users));

  const ofCommand: ShopEvent[] = [];
  for await (const rows of pages<EventRow>(TELLING, users)) {
    for (const { data } of rows) {
      if (data.commandId !== ofCommand[0]?.commandId) erasure.see(ofCommand.splice(0));
      ofCommand.push(data);
    }
  }
  erasure.see(ofCommand);
  // Those that were copied from Redis may have no event here.
  for await (const rows of pages<OrderRow>(`${ORDERS} and (user_id = any($3) or payer_id = any($3))`, users))
    for (const order of rows) erasure.claim(order);

  const losers = (field: (typeof HOLDER_IDS)[number]) => [...erasure.losses[field].keys()];
  for await (const rows of pages<EventRow>(AFFECTED, [...erasure.commands], ...HOLDER_IDS.map(losers))) {
    const erased = rows.map(({ data }) => {
      const number = numberOf(data.cursor);
      const metadata = erasure.commands.has(data.commandId) ? undefined : data.metadata;
      return { number, data: { ...erasure.eraseFacts(data, number), metadata } };
    });
    await query(SET_EVENTS, [shop, JSON.stringify(erased)]);
  }
  for await (const rows of pages<OrderRow>(`${ORDERS} and order_id = any($3)`, losers('orderId')))
    await query(SET_ORDERS, [shop, JSON.stringify(rows.map((order) => ({ ...order, metadata: erasure.kept(order) })))]);
}
