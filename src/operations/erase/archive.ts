import { dueRows, inBatches } from '../../archive/due-rows.js';
import { rewriteVersions } from '../../archive/rewrite.js';
import * as sql from '../../archive/sql.js';
import type { Engine } from '../../engine/engine.js';
import type { Session } from '../../redis/session.js';
import { type Erasure, withoutEntries } from '../../rules/erasure/erasure.js';
import { eraseOrder } from '../../rules/erasure/stored.js';
import { readArchiveState } from '../../store/archive/state.js';
import { numberOf } from '../../store/cursors.js';
import { journal } from '../../store/journal.js';
import type { TableLayout } from '../../store/layout.js';
import { readRows } from '../../store/read.js';
import { partsOf } from '../../store/walk.js';
import { type Order, orders } from '../../tables/orders.js';
import { afterOwnMove } from '../archive.js';

/* A commit brings a row back to Redis and erases it there. These then erase the versions that the archive has of it. */

const ORDERS_AT_ONCE = 2_000;

/** The same object if it loses nothing. */
function withNamesOf(present: Order | undefined, order: Order): Order {
  if (!present || present.version < order.version) return order;
  const kept = (field: 'metadata' | 'laterMetadata') =>
    withoutEntries(order[field], ([name]) => !Object.hasOwn(present[field] ?? {}, name));
  const [metadata, laterMetadata] = [kept('metadata'), kept('laterMetadata')];
  if (metadata === order.metadata && laterMetadata === order.laterMetadata) return order;
  return { ...order, metadata, laterMetadata, erased: present.erased };
}

export class ArchiveEraser {
  constructor(
    private readonly session: Session,
    private readonly engine: Engine,
  ) {}

  async eraseRows<Row extends object>(table: TableLayout<Row>, erased: (row: Row) => Row, keys?: string[]) {
    if (!table.isArchived || keys?.length === 0) return;
    await afterOwnMove(this.session, this.engine, (mover, database) =>
      rewriteVersions(database, mover, table, erased, keys),
    );
  }

  /**
   * A run that was stopped may have erased an order in Redis alone, and nothing then tells what the order lost. But only
   * an erasure takes a name out of its metadata, so its earlier versions also lose the names that it now lacks.
   */
  async eraseOrders(erasure: Erasure): Promise<void> {
    const [{ redis }, { keys }] = [this.session, this.engine];
    if (!(await readArchiveState(redis, keys))) return;
    const orderIds = new Set([...erasure.losses.orderId.keys(), ...erasure.owned.orderId]);
    for (const part of partsOf(orderIds, ORDERS_AT_ONCE)) {
      const present = await readRows(redis, keys, orders, part);
      await this.eraseRows(orders, (it) => withNamesOf(present.get(it.orderId), eraseOrder(erasure, it)), part);
    }
  }

  /** Moves the pages that came back, which overwrites their earlier versions. Says whether any text may be left. */
  async eraseEvents(): Promise<'none' | 'erased' | 'kept'> {
    const { session, engine } = this;
    const verdict = await afterOwnMove(session, engine, async (mover, database) => {
      const cutoff = { beforeMs: -Infinity, eventsTo: numberOf(mover.state.eventsTo), oldestMs: 0 };
      const moves = mover.moveAll(journal, inBatches(dueRows(session.redis, engine.keys, journal, cutoff)));
      while (!(await moves.next()).done);
      const { tag, archiveId } = mover.state;
      const [abandoned] = await database.run((query) => query<{ found: boolean }>(sql.HAS_ABANDONED, [tag, archiveId]));
      return abandoned!.found ? 'kept' : 'erased';
    });
    return verdict ?? 'none';
  }
}
