import type { ListingView } from '../../contract/subjects/users.js';
import type { Draft } from '../../store/draft.js';
import { reject, rules } from '../rule.js';
import { checkCredit, checkDebit, checkUser, funds, moveFunds, peekWallet } from '../users/wallets.js';
import { checkInInventory, checkNotOwned, peekOwner } from './rules.js';
import { addListing, inventory, listingOfEntry, listingsByItem, prices, removeListing } from './tables.js';

const NEXT_IN_LINE = 128;

const peekCheapest = (draft: Draft, itemId: string, count: number) =>
  listingsByItem(draft).peekStored(itemId, count).map(listingOfEntry);

function checkPrice(price: number, maxPrice: number) {
  return price > maxPrice ? reject('price_above_max', { price, maxPrice }) : undefined;
}

/** The last checks and the writes of either way to buy. */
function buy(draft: Draft, buyerId: string, listing: ListingView) {
  const { sellerId, itemId, price } = listing;
  const rejection = checkDebit(draft, buyerId, price) ?? checkCredit(draft, sellerId, price);
  if (rejection) return rejection;

  removeListing(draft, listing);
  inventory(draft).set(true, buyerId, itemId);
  const wallets = [moveFunds(draft, buyerId, -price), moveFunds(draft, sellerId, price)];
  draft.emit('item.purchased', { buyerId, sellerId, itemId, price, wallets });
  return { buyerId, sellerId, itemId, price };
}

export const marketRules = rules({
  'list-item': {
    peek(draft, { sellerId, itemId }) {
      prices(draft).peek(sellerId, itemId);
      if (inventory(draft).peekAbsent(sellerId, itemId)) funds(draft).peek(sellerId);
    },
    decide(draft, { sellerId, itemId, price }) {
      // Whoever has the item exists, which saves a read.
      const rejection = checkInInventory(draft, sellerId, itemId);
      if (rejection) return checkUser(draft, sellerId) ?? rejection;

      const listing = { sellerId, itemId, price };
      inventory(draft).delete(sellerId, itemId);
      addListing(draft, listing);
      draft.emit('item.listed', listing);
      return listing;
    },
  },

  'cancel-listing': {
    peek: (draft, { sellerId, itemId }) => prices(draft).peek(sellerId, itemId),
    decide(draft, { sellerId, itemId }) {
      const price = prices(draft).get(sellerId, itemId);
      if (price === undefined) return reject('not_listed', { itemId });

      const listing = { sellerId, itemId, price };
      removeListing(draft, listing);
      inventory(draft).set(true, sellerId, itemId);
      draft.emit('listing.cancelled', listing);
      return listing;
    },
  },

  'purchase-item': {
    peek(draft, { buyerId, sellerId, itemId }) {
      peekOwner(draft, buyerId, itemId);
      peekWallet(draft, sellerId);
      prices(draft).peek(sellerId, itemId);
    },
    decide(draft, { buyerId, sellerId, itemId, maxPrice }) {
      const unknown = checkUser(draft, buyerId);
      if (unknown) return unknown;
      const price = prices(draft).get(sellerId, itemId);
      if (price === undefined) return reject('not_listed', { itemId });
      if (buyerId === sellerId) return reject('own_listing', { itemId });
      return (
        checkPrice(price, maxPrice) ??
        checkNotOwned(draft, buyerId, itemId) ??
        buy(draft, buyerId, { sellerId, itemId, price })
      );
    },
  },

  'purchase-cheapest': {
    peek(draft, { buyerId, itemId }) {
      peekOwner(draft, buyerId, itemId);
      const [cheapest] = peekCheapest(draft, itemId, 1);
      if (cheapest) peekWallet(draft, cheapest.sellerId);
    },
    decide(draft, { buyerId, itemId, maxPrice }) {
      const rejection = checkUser(draft, buyerId) ?? checkNotOwned(draft, buyerId, itemId);
      if (rejection) return rejection;
      const cheapest = listingsByItem(draft).first(itemId);
      if (cheapest === undefined) return reject('not_listed', { itemId });
      const listing = listingOfEntry(cheapest);

      // Buyers come in crowds: if this seller must be loaded, load the next ones on the same trip.
      peekWallet(draft, listing.sellerId);
      if (draft.loading) for (const next of peekCheapest(draft, itemId, NEXT_IN_LINE)) peekWallet(draft, next.sellerId);
      return checkPrice(listing.price, maxPrice) ?? buy(draft, buyerId, listing);
    },
  },
});
