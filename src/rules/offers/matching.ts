import { limits } from '../../contract/limits.js';
import { type Draft, perDraft } from '../../store/draft.js';
import { holdings } from '../assets/tables.js';
import { assessFee, type Payment, payOut } from '../items/fee.js';
import { reject, Rejection, type Spent } from '../rule.js';
import { CLOSED_AT_ONCE } from '../users/lapse.js';
import { moveFunds, peekWallet } from '../users/wallets.js';
import { addToLevel, changeIndexes, closeOffer, countAsHeld, isLapsed, waitForOffers } from './book.js';
import { type Offer, remainingOf, type Side, viewOffer } from './offer.js';
import { books, levelOf, levels, offers, parseBookEntry, rankOf, sideOf } from './tables.js';

const MOST_AHEAD = 512;

type Taker = Pick<Offer, 'side' | 'assetId' | 'price'> & Partial<Pick<Offer, 'currency'>>;

const opposite = (side: Side): Side => (side === 'buy' ? 'sell' : 'buy');

/** For each side of a book, how many of its offers are loaded at once. It grows as a draft uses them up. */
const lookAhead = perDraft(() => new Map<string, number>());

/** Announces the reads of trading with the next resting offers that meet a price. */
function peekResting(draft: Draft, taker: Taker, count: number): void {
  const side = opposite(taker.side);
  for (const entry of books(draft).peek(sideOf(taker, side), count)) {
    const { rank, offerId, userId } = parseBookEntry(entry);
    if (rank > rankOf(side, taker.price)) return;
    offers(draft).peek(offerId);
    levels(draft).peek(levelOf(taker, side, rankOf(side, rank)));
    peekWallet(draft, userId, taker.currency);
    if (side === 'buy') holdings(draft).peek(userId, taker.assetId);
  }
}

export const peekMatch = (draft: Draft, taker: Taker) => peekResting(draft, taker, 1);

/** Takers come in crowds: if the best offer must be loaded, load the next ones on the same trip. */
function loadBest(draft: Draft, taker: Taker, group: string): void {
  peekResting(draft, taker, 1);
  if (!draft.loading) return;
  const count = Math.min(8 * (lookAhead(draft).get(group) ?? 2), MOST_AHEAD);
  lookAhead(draft).set(group, count);
  peekResting(draft, taker, count);
  draft.awaitPeeked();
}

function fill(draft: Draft, offer: Offer, units: number): void {
  offer.filled += units;
  offer.updatedAtMs = draft.nowMs;
  if (offer.filled === offer.quantity) offer.state = 'filled';
}

/** Trades as much as both offers have left, unless the seller has no room. */
function trade(draft: Draft, taker: Offer, entry: string, resting: Offer, sums: Traded) {
  const [buy, sell] = taker.side === 'buy' ? [taker, resting] : [resting, taker];
  const { assetId, currency, price } = resting;
  const [buyerId, sellerId] = [buy.userId, sell.userId];
  const quantity = Math.min(remainingOf(taker), remainingOf(resting));
  const total = price * quantity;
  const payment: Payment = { buyerId, sellerId, total, currency, feeBasisPoints: sell.feeBasisPoints };
  const fee = assessFee(draft, payment);
  if (fee instanceof Rejection) return fee;

  fill(draft, taker, quantity);
  fill(draft, resting, quantity);
  addToLevel(draft, resting, -quantity);
  if (resting.state === 'filled') changeIndexes(draft, resting, 'remove', entry);

  countAsHeld(draft, buy, -buy.price * quantity);
  const wallets = [moveFunds(draft, buyerId, quantity, assetId)];
  if (buy.price > price) wallets.push(moveFunds(draft, buyerId, buy.price * quantity - total, currency));
  payOut(draft, payment, fee, wallets);
  const [takerOfferId, offer] = [taker.offerId, viewOffer(resting)];
  // prettier-ignore
  draft.emit('offer.traded', { assetId, currency, price, quantity, fee, buyerId, sellerId, takerOfferId, offer, wallets });
  sums.total += total;
  sums.fee += fee;
  return undefined;
}

export interface Traded {
  total: number;
  fee: number;
  /** Whether the limit on trades stopped it, so that its rest would cross the book. */
  cutShort: boolean;
}

/** Trades a new offer with the resting ones that meet its price, best first. */
export function match(draft: Draft, taker: Offer, spent: Spent): Traded | Rejection<'own_offer' | 'overflow'> {
  const side = opposite(taker.side);
  const group = sideOf(taker, side);
  const traded = { total: 0, fee: 0, cutShort: false };
  while (taker.state === 'open') {
    const entry = books(draft).first(group);
    if (entry === undefined) break;
    const { rank, offerId, userId } = parseBookEntry(entry);
    if (rank > rankOf(side, taker.price)) break;

    loadBest(draft, taker, group);
    const resting = offers(draft).edit(offerId);
    if (resting.state !== 'open')
      throw new Error(`The book names the offer ${JSON.stringify(offerId)}, which is closed`);
    if (isLapsed(draft, resting)) {
      const next = books(draft).peek(group, CLOSED_AT_ONCE);
      return waitForOffers(next.map((it) => parseBookEntry(it).offerId));
    }
    if (spent.trades === limits.tradesPerCommand) return { ...traded, cutShort: true };
    if (userId === taker.userId) return reject('own_offer', { offerId });

    spent.trades++;
    const noRoom = trade(draft, taker, entry, resting, traded);
    if (noRoom && side === 'buy') return noRoom;
    if (noRoom) closeOffer(draft, offerId, 'overflow');
  }
  return traded;
}
