import type { Draft } from '../../store/draft.js';
import { isListed, items, type Listing, type OwnedItem, supply, viewListing, withTraits } from '../../tables/items.js';
import { emit } from '../emit.js';
import { reject, rules } from '../rule.js';
import { closeWhenLapsed, hasLapsed, type Lapse } from '../users/lapse.js';
import { checkNotFrozen, checkUser } from '../users/wallets.js';

/* Who owns an item, and how a listing leaves the market unsold. */

/** The item keeps its kind and attributes, and loses any price. */
export function putInInventory(draft: Draft, userId: string, { itemId, kind, attributes }: OwnedItem): void {
  items(draft).set(items.copy({ userId, itemId, kind, attributes }));
}

/** For an item that an index names as listed. */
export function assertListed(item: OwnedItem): asserts item is Listing {
  if (!isListed(item)) throw new Error(`${items.describe(items.keyOf(item))} is not listed`);
}

/** Moves the item back to the inventory. There is no reason if the seller asked. */
export function closeListing(draft: Draft, listing: OwnedItem, reason?: Lapse): void {
  assertListed(listing);
  putInInventory(draft, listing.userId, listing);
  if (reason === 'expired') emit(draft, 'listing.expired', viewListing(listing));
  else emit(draft, 'listing.cancelled', { ...viewListing(listing), reason });
}

export const waitForListings = closeWhenLapsed<OwnedItem>(items, isListed, closeListing);

export const checkNotLapsed = (draft: Draft, listing: Listing) =>
  hasLapsed(draft, listing) ? waitForListings([items.keyOf(listing)]) : undefined;

/** A listed item is still owned: a second copy would vanish in the inventory when it came back. */
export function checkNotOwned(draft: Draft, userId: string, itemId: string) {
  return items(draft).get(userId, itemId) && reject('already_owned', { userId, itemId });
}

export function checkInInventory(draft: Draft, userId: string, itemId: string) {
  const item = items(draft).get(userId, itemId);
  if (isListed(item)) return checkNotLapsed(draft, item) ?? reject('already_listed', { itemId, price: item.price });
  return item ? undefined : reject('not_owned', { userId, itemId });
}

function changeSupply(draft: Draft, itemId: string, change: number): void {
  const count = (supply(draft).get(itemId)?.count ?? 0) + change;
  if (count === 0) supply(draft).delete(itemId);
  else supply(draft).set({ itemId, count });
}

export const itemRules = rules({
  'grant-item'(draft, command) {
    const { userId, itemId } = command;
    const rejection = checkUser(draft, userId) ?? checkNotOwned(draft, userId, itemId);
    if (rejection) return rejection;
    changeSupply(draft, itemId, 1);
    putInInventory(draft, userId, command);
    const granted = withTraits({ userId, itemId }, command);
    emit(draft, 'item.granted', granted);
    return granted;
  },

  'revoke-item'(draft, { userId, itemId, force }) {
    const rejection =
      checkUser(draft, userId) ??
      (force ? undefined : checkNotFrozen(draft, userId)) ??
      checkInInventory(draft, userId, itemId);
    if (rejection) return rejection;
    const revoked = withTraits({ userId, itemId }, items(draft).require(userId, itemId));
    changeSupply(draft, itemId, -1);
    items(draft).delete(userId, itemId);
    emit(draft, 'item.revoked', revoked);
    return revoked;
  },

  'transfer-item'(draft, { fromId, toId, itemId }) {
    const rejection =
      checkUser(draft, fromId) ??
      checkUser(draft, toId) ??
      checkNotFrozen(draft, fromId) ??
      checkInInventory(draft, fromId, itemId) ??
      checkNotOwned(draft, toId, itemId);
    if (rejection) return rejection;
    const item = items(draft).require(fromId, itemId);
    items(draft).delete(fromId, itemId);
    putInInventory(draft, toId, item);
    const handover = withTraits({ fromId, toId, itemId }, item);
    emit(draft, 'item.transferred', handover);
    return handover;
  },
});
