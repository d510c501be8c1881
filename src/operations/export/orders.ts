import type { Reader } from '../../client/reader.js';
import type { OrderView } from '../../contract/subjects/orders.js';
import { orderIn } from '../../rules/orders/tables.js';
import { viewOrder } from '../../rules/orders/views.js';
import { records } from '../../store/records.js';
import { FIRST_COUNT, nextCount } from '../../store/walk.js';
import { onOneConnection, RecentFields } from './scan.js';
import { hasSale, inPeriod, type Selection, type Stretch } from './selection.js';

const MOST_PER_STEP = 1_000;

/** Each order once, as it is when the scan reaches it. They come from their records, which outlive their events. */
export async function* scanOrders(reader: Reader, selection: Selection): AsyncGenerator<Stretch<OrderView>> {
  const { sale, state } = selection;
  const wanted = (order: OrderView) =>
    inPeriod(order.createdAt, selection) && (!state || order.state === state) && (!sale || hasSale(order, sale));

  const total = await reader.read((redis, keys) => redis.hlen(records.key(keys)));
  const recent = new RecentFields();
  const read = onOneConnection(reader);
  let cursor = '0';
  let count = FIRST_COUNT;
  let done = 0;
  do {
    const [next, flat] = await read((redis, keys) => redis.hscan(records.key(keys), cursor, 'COUNT', count));
    cursor = next;
    count = nextCount(count, flat, MOST_PER_STEP);
    const orders: OrderView[] = [];
    for (let i = 0; i < flat.length; i += 2) {
      const order = orderIn(flat[i]!, flat[i + 1]!);
      if (order && recent.add(order.orderId)) orders.push(viewOrder(order));
    }
    yield { items: orders.filter(wanted), done: (done += flat.length / 2), total };
  } while (cursor !== '0');
}
