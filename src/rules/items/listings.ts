import type { Draft } from '../../store/draft.js';
import { defineTask } from '../due.js';
import { attributeLapse, changeDeadlines, hasLapsed } from '../users/lapse.js';
import { untilClosed } from '../give-way.js';
import { shoppers } from '../users/shoppers.js';
import {
  deadlinesOf,
  entryOf,
  inventory,
  LISTING,
  type Listing,
  type ListingId,
  listingsByItem,
  listingsBySeller,
  NO_TERMS,
  prices,
  terms,
  viewListing,
} from './tables.js';

/* How a listing enters the market and leaves it. */

export function peekListing(draft: Draft, { sellerId, itemId }: ListingId): void {
  prices(draft).peek(sellerId, itemId);
  terms(draft).peek(sellerId, itemId);
  shoppers(draft).peek(sellerId);
}

export const withTerms = (draft: Draft, sellerId: string, itemId: string, price: number): Listing => ({
  sellerId,
  itemId,
  price,
  terms: terms(draft).get(sellerId, itemId) ?? NO_TERMS,
});

export function getListing(draft: Draft, { sellerId, itemId }: ListingId): Listing | undefined {
  const price = prices(draft).get(sellerId, itemId);
  return price === undefined ? undefined : withTerms(draft, sellerId, itemId, price);
}

export function addListing(draft: Draft, listing: Listing): void {
  const { sellerId, itemId, price } = listing;
  prices(draft).set(price, sellerId, itemId);
  listingsByItem(draft).add(entryOf(listing));
  listingsBySeller(draft).set(price, sellerId, itemId);
  if (listing.terms !== NO_TERMS) terms(draft).set(listing.terms, sellerId, itemId);
  changeDeadlines(draft, sellerId, deadlinesOf(listing), 'add');
}

export function removeListing(draft: Draft, listing: Listing): void {
  const { sellerId, itemId } = listing;
  prices(draft).delete(sellerId, itemId);
  listingsByItem(draft).remove(entryOf(listing));
  listingsBySeller(draft).delete(sellerId, itemId);
  if (listing.terms !== NO_TERMS) terms(draft).delete(sellerId, itemId);
  changeDeadlines(draft, sellerId, deadlinesOf(listing), 'remove');
}

/** Moves the item back to the inventory. There is no reason if the seller asked. */
export function closeListing(draft: Draft, listing: Listing, reason?: 'user_frozen' | 'expired'): void {
  removeListing(draft, listing);
  inventory(draft).set(true, listing.sellerId, listing.itemId);
  if (reason === 'expired') draft.emit('listing.expired', viewListing(listing));
  else draft.emit('listing.cancelled', { ...viewListing(listing), reason });
}

export const isLapsed = (draft: Draft, { sellerId, terms }: Listing) => hasLapsed(draft, sellerId, terms.expiresAtMs);

/** Closes those of some listings that have lapsed, and says whether any had. */
function closeLapsed(draft: Draft, ids: ListingId[]): boolean {
  for (const id of ids) peekListing(draft, id);
  draft.awaitPeeked();
  const lapsed = ids.flatMap((id) => getListing(draft, id) ?? []).filter((listing) => isLapsed(draft, listing));
  for (const it of lapsed) closeListing(draft, it, attributeLapse(draft, it.sellerId, it.terms.commandId));
  return lapsed.length > 0;
}

export const waitForListings = (ids: ListingId[]) => untilClosed((draft) => closeLapsed(draft, ids));

export const checkNotLapsed = (draft: Draft, listing: Listing) =>
  isLapsed(draft, listing) ? waitForListings([listing]) : undefined;

function idIn(taskId: string): ListingId {
  const [sellerId = '', itemId = ''] = taskId.split('\t');
  return { sellerId, itemId };
}

defineTask(LISTING, {
  peek: (draft, id) => peekListing(draft, idIn(id)),
  run: (draft, id) => void closeLapsed(draft, [idIn(id)]),
});
