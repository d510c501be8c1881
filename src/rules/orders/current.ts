import type { Draft } from '../../store/draft.js';
import { prunedIds } from '../../store/pruned-ids.js';
import { records } from '../../store/records.js';
import { defineTask, HOLD } from '../due.js';
import { Overdue } from '../give-way.js';
import { reject } from '../rule.js';
import { checkNotCancelled } from '../sales/checks.js';
import { sales } from '../sales/tables.js';
import { saleScope } from '../scopes.js';
import { endedBefore } from '../waiting/closing.js';
import { giveWayForWaiting } from '../waiting/list.js';
import type { Order } from './order.js';
import { peekChange } from './peek.js';
import { fieldsOfOrder, getOrder } from './tables.js';
import { changeOrder } from './transitions.js';

/** When an order ran out, if it has and is not expired yet. */
function dueSince(draft: Draft, { state, expiresAtMs, lines }: Order): number | undefined {
  if (state !== 'waiting') return state === 'held' && expiresAtMs <= draft.nowMs ? expiresAtMs : undefined;
  const sale = sales(draft).require(lines[0]!.saleId);
  return endedBefore(draft, sale) ? sale.endsAtMs : undefined;
}

export function expireIfDue(draft: Draft, orderId: string): boolean {
  const order = getOrder(draft, orderId);
  const expiresAtMs = order && dueSince(draft, order);
  if (expiresAtMs !== undefined) changeOrder(draft, order!, 'expire', { expiresAtMs });
  return expiresAtMs !== undefined;
}

defineTask(HOLD, { peek: peekChange, run: (draft, orderId) => void expireIfDue(draft, orderId) });

/** The order that a command names. If it is due and clean-up has not reached it, it expires before the command. */
export function currentOrder(draft: Draft, orderId: string) {
  const order = getOrder(draft, orderId);
  if (order && dueSince(draft, order) !== undefined) throw new Overdue(() => expireIfDue(draft, orderId));
  if (order?.state === 'waiting') giveWayForWaiting(draft, saleScope(order.lines[0]!.saleId));
  if (order) return order;
  const pruned = fieldsOfOrder(orderId).some((field) => prunedIds(draft).has(field));
  return reject('unknown_order', pruned ? { orderId, pruned } : { orderId });
}

export function peekCurrent(draft: Draft, { orderId }: { orderId: string }): Order | undefined {
  if (records(draft).peekAbsent(orderId)) for (const field of fieldsOfOrder(orderId)) prunedIds(draft).peek(field);
  return peekChange(draft, orderId);
}

export function checkSalesLive(draft: Draft, { lines }: Order) {
  const cancelled = lines.find(({ saleId }) => sales(draft).require(saleId).cancelled);
  return cancelled && checkNotCancelled(draft, cancelled.saleId);
}
