import type { Step } from '../../engine/step.js';
import { closedBefore, forgetOffer, offerRecords, peekForget } from '../../rules/offers/pruning.js';
import { forgetOrder, isFinished, peekPrune } from '../../rules/orders/pruning.js';
import { orderIn } from '../../rules/orders/tables.js';
import type { Draft } from '../../store/draft.js';
import { prunedIds } from '../../store/pruned-ids.js';
import { decidedAtMs, records, rejections } from '../../store/records.js';

export const recordTables = { records, rejections, offers: offerRecords };
export type RecordTable = keyof typeof recordTables;
export type Prunable = 'orders' | 'offers' | 'results';

/** What a record counts as, if it is finished and was last changed before the time. It throws if it is damaged. */
export function prunableAs(table: RecordTable, id: string, record: string, beforeMs: number): Prunable | undefined {
  if (table === 'offers') return closedBefore(record, beforeMs) ? 'offers' : undefined;
  const order = table === 'records' ? orderIn(id, record) : undefined;
  if (!order) return decidedAtMs(record) < beforeMs ? 'results' : undefined;
  return isFinished(order) && order.updatedAtMs < beforeMs ? 'orders' : undefined;
}

/** A step of its own, since it moves pruned ids between the buckets that other steps have asked for. */
export const makeRoomFor = (ids: number): Step<void> => ({
  peek: (draft) => prunedIds(draft).peekRoom(ids),
  decide: (draft) => prunedIds(draft).makeRoom(ids),
});

/** Deletes one record, unless it has changed since it was found. */
export class PruneStep implements Step<Prunable | undefined> {
  constructor(
    private readonly table: RecordTable,
    private readonly id: string,
    private readonly beforeMs: number,
  ) {}

  peek(draft: Draft): void {
    const record = recordTables[this.table](draft).peek(this.id);
    if (this.table === 'offers') peekForget(draft, this.id);
    if (this.table !== 'records') return;
    prunedIds(draft).peek(this.id);
    const order = record && orderIn(this.id, record);
    if (order) peekPrune(draft, order);
  }

  decide(draft: Draft): Prunable | undefined {
    const { table, id } = this;
    const record = recordTables[table](draft).get(id);
    const kind = record === undefined ? undefined : prunableAs(table, id, record, this.beforeMs);
    if (kind === 'orders') forgetOrder(draft, orderIn(id, record!)!);
    if (kind === 'offers') forgetOffer(draft, id);
    if (kind && table === 'records') prunedIds(draft).add(id);
    if (kind) recordTables[table](draft).delete(id);
    return kind;
  }
}
