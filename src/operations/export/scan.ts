import type { Reader } from '../../client/reader.js';
import type { OrderState, OrderView } from '../../contract/subjects/orders.js';
import { readArchiveState } from '../../store/archive/state.js';
import type { TableLayout } from '../../store/layout.js';
import { readRow } from '../../store/read.js';
import { totals } from '../../store/totals.js';
import { onOneConnection, tablePages } from '../../store/walk.js';
import { assets } from '../../tables/assets.js';
import { viewOrder } from '../../tables/order-views.js';
import { orders, PRUNED_ORDERS } from '../../tables/orders.js';
import { sales } from '../../tables/sales.js';

/** What to export. Times are in UTC, spelled as in orders and events, so they compare as text. */
export interface Selection {
  sale?: string | undefined;
  since?: string | undefined;
  until?: string | undefined;
  /** For orders. */
  state?: OrderState | undefined;
  /** For events: a cursor. */
  after?: string | undefined;
  /** For holdings. */
  asset?: string | undefined;
}

/** One step of an export: what it found, and how far it is through all that it must look at. */
export interface ExportPage<T> {
  items: T[];
  done: number;
  total?: number;
}

export const inPeriod = (time: string, { since, until }: Selection) =>
  !(since && time < since) && !(until && time >= until);

export const hasSale = ({ lines, refundedLines = [] }: OrderView, sale: string) =>
  [...lines, ...refundedLines].some(({ saleId }) => saleId === sale);

/** Throws, before anything is printed, if the shop cannot be read or lacks the sale or asset that is asked for. */
export async function checkSelection(reader: Reader, { sale, asset }: Selection): Promise<void> {
  const [table, what, id] = asset === undefined ? [sales, 'sale', sale] : [assets, 'asset', asset];
  const found = await reader.read(async (redis, keys) => id === undefined || redis.hexists(table.key(keys), id));
  if (!found) throw new Error(`There is no ${what} ${JSON.stringify(id)}`);
}

const REMEMBERED = 100_000;

/**
 * A scan repeats fields only when the hash has shrunk, as it does under `prune`. It then goes back over the
 * buckets that merged with the next one, which are those that it visited last. So recent fields are all that
 * need remembering, unless the hash shrinks by a factor of `REMEMBERED` between two steps.
 */
class RecentFields {
  private newer = new Set<string>();
  private older = new Set<string>();

  /** Says whether the field is new. */
  add(field: string): boolean {
    if (this.newer.has(field) || this.older.has(field)) return false;
    if (this.newer.add(field).size === REMEMBERED) [this.older, this.newer] = [this.newer, new Set()];
    return true;
  }
}

/** What `show` makes of each row of a table, as it is when the scan reaches it. No row comes twice. */
export async function* scanTable<Row extends object, Shown>(
  reader: Reader,
  table: TableLayout<Row>,
  show: (row: Row) => Shown | false,
  where?: { onlyRedis: boolean },
): AsyncGenerator<ExportPage<Shown>> {
  const same = onOneConnection('The connection to Redis was lost. Run the export again.');
  const [total, pages] = await reader.read(async (redis, keys) => {
    const archived = where?.onlyRedis ? undefined : (await readArchiveState(redis, keys))?.moved[table.name];
    return [
      (await redis.hlen(table.key(keys))) + (archived ?? 0),
      tablePages(same(redis), keys, table, where),
    ] as const;
  });
  const recent = new RecentFields();
  for (let done = 0; ;) {
    const { value: page } = await reader.read((redis) => same(redis) && pages.next());
    if (!page) return;
    done += page.length;
    const shown = page.map(([key, stored]) => recent.add(key) && show(table.decode(key, stored)));
    yield { items: shown.filter((item): item is Shown => item !== false), done, total };
  }
}

/** Orders come from their rows, which outlive their events. */
export function scanOrders(reader: Reader, selection: Selection) {
  const { sale, state } = selection;
  return scanTable(reader, orders, (row) => {
    const order = (state ?? row.state) === row.state && viewOrder(row);
    return order && inPeriod(order.createdAt, selection) && (!sale || hasSale(order, sale)) && order;
  });
}

export const countPrunedOrders = async (reader: Reader) =>
  Number((await reader.read((redis, keys) => readRow(redis, keys, totals, PRUNED_ORDERS)))?.value ?? 0);
