import type { ListingView } from '../contract/views.js';
import { checkInInventory, checkNotOwned, peekOwner } from './items.js';
import { refuse, type Rules } from './rule.js';
import type { State } from './state.js';
import { checkCredit, checkDebit, checkUser, moveFunds, peekWallet } from './wallets.js';

function checkPrice(price: number, maxPrice: number) {
  return price > maxPrice ? refuse('price_above_max', { price, maxPrice }) : undefined;
}

/** The last checks and the writes of either way to buy. */
function buy(state: State, buyerId: string, listing: ListingView) {
  const { sellerId, itemId, price } = listing;
  const refusal = checkDebit(state, buyerId, price) ?? checkCredit(state, sellerId, price);
  if (refusal) return refusal;

  state.market.remove(listing);
  state.inventory.set(true, buyerId, itemId);
  const wallets = [moveFunds(state, buyerId, -price), moveFunds(state, sellerId, price)];
  state.emit('item.purchased', { buyerId, sellerId, itemId, price, wallets });
  return { buyerId, sellerId, itemId, price };
}

export const marketRules: Rules<'list-item' | 'cancel-listing' | 'purchase-item' | 'purchase-cheapest'> = {
  'list-item': {
    peek(state, { sellerId, itemId }) {
      state.market.peek(sellerId, itemId);
      if (state.inventory.peekAbsent(sellerId, itemId)) state.funds.peek(sellerId);
    },
    decide(state, { sellerId, itemId, price }) {
      // Whoever has the item exists, which saves a read.
      const refusal = checkInInventory(state, sellerId, itemId);
      if (refusal) return checkUser(state, sellerId) ?? refusal;

      const listing = { sellerId, itemId, price };
      state.inventory.delete(sellerId, itemId);
      state.market.add(listing);
      state.emit('item.listed', listing);
      return listing;
    },
  },

  'cancel-listing': {
    peek: (state, { sellerId, itemId }) => state.market.peek(sellerId, itemId),
    decide(state, { sellerId, itemId }) {
      const price = state.market.price(sellerId, itemId);
      if (price === undefined) return refuse('not_listed', { itemId });

      const listing = { sellerId, itemId, price };
      state.market.remove(listing);
      state.inventory.set(true, sellerId, itemId);
      state.emit('listing.cancelled', listing);
      return listing;
    },
  },

  'purchase-item': {
    peek(state, { buyerId, sellerId, itemId }) {
      peekOwner(state, buyerId, itemId);
      peekWallet(state, sellerId);
      state.market.peek(sellerId, itemId);
    },
    decide(state, { buyerId, sellerId, itemId, maxPrice }) {
      const unknown = checkUser(state, buyerId);
      if (unknown) return unknown;
      const price = state.market.price(sellerId, itemId);
      if (price === undefined) return refuse('not_listed', { itemId });
      if (buyerId === sellerId) return refuse('own_listing', { itemId });
      return (
        checkPrice(price, maxPrice) ??
        checkNotOwned(state, buyerId, itemId) ??
        buy(state, buyerId, { sellerId, itemId, price })
      );
    },
  },

  'purchase-cheapest': {
    peek(state, { buyerId, itemId }) {
      peekOwner(state, buyerId, itemId);
      const [cheapest] = state.market.peekCheapest(itemId, 1);
      if (cheapest) peekWallet(state, cheapest.sellerId);
    },
    decide(state, { buyerId, itemId, maxPrice }) {
      const refusal = checkUser(state, buyerId) ?? checkNotOwned(state, buyerId, itemId);
      if (refusal) return refusal;
      const listing = state.market.cheapest(itemId);
      if (!listing) return refuse('not_listed', { itemId });

      // Buyers come in crowds: if this seller must be loaded, load the next ones on the same trip.
      peekWallet(state, listing.sellerId);
      if (state.loading) for (const next of state.market.peekCheapest(itemId)) peekWallet(state, next.sellerId);
      return checkPrice(listing.price, maxPrice) ?? buy(state, buyerId, listing);
    },
  },
};
