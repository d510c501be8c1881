import { type ShopEvent, usersOf } from '../../../contract/events.js';
import type { OrderView } from '../../../contract/subjects/orders.js';
import { numberOf } from '../../../store/cursors.js';

/** An order, and the number of the event as of which it is so. */
export type OrderAt = [order: OrderView, number: number];

/** What one transaction writes, each table's rows as JSON. */
export interface Rows {
  events?: string;
  orders: string;
  lines: string;
  erased?: { user_id: string; number: number }[];
}

/** PostgreSQL stores neither NUL nor half a surrogate pair, which are the escapes that become U+FFFD here. */
const storable = (rows: object[]) =>
  JSON.stringify(rows).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (escape) => (escape === '\\\\' ? escape : '\ufffd'));

export function rowsOfOrders(found: OrderAt[]): Rows {
  const latest = [...new Map(found.map((entry) => [entry[0].orderId, entry])).values()];
  const orders = latest.map(([order, number]) => ({ ...order, lines: undefined, number }));
  const lines = latest.flatMap(([{ orderId, lines }]) => lines.map((line, i) => ({ orderId, line: i + 1, ...line })));
  return { orders: storable(orders), lines: storable(lines) };
}

export function rowsOfEvents(events: ShopEvent[]): Rows {
  const orders: OrderAt[] = [];
  const erased: Rows['erased'] = [];
  const rows = events.map((event) => {
    const number = numberOf(event.cursor);
    const { order, remainder } = event as { order?: OrderView; remainder?: OrderView };
    const users = usersOf(event);
    if (order) orders.push([order, number]);
    if (remainder) orders.push([remainder, number]);
    if ((event.type as string) === 'user.erased') erased.push(...users.map((user_id) => ({ user_id, number })));
    return { number, users, data: event };
  });
  return { ...rowsOfOrders(orders), events: storable(rows), erased };
}
