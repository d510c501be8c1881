import type { CommandOrStep } from '../../contract/commands.js';
import { limits } from '../../contract/limits.js';
import { isoTime } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import type { Index } from '../../store/table.js';
import { NOT_LOADED } from '../../store/workspace.js';
import {
  fees,
  isListed,
  items,
  type Listing,
  listingsOf,
  MARKET,
  type OwnedItem,
  viewListing,
  withTraits,
} from '../../tables/items.js';
import { emit } from '../emit.js';
import { reject, Rejection, rules } from '../rule.js';
import { checkExpiry, CLOSED_AT_ONCE, expiryFields, hasLapsed } from '../users/lapse.js';
import { checkAsset, checkDebit, checkNotFrozen, checkUser, moveFunds } from '../users/wallets.js';
import { assessFee, currentRate, payOut } from './fee.js';
import {
  assertListed,
  checkInInventory,
  checkNotLapsed,
  checkNotOwned,
  closeListing,
  putInInventory,
  waitForListings,
} from './rules.js';

/** `purchase-cheapest` reads so many listings, and goes on to the next depth only if none of them can be bought. */
const SEARCH_DEPTHS = [1, 16, 128, limits.listingsPerPurchase];

const checkTrader = (draft: Draft, userId: string, currency: string | undefined) =>
  checkUser(draft, userId) ?? checkNotFrozen(draft, userId) ?? checkAsset(draft, currency);

function checkPrice(price: number, maxPrice: number) {
  return price > maxPrice ? reject('price_above_max', { price, maxPrice }) : undefined;
}

/** What `purchase-item` and `purchase-cheapest` share, once they have their listing. */
function buy(draft: Draft, buyerId: string, listing: Listing) {
  const { userId: sellerId, itemId, price, currency, feeBasisPoints = 0 } = listing;
  const payment = { buyerId, sellerId, total: price, currency, feeBasisPoints };
  const fee = checkDebit(draft, buyerId, price, currency) ?? assessFee(draft, payment);
  if (fee instanceof Rejection) return fee;

  items(draft).delete(sellerId, itemId);
  putInInventory(draft, buyerId, listing);
  const wallets = [moveFunds(draft, buyerId, -price, currency)];
  payOut(draft, payment, fee, wallets);
  const sold = { buyerId, sellerId, itemId, price, fee };
  const purchase = withTraits(currency === undefined ? sold : { ...sold, currency }, listing);
  const { expiresAtMs } = listing;
  const facts = expiresAtMs === undefined ? purchase : { ...purchase, expiresAt: isoTime(expiresAtMs) };
  emit(draft, 'item.purchased', facts, { wallets });
  return purchase;
}

type Cheapest = CommandOrStep<'purchase-cheapest'>;

/** Asks for the row that says whether a buyer has the item of an entry. */
function prefetchOwned(draft: Draft, buyerId: string, index: Index<OwnedItem>, entry: string): void {
  items(draft).prefetch(buyerId, entry.split('\t')[index.keyPlaces[1]!]);
}

/** Asks for the listing that a buyer will probably get, once the buyers before them have theirs. */
export function prefetchCheapest(draft: Draft, command: Cheapest): void {
  const { index, group = '' } = listingsOf(command);
  const entry = index(draft).foresee(group);
  if (entry !== undefined && command.kind !== undefined) prefetchOwned(draft, command.buyerId, index, entry);
}

/**
 * Passes over the listings that would otherwise keep the buyer from all those behind them: of an item that the buyer
 * has, their own listings included, or of a seller whose wallet is full.
 */
function buyCheapest(draft: Draft, command: Cheapest) {
  const { buyerId, itemId, kind, maxPrice } = command;
  const { index, group = '' } = listingsOf(command);
  let owned: Rejection<'already_owned'> | undefined;
  let noRoom: Rejection<'overflow'> | undefined;
  let seen = 0;

  for (const count of SEARCH_DEPTHS) {
    const entries = index(draft).front(group, count);
    for (const entry of seen > 0 ? entries.slice(seen) : []) {
      items(draft).prefetch(index.keyIn(entry));
      prefetchOwned(draft, buyerId, index, entry);
    }
    for (; seen < entries.length; seen++) {
      const listing = items(draft).require(index.keyIn(entries[seen]!));
      assertListed(listing);
      if (hasLapsed(draft, listing)) {
        const front = index(draft).front(group, seen + CLOSED_AT_ONCE);
        return waitForListings(front.slice(seen).map(index.keyIn));
      }
      const has = checkNotOwned(draft, buyerId, listing.itemId);
      owned ??= has;
      if (has) continue;

      const tooDear =
        checkPrice(listing.price, maxPrice) ?? checkDebit(draft, buyerId, listing.price, listing.currency);
      if (tooDear) return tooDear;
      // Otherwise each buyer of a crowd would take a round trip to learn whether they have the next item of a kind.
      if (draft.missed && kind !== undefined) {
        prefetchCheapest(draft, command);
        throw NOT_LOADED;
      }
      const verdict = buy(draft, buyerId, listing);
      if (!(verdict instanceof Rejection && verdict.reason === 'overflow')) return verdict;
      noRoom ??= verdict;
    }
    if (entries.length < count) return noRoom ?? reject('not_listed', kind === undefined ? { itemId } : { kind });
  }
  return noRoom ?? owned!;
}

export const marketRules = rules({
  'set-market-fee'(draft, { basisPoints, userId }) {
    const rejection = checkUser(draft, userId);
    if (rejection) return rejection;
    fees(draft).set({ name: MARKET, basisPoints, userId });
    emit(draft, 'fee.set', { basisPoints, userId });
    return { basisPoints, userId };
  },

  'list-item'(draft, { sellerId, itemId, price, expiresAt, currency }) {
    const rejection =
      checkTrader(draft, sellerId, currency) ??
      checkInInventory(draft, sellerId, itemId) ??
      checkExpiry(draft, expiresAt);
    if (rejection) return rejection;
    const { expiresAtMs, commandId } = expiryFields(draft, expiresAt) ?? {};
    const feeBasisPoints = currentRate(draft) || undefined;
    const terms = { price, currency, feeBasisPoints, expiresAtMs, commandId };
    const view = viewListing(Object.assign(items(draft).edit(sellerId, itemId), terms));
    emit(draft, 'item.listed', view);
    return view;
  },

  'cancel-listing'(draft, { sellerId, itemId }) {
    const listing = items(draft).get(sellerId, itemId);
    if (!isListed(listing)) return reject('not_listed', { itemId });
    const lapsed = checkNotLapsed(draft, listing);
    if (lapsed) return lapsed;
    closeListing(draft, listing);
    return viewListing(listing);
  },

  'purchase-item'(draft, { buyerId, sellerId, itemId, maxPrice, currency }) {
    const rejection = checkTrader(draft, buyerId, currency);
    if (rejection) return rejection;
    const listing = items(draft).get(sellerId, itemId);
    if (!isListed(listing)) return reject('not_listed', { itemId });
    return (
      checkNotLapsed(draft, listing) ??
      (listing.currency === currency
        ? undefined
        : reject('not_listed', { itemId, listedIn: listing.currency ?? null })) ??
      (buyerId === sellerId ? reject('own_listing', { itemId }) : undefined) ??
      checkPrice(listing.price, maxPrice) ??
      checkNotOwned(draft, buyerId, itemId) ??
      buy(draft, buyerId, listing)
    );
  },

  'purchase-cheapest'(draft, command) {
    const { buyerId, itemId, currency } = command;
    return (
      checkTrader(draft, buyerId, currency) ??
      (itemId === undefined ? undefined : checkNotOwned(draft, buyerId, itemId)) ??
      buyCheapest(draft, command)
    );
  },
});
