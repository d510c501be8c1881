import { peekOrder, release } from './order-effects.js';
import type { Scope, State } from './state.js';

export function peekDue(state: State, scope: Scope): void {
  for (const orderId of state.holds.peekDue(scope)) peekOrder(state, orderId);
}

/** Expires the longest overdue hold in a scope, and says whether there was one. */
export function expireNext(state: State, scope: Scope): boolean {
  const orderId = state.holds.firstDue(scope);
  if (orderId === undefined) return false;

  // Holds fall due in crowds: if this one must be loaded, load the next ones on the same trips.
  peekOrder(state, orderId);
  if (state.loading) peekDue(state, scope);
  state.awaitPeeked();

  const order = state.orders.get(orderId);
  if (order?.state !== 'held')
    throw new Error(`The index of holds names ${JSON.stringify(orderId)}, which is not held`);
  release(state, order, 'expired');
  return true;
}
