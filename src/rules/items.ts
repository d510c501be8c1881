import { refuse, type Rules } from './rule.js';
import type { State } from './state.js';
import { checkUser } from './wallets.js';

export function peekOwner(state: State, userId: string, itemId: string): void {
  state.funds.peek(userId);
  state.inventory.peek(userId, itemId);
  state.market.peek(userId, itemId);
}

/** A listed item is still owned: a second copy would vanish in the inventory's set when it came back. */
export function checkNotOwned(state: State, userId: string, itemId: string) {
  const owned = state.inventory.get(userId, itemId) || state.market.price(userId, itemId) !== undefined;
  return owned ? refuse('already_owned', { userId, itemId }) : undefined;
}

export function checkInInventory(state: State, userId: string, itemId: string) {
  const price = state.market.price(userId, itemId);
  if (price !== undefined) return refuse('already_listed', { itemId, price });
  return state.inventory.get(userId, itemId) ? undefined : refuse('not_owned', { userId, itemId });
}

function changeSupply(state: State, itemId: string, change: number): void {
  const supply = (state.supply.get(itemId) ?? 0) + change;
  if (supply === 0) state.supply.delete(itemId);
  else state.supply.set(supply, itemId);
}

function peek(state: State, { userId, itemId }: { userId: string; itemId: string }): void {
  peekOwner(state, userId, itemId);
  state.supply.peek(itemId);
}

export const itemRules: Rules<'grant-item' | 'revoke-item'> = {
  'grant-item': {
    peek,
    decide(state, { userId, itemId }) {
      const refusal = checkUser(state, userId) ?? checkNotOwned(state, userId, itemId);
      if (refusal) return refusal;

      changeSupply(state, itemId, 1);
      state.inventory.set(true, userId, itemId);
      state.emit('item.granted', { userId, itemId });
      return { userId, itemId };
    },
  },

  'revoke-item': {
    peek,
    decide(state, { userId, itemId }) {
      const refusal = checkUser(state, userId) ?? checkInInventory(state, userId, itemId);
      if (refusal) return refusal;

      changeSupply(state, itemId, -1);
      state.inventory.delete(userId, itemId);
      state.emit('item.revoked', { userId, itemId });
      return { userId, itemId };
    },
  },
};
