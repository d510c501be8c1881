import { type ShopEvent, usersOf } from '../../../contract/events.js';
import type { OrderView } from '../../../contract/subjects/orders.js';
import { numberOf } from '../../../store/cursors.js';

/** What one transaction takes in. */
export interface Rows {
  json: string;
  erased: { user_id: string; number: number }[];
}

/** PostgreSQL stores neither NUL nor half a surrogate pair, which are the escapes that become U+FFFD here. */
const storable = (rows: object[]) =>
  JSON.stringify(rows).replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (escape) => (escape === '\\\\' ? escape : '\ufffd'));

/** Orders as they were at event `number`. They come without `users`, and so make no row in `events`. */
export const rowsOfOrders = (orders: OrderView[], number: number): Rows => ({
  json: storable(orders.map((order) => ({ number, data: { order } }))),
  erased: [],
});

export function rowsOfEvents(events: ShopEvent[]): Rows {
  const rows = events.map((data) => ({ number: numberOf(data.cursor), users: usersOf(data), data }));
  const erasures = rows.filter(({ data }) => (data.type as string) === 'user.erased');
  const erased = erasures.flatMap(({ number, users }) => users.map((user_id) => ({ user_id, number })));
  return { json: storable(rows), erased };
}
