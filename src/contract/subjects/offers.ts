import { z } from 'zod';
import { command, event, list, lookUp, nextPage, number, reason, text, view } from '../declare.js';
import { limits } from '../limits.js';
import { choice, id, money, option, quantity, time } from '../values.js';
import { alreadyExpired } from './items.js';
import { insufficientFunds, overflow, unknownAsset, unknownUser, userFrozen, wallets } from './users.js';

export const offerState = z.enum(['open', 'filled', 'cancelled', 'expired']);
const side = z.enum(['buy', 'sell']);
const currency = id.optional().describe("The asset that is paid. The shop's funds if absent.");

const offerExists = reason('offer_exists', 'The `offerId` is taken.', { offerId: text });
const ownOffer = reason('own_offer', "It would trade with this resting offer of the user's own.", { offerId: text });
const unknownOffer = reason('unknown_offer', 'The shop has no such offer. With `pruned`, it was closed and pruned.', {
  offerId: text,
  pruned: z.literal(true).optional(),
});
const offerClosed = reason('offer_closed', 'The offer is filled, cancelled or expired.', { offerId: text, offerState });

const remaining = number.describe('The units that wait in the book.');

const offer = view('Offer', {
  offerId: text,
  userId: text,
  side,
  assetId: text,
  currency: text.optional(),
  price: number,
  quantity: number,
  state: offerState,
  filled: number,
  remaining,
  feeBasisPoints: number.describe("The shop's rate when it was placed."),
  sequence: number.describe("Its number among the shop's offers. At one price, the lowest trades first."),
  createdAt: text,
  updatedAt: text,
  expiresAt: text.optional(),
});
export type OfferView = z.output<typeof offer>;

const level = view('PriceLevel', {
  price: number,
  quantity: number.describe('The units that wait at this price, or 2^53-1 if there are more.'),
});
export type PriceLevel = z.output<typeof level>;

const status = { offerId: text, offerState, filled: number, remaining };

export const offers = [
  /**
   * It first sets aside all that it may need: `price × quantity` of the currency to buy, or `quantity` of the asset to
   * sell. It then trades with the resting offers that meet its price, best price first and then oldest first. Each
   * trade is for as much as both have left, at the resting offer's price. If it is rejected at any point, it makes no
   * trade and its `offerId` stays free.
   *
   * - In the result, `remaining` is what now rests, and `total` and `fee` are sums over its trades.
   * - After 500 trades, counted over all the steps of a transaction, what is left is dropped.
   * - If the next resting offer is the user's own, it is rejected with `own_offer`.
   * - A `price × quantity` past 2^53-1 is `invalid`. A sum of its trades past that is `overflow`, with the `assetId`.
   * - If a trade would overfill this seller's wallet, it is rejected with `overflow` and the `userId`. A resting seller
   *   with a full wallet has their offer cancelled instead, which counts as one of the 500 trades.
   */
  command('place-offer', {
    summary: 'Offer to buy or sell an asset. It trades at once as far as it can, and the rest waits in the book.',
    scope: 'trade',
    fields: {
      userId: id,
      side: choice('buy', 'sell'),
      assetId: id,
      quantity,
      price: money.describe('For one unit: the most that a buyer pays, or the least that a seller takes.'),
      currency,
      expiresAt: time.optional().describe('When what is left of it leaves the book.'),
      immediate: option.describe('Drop what does not trade at once.'),
      offerId: id.optional().describe('The id of the command or its transaction if absent.'),
    },
    check({ assetId, currency, price, quantity }) {
      if (currency === assetId) return ['currency', 'must differ from assetId'];
      return price * quantity > limits.amount ? ['price', 'times quantity must be at most 2^53-1'] : undefined;
    },
    accepted: {
      ...status,
      total: number.describe('What its trades came to.'),
      fee: number.describe('The part of the total that the sellers paid in fees.'),
    },
    // prettier-ignore
    reasons: [
      unknownUser, userFrozen, unknownAsset, offerExists, alreadyExpired, insufficientFunds, ownOffer, overflow,
    ],
  }),
  command('cancel-offer', {
    summary: 'Take an offer out of the book, giving back what it has set aside.',
    scope: 'trade',
    fields: { offerId: id },
    accepted: status,
    reasons: [unknownOffer, offerClosed],
    settles: true,
  }),

  /** `offer` is the new offer before any trade, and `wallets` what it set aside. */
  event('offer.placed', '`place-offer`', { offer, wallets }),
  /**
   * `offer` is the resting one, after the trade. `wallets` are the buyer's units, any amount that the buyer had set
   * aside above the price, the seller's proceeds even if 0, and any fee. A filled offer has no further event.
   */
  event('offer.traded', '`place-offer`, for each resting offer that it trades with', {
    assetId: text,
    currency: text.optional(),
    price: number,
    quantity: number,
    fee: number,
    buyerId: text,
    sellerId: text,
    takerOfferId: text,
    offer,
    wallets,
  }),
  /**
   * `wallets` is what was still set aside, even if 0. The `reason` is `immediate`, `trade_limit` after 500 trades,
   * `overflow` for a full wallet, or `user_frozen`.
   */
  event('offer.cancelled', '`cancel-offer`, or the `reason` that it gives', {
    offer,
    reason: z.enum(['immediate', 'trade_limit', 'overflow', 'user_frozen']).optional(),
    wallets,
  }),
  /** `wallets` is as for `offer.cancelled`. It has the `commandId` that placed it, and no `metadata`. */
  event('offer.expired', 'An offer that ran out', { offer, wallets }),

  lookUp('offer', { summary: 'Read one offer.', view: offer }),
  list('offers', { summary: "List a user's open offers, newest first.", fields: { userId: id }, view: offer }),
  list('books', {
    summary: 'List the books that have open offers.',
    fields: { assetId: id.optional().describe('Only the books of this asset.') },
    view: view('Book', { assetId: text, currency: text.optional() }),
  }),
  list('book', {
    summary: 'List the units that wait at each price, best first. `limit` applies to each side.',
    fields: { assetId: id, currency },
    view: level,
    page: z.object({ bids: z.array(level), asks: z.array(level), cursor: nextPage }),
  }),
];
