import type { CommandOrStep } from '../../contract/commands.js';
import { limits } from '../../contract/limits.js';
import type { Draft } from '../../store/draft.js';
import { prunedIds } from '../../store/id-sets.js';
import { addToTotal } from '../../store/totals.js';
import {
  type Offer,
  OFFER_COUNT,
  offers,
  prunedOfferId,
  rankIn,
  rankOf,
  remainingOf,
  sideOf,
} from '../../tables/offers.js';
import { emit } from '../emit.js';
import { assessFee, currentRate, type Payment, payOut } from '../items/fee.js';
import { reject, Rejection, rules } from '../rule.js';
import { checkExpiry, CLOSED_AT_ONCE, expiryFields, hasLapsed } from '../users/lapse.js';
import { checkAsset, checkDebit, checkNotFrozen, checkUser, countAsHeld, moveFunds } from '../users/wallets.js';
import { addToLevel, closeOffer, costOf, dropRest, requireOpen, setAside, stakeOf, waitForOffers } from './book.js';

const { book } = offers.indexes;

/** The note of how many trades the present command has made, over all its steps. */
const TRADES = 'trades';

function filledBy({ nowMs }: Draft, offer: Offer, units: number): Offer {
  const after = offers.copy(offer);
  after.filled += units;
  after.updatedAtMs = nowMs;
  if (after.filled === after.quantity) after.state = 'filled';
  return after;
}

/** Trades as much as both offers have left, unless the seller's wallet is full. */
function trade(draft: Draft, taker: Offer, resting: Offer) {
  const [buy, sell] = taker.side === 'buy' ? [taker, resting] : [resting, taker];
  const { assetId, currency, price } = resting;
  const [buyerId, sellerId] = [buy.userId, sell.userId];
  const quantity = Math.min(remainingOf(taker), remainingOf(resting));
  const total = price * quantity;
  const payment: Payment = { buyerId, sellerId, total, currency, feeBasisPoints: sell.feeBasisPoints };
  const fee = assessFee(draft, payment);
  if (fee instanceof Rejection) return fee;

  const offer = filledBy(draft, resting, quantity);
  offers(draft).set(offer);
  addToLevel(draft, offer, -quantity);
  if (currency === undefined) countAsHeld(draft, buyerId, -buy.price * quantity);
  const wallets = [moveFunds(draft, buyerId, quantity, assetId)];
  if (buy.price > price) wallets.push(moveFunds(draft, buyerId, buy.price * quantity - total, currency));
  payOut(draft, payment, fee, wallets);
  const facts = { assetId, currency, price, quantity, fee, buyerId, sellerId, takerOfferId: taker.offerId };
  emit(draft, 'offer.traded', facts, { offer, wallets });
  return { quantity, total, fee };
}

/** Trades a new offer with the resting ones that meet its price, best first. */
function match(draft: Draft, offer: Offer) {
  const side = offer.side === 'buy' ? 'sell' : 'buy';
  const group = sideOf(offer, side);
  /** It is `cutShort` if the limit on trades stopped it, so that its rest would cross the book. */
  const traded = { offer, total: 0, fee: 0, cutShort: false };
  while (traded.offer.state === 'open') {
    const entry = book(draft).first(group);
    if (entry === undefined || rankIn(group, entry) > rankOf(side, offer.price)) break;
    const resting = requireOpen(offers(draft).require(book.keyIn(entry)));
    if (hasLapsed(draft, resting)) return waitForOffers(book(draft).front(group, CLOSED_AT_ONCE).map(book.keyIn));
    const trades = draft.notes.get(TRADES) ?? 0;
    if (trades === limits.tradesPerCommand) return { ...traded, cutShort: true };
    if (resting.userId === offer.userId) return reject('own_offer', { offerId: resting.offerId });

    draft.notes.set(TRADES, trades + 1);
    const made = trade(draft, traded.offer, resting);
    if (made instanceof Rejection) {
      // The seller's wallet is full. That rejects a new offer to sell, and cancels a resting one.
      if (side === 'buy') return made;
      closeOffer(draft, resting, 'overflow');
    } else {
      traded.offer = filledBy(draft, traded.offer, made.quantity);
      traded.total += made.total;
      traded.fee += made.fee;
    }
  }
  return traded;
}

function newOffer(draft: Draft, offerId: string, command: CommandOrStep<'place-offer'>): Offer {
  const { userId, side, assetId, currency, price, quantity } = command;
  const { expiresAtMs, commandId } = expiryFields(draft, command.expiresAt) ?? {};
  return {
    offerId,
    userId,
    side,
    assetId,
    price,
    quantity,
    state: 'open',
    filled: 0,
    feeBasisPoints: currentRate(draft),
    sequence: Number(addToTotal(draft, OFFER_COUNT, 1)),
    createdAtMs: draft.nowMs,
    updatedAtMs: draft.nowMs,
    currency,
    expiresAtMs,
    commandId,
  };
}

const wasPruned = (draft: Draft, offerId: string) => prunedIds.has(draft, prunedOfferId(offerId));

export const offerRules = rules({
  'place-offer'(draft, command) {
    const { userId, assetId, currency, quantity, offerId = draft.cause.id } = command;
    const rejection =
      checkUser(draft, userId) ??
      checkNotFrozen(draft, userId) ??
      checkAsset(draft, assetId) ??
      checkAsset(draft, currency) ??
      (offers(draft).get(offerId) || wasPruned(draft, offerId) ? reject('offer_exists', { offerId }) : undefined) ??
      checkExpiry(draft, command.expiresAt) ??
      checkDebit(draft, userId, costOf(command, quantity), stakeOf(command));
    if (rejection) return rejection;

    const placed = newOffer(draft, offerId, command);
    emit(draft, 'offer.placed', undefined, { offer: placed, wallets: [setAside(draft, placed, quantity)] });
    const traded = match(draft, placed);
    if (traded instanceof Rejection) return traded;
    const { total, fee, cutShort } = traded;
    if (total > limits.amount) return reject('overflow', { assetId });

    let { offer } = traded;
    if (offer.state === 'open' && (cutShort || command.immediate)) {
      offer = dropRest(draft, offer, cutShort ? 'trade_limit' : 'immediate');
    } else {
      if (offer.state === 'open') addToLevel(draft, offer, remainingOf(offer));
      offers(draft).set(offer);
    }
    return { offerId, offerState: offer.state, filled: offer.filled, remaining: remainingOf(offer), total, fee };
  },

  'cancel-offer'(draft, { offerId }) {
    const offer = offers(draft).get(offerId);
    if (!offer) return reject('unknown_offer', wasPruned(draft, offerId) ? { offerId, pruned: true } : { offerId });
    if (offer.state !== 'open') return reject('offer_closed', { offerId, offerState: offer.state });
    if (hasLapsed(draft, offer)) return waitForOffers([offerId]);
    const { state, filled } = closeOffer(draft, offer);
    return { offerId, offerState: state, filled, remaining: 0 };
  },
});
