import { limits } from '../../contract/limits.js';
import { asNumber, sortable } from '../../store/codecs.js';
import { hashTable, sortedIndex } from '../../store/declare.js';
import { entriesOf } from '../due.js';
import { userScope } from '../scopes.js';
import { asOffer, type Offer, type Side } from './offer.js';

export const offers = hashTable('offer-records', asOffer);
/** The open offers of each side of each book, in the order in which they trade. */
export const books = sortedIndex('books');
/** The units that wait at each price, so that reading a book need not add up its offers. */
export const levels = hashTable('book-levels', asNumber);
/** The open offers of each user, oldest first. */
export const offersByUser = sortedIndex('user-offers');

/** The totals that count the offers which were ever placed, and those which were pruned. */
export const [OFFER_COUNT, PRUNED_OFFERS] = ['offers', 'pruned-offers'];
/** The kind of task that expires an offer. */
export const OFFER = 'offer';

interface Book {
  assetId: string;
  currency?: string | undefined;
}

/** Joins what must be one group of an index, which a tab would end. */
export const WITHIN = '\x1f';

export const sideOf = ({ assetId, currency }: Book, side: Side) => assetId + WITHIN + (currency ?? '') + WITHIN + side;

/** The best price has the lowest rank. Ranking a rank gives the price back. */
export const rankOf = (side: Side, price: number) => (side === 'buy' ? limits.amount - price : price);

export const levelOf = (book: Book, side: Side, price: number) =>
  sideOf(book, side) + WITHIN + sortable(rankOf(side, price));

/** It names the user too, so that their wallet loads along with the offer. */
export const bookEntry = (it: Offer) =>
  `${sideOf(it, it.side)}\t${sortable(rankOf(it.side, it.price))}\t${sortable(it.sequence)}\t${it.offerId}\t${it.userId}`;

export function parseBookEntry(entry: string): { rank: number; offerId: string; userId: string } {
  const [, rank, , offerId = '', userId = ''] = entry.split('\t');
  return { rank: Number(rank), offerId, userId };
}

export const userEntry = ({ userId, sequence, offerId }: Offer) => `${userId}\t${sortable(sequence)}\t${offerId}`;

export const offerIdIn = (userEntry: string) => userEntry.slice(userEntry.lastIndexOf('\t') + 1);

/** Tells a reader of the book whether a level's total includes anything that is due. */
export const levelScope = (level: string) => `l${level}`;

export const deadlinesOf = (it: Offer) =>
  it.expiresAtMs
    ? entriesOf(OFFER, it.offerId, it.expiresAtMs, [userScope(it.userId), levelScope(levelOf(it, it.side, it.price))])
    : [];

/** How an offer's id is remembered among the pruned ids. No command's id has a control character. */
export const asPrunedId = (offerId: string) => `offer\t${offerId}`;
