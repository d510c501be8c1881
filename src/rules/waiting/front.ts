import { type Draft, perDraft } from '../../store/draft.js';
import { TASK_PART } from '../due.js';
import type { Order } from '../orders/order.js';
import { peekChange } from '../orders/peek.js';
import { getOrder, orderIdAt } from '../orders/tables.js';
import { fieldOf, waitingOrders } from './entries.js';

const orderIdOf = (entry: string) => orderIdAt(fieldOf(entry));

const lookAhead = perDraft(() => ({ count: 1 }));

/**
 * The order at the front of a queue. If it must be loaded, those behind it come on the same trips: as many as are
 * `expected` to follow, and more each time that one draft comes back for more.
 */
export function frontOrder(draft: Draft, queue: string, expected: number): Order | undefined {
  const entry = waitingOrders(draft).first(queue);
  if (entry === undefined) return undefined;
  const orderId = orderIdOf(entry);
  peekChange(draft, orderId);
  if (draft.loading) {
    const ahead = lookAhead(draft);
    ahead.count = Math.min(Math.max(ahead.count * 2, expected), TASK_PART.things);
    for (const next of waitingOrders(draft).peek(queue, ahead.count)) peekChange(draft, orderIdOf(next));
    draft.awaitPeeked();
  }
  const order = getOrder(draft, orderId);
  if (order?.state !== 'waiting')
    throw new Error(`The waiting list names ${JSON.stringify(orderId)}, which does not wait`);
  return order;
}
