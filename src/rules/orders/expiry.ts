import type { Draft } from '../../store/draft.js';
import { defineTask, HOLD, Overdue } from '../due.js';
import type { Order } from './order.js';
import { getOrder } from './tables.js';
import { changeOrder, peekChange } from './transitions.js';

const isDue = (draft: Draft, order: Order | undefined): order is Order =>
  order?.state === 'held' && order.expiresAtMs <= draft.nowMs;

function expireIfDue(draft: Draft, orderId: string): boolean {
  const order = getOrder(draft, orderId);
  if (isDue(draft, order)) changeOrder(draft, order, 'expire');
  return isDue(draft, order);
}

defineTask(HOLD, { peek: peekChange, run: (draft, orderId) => void expireIfDue(draft, orderId) });

/** An order as it stands now: if it is due and clean-up has not reached it, it expires before the command. */
export function currentOrder(draft: Draft, orderId: string): Order | undefined {
  const order = getOrder(draft, orderId);
  if (isDue(draft, order)) throw new Overdue(() => expireIfDue(draft, orderId));
  return order;
}
