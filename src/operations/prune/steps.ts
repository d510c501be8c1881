import type { Redis } from 'ioredis';
import { pluginOf } from '../../contract/plugins.js';
import type { Engine } from '../../engine/engine.js';
import { isAboutKept } from '../../engine/kept-rejections.js';
import { accountForPruned, isOwedRefund } from '../../rules/orders/accounting.js';
import { numberOf } from '../../store/cursors.js';
import type { Draft } from '../../store/draft.js';
import { earliestCursor } from '../../store/followers.js';
import { sortable } from '../../store/ids.js';
import { journal } from '../../store/journal.js';
import { without } from '../../store/list.js';
import { prunedIds } from '../../store/id-sets.js';
import type { Step } from '../../store/step.js';
import type { Table } from '../../store/table.js';
import { deleteRow } from '../../store/tidy.js';
import { addToTotal } from '../../store/totals.js';
import { offers, PRUNED_OFFERS } from '../../tables/offers.js';
import { type Order, orders, prunedOrders } from '../../tables/orders.js';
import { installedPlugins, type PluginRow, pluginRows } from '../../tables/plugins.js';
import { rejections, type StoredRejection } from '../../tables/rejections.js';
import { users } from '../../tables/users.js';

/** Up to where a prune deletes. */
export interface Cutoff {
  beforeMs: number;
  /** The number of the last event that is gone. */
  prunedTo: number;
  /** Whether orders go that have units left to fulfil. */
  unfulfilled: boolean;
}

export const HAS_ARCHIVE =
  'The shop has an archive, which keeps everything and frees Redis by itself: there is no need to prune';

const isUnfulfilled = ({ state, lines }: Order) =>
  state === 'confirmed' && lines.some(({ quantity, fulfilled = 0 }) => fulfilled < quantity);

export const isPrunable = (table: Table, row: object, { beforeMs, unfulfilled }: Cutoff) =>
  (table.settledAt!(row) ?? Infinity) < beforeMs &&
  (unfulfilled || table.name !== orders.name || !isUnfulfilled(row as Order));

/** By the name of a table: what else must happen when one of its rows goes. False if the row must stay after all. */
const particulars: Record<string, (draft: Draft, row: never, cutoff: Cutoff) => boolean> = {
  [orders.name](draft, order: Order, { prunedTo }) {
    if (isOwedRefund(draft, order)) return false;
    accountForPruned(draft, order);
    if (order.lastEvent > prunedTo) prunedOrders(draft).insert(order);
    // The accounting has usually changed the user's row already, so tidying its lists now saves a second write.
    const user = users(draft).require(order.userId);
    const events = without(user.events, ({ number }) => number <= prunedTo);
    users(draft).update(user, { events, orders: without(user.orders, ({ id }) => id === order.orderId) });
    return true;
  },
  [offers.name]: (draft) => addToTotal(draft, PRUNED_OFFERS, 1) > 0,
  // A new version may no longer count it as settled.
  [pluginRows.name](draft, { table, version }: PluginRow) {
    const plugin = installedPlugins(draft).get(pluginOf(table));
    return !plugin?.rewriting || version === plugin.manifest.version;
  },
  [rejections.name]: (draft, rejection: StoredRejection) => !isAboutKept(draft, rejection),
};

/** Deletes a row that is settled and old, unless it has ceased to be so since it was found. Says whether it did. */
export class PruneStep implements Step<boolean> {
  readonly kind: string;

  constructor(
    private readonly table: Table,
    private readonly found: object,
    private readonly cutoff: Cutoff,
  ) {
    this.kind = table.name;
  }

  prefetch(draft: Draft): void {
    const { table, found } = this;
    const id = table.prunedId?.(found);
    draft.prefetch(table, table.keyOf(found));
    table.refers?.(found, draft.prefetch);
    if (id !== undefined) prunedIds.prefetch(draft, id);
  }

  decide(draft: Draft): boolean {
    const { table, cutoff } = this;
    const key = table.keyOf(this.found);
    const row = table(draft).get(key);
    if (!row || !isPrunable(table, row, cutoff) || draft.archive.isOn) return false;
    if (particulars[table.name]?.(draft, row as never, cutoff) === false) return false;
    const id = table.prunedId?.(row);
    if (id !== undefined) prunedIds.add(draft, id);
    table(draft).delete(key);
    return true;
  }
}

/** Deletes the pages of the journal that lie behind the mark, as a prune that was stopped may have left some. */
export async function deletePrunedPages(redis: Redis, engine: Engine): Promise<number> {
  const { inOrder } = journal.indexes;
  const prunedTo = numberOf(await earliestCursor(redis, engine.keys));
  for (let from = '-'; ;) {
    const entries = await redis.zrangebylex(
      inOrder.key(engine.keys),
      from,
      `[\t${sortable(prunedTo)}`,
      'LIMIT',
      0,
      1_000,
    );
    if (entries.length === 0) return prunedTo;
    await engine.run(entries.map((entry) => deleteRow(journal, inOrder.keyIn(entry))));
    from = `(${entries.at(-1)!}`;
  }
}
