import type { Draft } from '../../store/draft.js';
import { defineTask, startTask } from '../due.js';
import { giveWay, untilClosed } from '../give-way.js';
import { closeListing, getListing, peekListing } from '../items/listings.js';
import { listingsBySeller } from '../items/tables.js';
import { closeOffer, peekClose } from '../offers/book.js';
import { offerIdIn, offersByUser } from '../offers/tables.js';
import { userScope } from '../scopes.js';
import { CLOSED_AT_ONCE, withdrawals } from './lapse.js';
import { editShopper } from './shoppers.js';

const WITHDRAWAL = 'withdrawal';

/** Withdraws some of a user's offers and listings, and says whether any are left. */
function withdrawSome(draft: Draft, userId: string): boolean {
  const most = CLOSED_AT_ONCE;
  offersByUser(draft).peek(userId, most + 1);
  const itemIds = listingsBySeller(draft).some(userId, most + 1);
  const entries = offersByUser(draft).front(userId, most + 1);
  const offerIds = entries.slice(0, most).map(offerIdIn);
  const listingIds = itemIds.slice(0, most - offerIds.length).map((itemId) => ({ sellerId: userId, itemId }));
  for (const offerId of offerIds) peekClose(draft, offerId);
  for (const id of listingIds) peekListing(draft, id);
  draft.awaitPeeked();

  for (const offerId of offerIds) closeOffer(draft, offerId, 'user_frozen');
  for (const id of listingIds) {
    const listing = getListing(draft, id);
    if (!listing) throw new Error(`The market lacks a listing of user ${JSON.stringify(userId)}`);
    closeListing(draft, listing, 'user_frozen');
  }
  return entries.length + itemIds.length > most;
}

export function freeze(draft: Draft, userId: string): void {
  giveWay(draft, userScope(userId));
  editShopper(draft, userId).frozen = true;
  if (!withdrawSome(draft, userId)) return;
  withdrawals(draft).set(draft.cause.id, userId);
  startTask(draft, WITHDRAWAL, userId);
}

/** Does the next part of a withdrawal, and says whether one was under way. */
function continueWithdrawal(draft: Draft, userId: string): boolean {
  const id = withdrawals(draft).get(userId);
  if (id === undefined) return false;
  draft.cause = { id };
  if (!withdrawSome(draft, userId)) withdrawals(draft).delete(userId);
  return true;
}

export function waitForWithdrawal(draft: Draft, userId: string) {
  return withdrawals(draft).get(userId) === undefined
    ? undefined
    : untilClosed(() => continueWithdrawal(draft, userId));
}

defineTask(WITHDRAWAL, {
  peek: (draft, userId) => withdrawals(draft).peek(userId),
  run: (draft, userId) => continueWithdrawal(draft, userId) && withdrawals(draft).get(userId) !== undefined,
});
