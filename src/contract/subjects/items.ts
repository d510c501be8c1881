import { command, event, list, number, reason, text } from '../declare.js';
import { id, itemId, money } from '../values.js';
import { insufficientFunds, listingView, overflow, unknownUser, wallets } from './users.js';

const ownership = { userId: text, itemId: text };
const listing = { sellerId: text, itemId: text, price: number };
const purchase = { buyerId: text, ...listing };
const maxPrice = money.describe('The most that the buyer will pay.');

const alreadyOwned = reason('already_owned', 'The user has this item, in the inventory or listed.', ownership);
const alreadyListed = reason('already_listed', 'The item is on the market.', { itemId: text, price: number });
const notOwned = reason('not_owned', 'The item is not in the inventory.', ownership);
const notListed = reason('not_listed', 'There is no such listing.', { itemId: text });
const ownListing = reason('own_listing', 'The buyer is the seller.', { itemId: text });
const priceAboveMax = reason('price_above_max', 'The listing costs more than `maxPrice`.', {
  price: number,
  maxPrice: number,
});

export const items = [
  command('grant-item', {
    summary: "Put a new item in a user's inventory.",
    scope: 'mint',
    fields: { userId: id, itemId },
    accepted: ownership,
    reasons: [unknownUser, alreadyOwned],
  }),
  command('revoke-item', {
    summary: "Take an item out of a user's inventory for good.",
    scope: 'mint',
    fields: { userId: id, itemId },
    accepted: ownership,
    reasons: [unknownUser, alreadyListed, notOwned],
  }),
  command('list-item', {
    summary: 'Move an item from the inventory to the market.',
    scope: 'trade',
    fields: { sellerId: id, itemId, price: money },
    accepted: listing,
    reasons: [unknownUser, alreadyListed, notOwned],
  }),
  command('cancel-listing', {
    summary: 'Move a listed item back to the inventory.',
    scope: 'trade',
    fields: { sellerId: id, itemId },
    accepted: listing,
    reasons: [notListed],
    settles: true,
  }),
  command('purchase-item', {
    summary: "Buy one seller's listing at its listed price.",
    scope: 'trade',
    fields: { buyerId: id, sellerId: id, itemId, maxPrice },
    accepted: purchase,
    reasons: [unknownUser, notListed, ownListing, priceAboveMax, alreadyOwned, insufficientFunds, overflow],
    countsAsOrder: true,
  }),
  command('purchase-cheapest', {
    summary: 'Buy the cheapest listing of an item, whoever sells it.',
    scope: 'trade',
    fields: { buyerId: id, itemId, maxPrice },
    accepted: purchase,
    reasons: [unknownUser, alreadyOwned, notListed, priceAboveMax, insufficientFunds, overflow],
    countsAsOrder: true,
  }),

  event('item.granted', '`grant-item`', ownership),
  event('item.revoked', '`revoke-item`', ownership),
  event('item.listed', '`list-item`', listing),
  event('listing.cancelled', '`cancel-listing`', listing),
  event('item.purchased', '`purchase-item`, `purchase-cheapest`', { ...purchase, wallets }),

  list('items', {
    summary: "List the ids of the items in a user's inventory, in no promised order.",
    fields: { userId: id },
    view: text,
  }),
  list('listings', {
    summary: "List a user's listings, in no promised order.",
    fields: { userId: id },
    view: listingView,
  }),
  list('market', {
    summary: 'List what is on the market, cheapest first.',
    fields: { itemId: itemId.optional() },
    view: listingView,
  }),
];
