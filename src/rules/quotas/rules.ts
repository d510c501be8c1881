import { limits } from '../../contract/limits.js';
import type { Draft } from '../../store/draft.js';
import { freeIn, type Quota, quotas, removedSeats, seatRows, seats } from '../../tables/quotas.js';
import { quotaScope } from '../../tables/scopes.js';
import { giveWay } from '../due.js';
import { emit } from '../emit.js';
import { checkEach, reject, Rejection, rules } from '../rule.js';
import { beforeFreeing, wakeWaiting } from '../waiting/list.js';
import { extendRow, leaveGaps } from './rows.js';
import { checkSeatFree } from './seats.js';

function quotaOfKind(draft: Draft, quotaId: string, kind: Quota['kind']) {
  const quota = quotas(draft).get(quotaId);
  if (!quota) return reject('unknown_quota', { quotaId });
  return quota.kind === kind ? quota : reject('wrong_quota_kind', { quotaId, kind: quota.kind });
}

function changeStock(draft: Draft, before: Quota, delta: number, seatsAdded = before.seatsAdded) {
  const { quotaId } = before;
  beforeFreeing(draft, quotaScope(quotaId), before);
  const quota = quotas(draft).update(before, { stock: before.stock + delta, seatsAdded });
  if (delta > 0) wakeWaiting(draft, quotaScope(quotaId));
  return { quotaId, stock: quota.stock, available: freeIn(quota) };
}

export const quotaRules = rules({
  'create-quota'(draft, { quotaId, kind, stock = 0 }) {
    if (quotas(draft).get(quotaId)) return reject('quota_exists', { quotaId });
    quotas(draft).set({ quotaId, kind, stock, held: 0, sold: 0, pruned: 0, seatsAdded: 0, waitingSales: [] });
    emit(draft, 'quota.created', { quotaId, kind, stock });
    return { quotaId, stock, available: stock };
  },

  'adjust-quota'(draft, { quotaId, delta }) {
    const quota = quotaOfKind(draft, quotaId, 'counted');
    if (quota instanceof Rejection) return quota;
    const available = freeIn(quota);
    if (available + delta < 0) return reject('stock_in_use', { quotaId, available }, quotaScope(quotaId));
    if (delta > limits.amount - quota.stock) return reject('overflow', {});
    const level = changeStock(draft, quota, delta);
    emit(draft, 'quota.adjusted', { quotaId, delta, stock: level.stock });
    return level;
  },

  'add-seats'(draft, { quotaId, seats: added, row }) {
    const quota = quotaOfKind(draft, quotaId, 'seats');
    if (quota instanceof Rejection) return quota;
    const first = row === undefined ? undefined : (seatRows(draft).get(quotaId, row)?.free.length ?? 0);
    for (const [i, seat] of added.entries()) {
      if (seats(draft).get(quotaId, seat)) return reject('duplicate_seat', { quotaId, seat });
      const place = first === undefined ? undefined : first + i;
      const position = quota.seatsAdded + i;
      seats(draft).set({ quotaId, seat, position, state: 'free', orderId: undefined, row, place });
    }
    if (row !== undefined) {
      const limit = limits.seatsPerRow;
      if (first! + added.length > limit) return reject('row_full', { quotaId, row, limit });
      extendRow(draft, quota, row, added);
    }
    const level = changeStock(draft, quota, added.length, quota.seatsAdded + added.length);
    emit(draft, 'seats.added', { quotaId, seats: added, stock: level.stock, row });
    return level;
  },

  'remove-seats'(draft, { quotaId, seats: removed }) {
    const quota = quotaOfKind(draft, quotaId, 'seats');
    if (quota instanceof Rejection) return quota;
    giveWay(draft, quotaScope(quotaId));
    const found = removed.flatMap((seat) => seats(draft).get(quotaId, seat) ?? []);
    const rejection = checkEach(draft, removed, (seat) => {
      const notFree = checkSeatFree(draft, quotaId, seat);
      seats(draft).delete(quotaId, seat);
      removedSeats(draft).insert({ quotaId, seat });
      return notFree;
    });
    if (rejection) return rejection;
    leaveGaps(draft, found);
    const level = changeStock(draft, quota, -removed.length);
    emit(draft, 'seats.removed', { quotaId, seats: removed, stock: level.stock });
    return level;
  },
});
