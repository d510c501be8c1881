import type { Reader } from '../../client/reader.js';
import type { ShopEvent } from '../../contract/events.js';
import { numberOf } from '../../store/cursors.js';
import { lastEventOf } from '../../store/head.js';
import { readAhead } from '../../store/walk.js';
import { readEvents } from '../../tables/reads/events.js';
import { type ExportPage, hasSale, inPeriod, type Selection } from './scan.js';

/** Larger pages outlive the young heap, and collecting them takes a fifth of the time. */
const EVENTS_PER_PAGE = 256;

/** `held` keeps the orders that hold units of the sale, since an amendment that takes those out no longer names it. */
function concerns(event: ShopEvent, sale: string, held: Set<string>): boolean {
  if ('order' in event) {
    const { order } = event;
    const [had, has] = [held.delete(order.orderId), hasSale(order, sale)];
    if (has && order.state === 'held') held.add(order.orderId);
    return had || has;
  }
  return 'promotion' in event && event.type.startsWith('promotion.')
    ? event.promotion.saleIds.includes(sale)
    : 'saleId' in event && event.saleId === sale;
}

/** Events in commit order, up to the last one at the start, so that the export of a busy shop ends. */
export async function* scanEvents(
  reader: Reader,
  selection: Selection,
  onPruned: (lastPruned: number) => void,
): AsyncGenerator<ExportPage<ShopEvent>> {
  const { sale } = selection;
  const total = lastEventOf(await reader.read((redis, keys) => redis.get(keys.head)));
  const held = new Set<string>();
  const wanted = (event: ShopEvent) =>
    numberOf(event.cursor) <= total && (!sale || concerns(event, sale, held)) && inPeriod(event.at, selection);

  async function* pages() {
    let cursor = selection.after;
    do {
      const page = await reader.read((redis, keys) => readEvents(redis, keys, { cursor, limit: EVENTS_PER_PAGE }));
      const before = numberOf(page.cursor) - page.items.length;
      if (!cursor && before > 0) onPruned(before);
      cursor = page.cursor;
      yield { items: page.items.filter(wanted), done: numberOf(cursor), total };
    } while (numberOf(cursor) < total);
  }
  yield* readAhead(pages());
}
