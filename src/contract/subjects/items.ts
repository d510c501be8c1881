import { z } from 'zod';
import { type Blame, bounded, command, event, list, number, reason, text, view } from '../declare.js';
import { attributes, id, itemId, money, time } from '../values.js';
import {
  force,
  insufficientFunds,
  listingView,
  overflow,
  toAnother,
  traits,
  unknownAsset,
  unknownUser,
  userFrozen,
  wallets,
} from './users.js';

const ownership = { userId: text, itemId: text };
const item = { ...ownership, ...traits };
const handover = { fromId: text, toId: text, itemId: text, ...traits };
const listing = listingView.shape;
const purchase = {
  buyerId: text,
  sellerId: text,
  itemId: text,
  price: number,
  fee: number.optional().describe('The part of the price that the collector got. Format 1 recorded none.'),
  currency: listing.currency,
  ...traits,
};
const fee = { basisPoints: number, userId: text };
const currency = id.optional().describe("Only a listing in this asset counts. One in the shop's funds if absent.");
const maxPrice = money.describe('The most that the buyer will pay.');

const alreadyOwned = reason('already_owned', 'The user has this item, in the inventory or listed.', ownership);
const alreadyListed = reason('already_listed', 'The item is on the market.', { itemId: text, price: number });
const notOwned = reason('not_owned', 'The item is not in the inventory.', ownership);
const notListed = reason('not_listed', 'There is no such listing, or none in this currency.', {
  itemId: text.optional(),
  kind: text.optional(),
  listedIn: text.nullable().optional().describe("The other currency that the seller asks. Null for the shop's funds."),
});
const ownListing = reason('own_listing', 'The buyer is the seller.', { itemId: text });
const priceAboveMax = reason('price_above_max', 'The listing costs more than `maxPrice`.', {
  price: number,
  maxPrice: number,
});

export const alreadyExpired = reason('already_expired', '`expiresAt` has passed.', { expiresAt: text });

const notBoth = ({ itemId, kind }: { itemId?: string | undefined; kind?: string | undefined }): Blame =>
  itemId !== undefined && kind !== undefined ? ['kind', 'cannot be given with itemId'] : undefined;

export const items = [
  /**
   * `attributes` is a flat map of strings, numbers and booleans, of up to 1,024 bytes as JSON. It and `kind` stay with
   * the item, and show in its listings, results and events. To change them, revoke the item and grant it again in one
   * transaction.
   */
  command('grant-item', {
    summary: "Put a new item in a user's inventory.",
    scope: 'mint',
    fields: {
      userId: id,
      itemId,
      kind: id.optional().describe('What buyers can ask for in place of its id, such as sword.'),
      attributes: attributes.optional().describe('They travel with the item. Keep personal data out of them.'),
    },
    accepted: item,
    reasons: [unknownUser, alreadyOwned],
  }),
  command('revoke-item', {
    summary: "Take an item out of a user's inventory for good.",
    scope: 'mint',
    fields: { userId: id, itemId, force },
    accepted: item,
    reasons: [unknownUser, userFrozen, alreadyListed, notOwned],
  }),
  command('transfer-item', {
    summary: "Move an item from one user's inventory to another's.",
    scope: 'trade',
    fields: { fromId: id, toId: id, itemId },
    check: toAnother,
    accepted: handover,
    reasons: [unknownUser, userFrozen, alreadyListed, notOwned, alreadyOwned],
  }),
  /**
   * The fee is `price × quantity × basisPoints / 10000`, in the trade's currency, out of the seller's proceeds.
   *
   * - A trade pays whole units. The fraction is added to that seller's next fee in that currency, so 5% of 100 units at
   *   19 is 95 however the sales are split. Sold one at a time, the first pays 0 and the next nineteen pay 1 each.
   * - The rate is the one that held when the **seller's** listing or offer was placed.
   * - It goes to whoever is the collector at the time of the trade, even the buyer, the seller or a frozen user.
   * - It is 0 if it would overfill the wallet of a collector who is neither buyer nor seller.
   */
  command('set-market-fee', {
    summary: 'Set the fee on the listings and offers that are placed from now on, and who collects all fees.',
    scope: 'manage',
    fields: { basisPoints: bounded(0, 10_000).describe('Hundredths of a percent.'), userId: id },
    accepted: fee,
    reasons: [unknownUser],
  }),
  /**
   * From `expiresAt` on, a listing or offer can be neither traded nor cancelled. It expires in the background, or just
   * before a command that meets it or needs what it has set aside. `market` and `book` hide it at once, as they do a
   * frozen user's. Other reads show it until its event is journalled.
   */
  command('list-item', {
    summary: 'Move an item from the inventory to the market.',
    scope: 'trade',
    fields: {
      sellerId: id,
      itemId,
      price: money,
      expiresAt: time.optional().describe('When the item goes back to its seller.'),
      currency: id.optional().describe("The asset that the price is in. The shop's funds if absent."),
    },
    accepted: listing,
    reasons: [unknownUser, userFrozen, unknownAsset, alreadyListed, notOwned, alreadyExpired],
  }),
  command('cancel-listing', {
    summary: 'Move a listed item back to the inventory.',
    scope: 'trade',
    fields: { sellerId: id, itemId },
    accepted: listing,
    reasons: [notListed],
    settles: true,
  }),
  /**
   * In the wrong `currency` it is rejected with `not_listed`, and `listedIn` says what the seller asks for: an asset,
   * or `null` for funds.
   */
  command('purchase-item', {
    summary: "Buy one seller's listing at its listed price.",
    scope: 'trade',
    fields: { buyerId: id, sellerId: id, itemId, maxPrice, currency },
    accepted: purchase,
    // prettier-ignore
    reasons: [
      unknownUser, userFrozen, unknownAsset, notListed, ownListing, priceAboveMax, alreadyOwned, insufficientFunds,
      overflow,
    ],
    countsAsOrder: true,
  }),
  /**
   * - By `kind`, it passes over the buyer's own listings, and any item whose id the buyer has. If that leaves none, it
   *   is rejected with `not_listed`. After passing over 1,024 it stops with `already_owned`, though `purchase-item` can
   *   still buy the others.
   * - Of a kind's listings at one price, the seller whose id sorts first sells first.
   * - It passes over a seller whose wallet is full, up to 1,024 listings in all.
   */
  command('purchase-cheapest', {
    summary: 'Buy the cheapest listing of an item, or of a kind, whoever sells it.',
    scope: 'trade',
    fields: {
      buyerId: id,
      itemId: itemId.optional(),
      maxPrice,
      currency,
      kind: id.optional().describe('In place of `itemId`. It passes over the items whose ids the buyer has.'),
    },
    check: (wanted) =>
      (wanted.itemId ?? wanted.kind) === undefined ? ['itemId', 'or kind is required'] : notBoth(wanted),
    accepted: purchase,
    reasons: [
      unknownUser,
      userFrozen,
      unknownAsset,
      alreadyOwned,
      notListed,
      priceAboveMax,
      insufficientFunds,
      overflow,
    ],
    countsAsOrder: true,
  }),

  event('item.granted', '`grant-item`', item),
  event('item.revoked', '`revoke-item`', item),
  event('item.transferred', '`transfer-item`', handover),
  event('fee.set', '`set-market-fee`', fee),
  event('item.listed', '`list-item`', listing),
  event('listing.cancelled', '`cancel-listing`, or freezing its seller', {
    ...listing,
    reason: z.literal('user_frozen').optional(),
  }),
  /** It has the `commandId` that placed it, and no `metadata`. */
  event('listing.expired', 'A listing that ran out', listing),
  /** `wallets` are the buyer's, the seller's, and the collector's if there is a fee. */
  event('item.purchased', '`purchase-item`, `purchase-cheapest`', {
    ...purchase,
    expiresAt: listing.expiresAt,
    wallets,
  }),

  list('items', {
    summary: "List the items in a user's inventory, in the order of their ids.",
    fields: { userId: id },
    view: text,
  }),
  list('inventory', {
    summary: 'List the same items as `items`, each with its kind and attributes.',
    fields: { userId: id },
    view: view('Item', { itemId: text, ...traits }),
  }),
  /** They are of every currency. */
  list('listings', {
    summary: "List a user's listings, in the order of their items' ids.",
    fields: { userId: id },
    view: listingView,
  }),
  list('market', {
    summary: 'List what is on the market in one currency, cheapest first.',
    fields: { itemId: itemId.optional(), kind: id.optional().describe('In place of `itemId`.'), currency },
    check: notBoth,
    view: listingView,
  }),
];
