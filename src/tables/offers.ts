import { z } from 'zod';
import { limits } from '../contract/limits.js';
import { offerState, type OfferView } from '../contract/subjects/offers.js';
import { isoTime } from '../contract/values.js';
import { pair, remembering, sortable, WITHIN } from '../store/ids.js';
import { field } from '../store/packer.js';
import { table } from '../store/table.js';
import { holdings } from './assets.js';
import { feeRate, feeRemainders, FUNDS } from './items.js';
import { levelScope, userScope } from './scopes.js';
import { users } from './users.js';

/** The totals that count the offers which were ever placed, and those which were pruned. */
export const [OFFER_COUNT, PRUNED_OFFERS] = ['offers', 'pruned-offers'];

export const offerRow = z.object({
  offerId: field.text,
  userId: field.text,
  side: z.enum(['buy', 'sell']),
  assetId: field.text,
  price: field.count,
  quantity: field.count,
  state: offerState,
  filled: field.count,
  feeBasisPoints: feeRate,
  sequence: field.count,
  createdAtMs: field.time,
  updatedAtMs: field.time,
  currency: field.text.optional(),
  expiresAtMs: field.time.optional(),
  /** The command that placed it, if it expires. Its expiry names that. */
  commandId: field.text.optional(),
});

export type Offer = Readonly<z.output<typeof offerRow>>;
export type Side = Offer['side'];
type Book = Pick<Offer, 'assetId' | 'currency'>;

/** The best price has the lowest rank. The same function turns a rank back into its price. */
export const rankOf = (side: Side, price: number) => (side === 'buy' ? limits.amount - price : price);

/** The name of one side of a book, and for each price its rank and the name of its level. */
function namesOfSide(assetId: string, currency: string, side: Side) {
  const name = [assetId, currency, side].join(WITHIN);
  function at(price: number) {
    const rank = sortable(rankOf(side, price));
    return { rank, level: name + WITHIN + rank };
  }
  return { name, at: remembering(at, 256) };
}

const namesOfBook = (assetId: string, currency: string) => ({
  buy: namesOfSide(assetId, currency, 'buy'),
  sell: namesOfSide(assetId, currency, 'sell'),
});

/** By asset and currency. Names are remembered, since a map must hash anew each string that is built anew. */
const namesOf = remembering(
  (assetId: string) => remembering((currency: string) => namesOfBook(assetId, currency), 4),
  128,
);

export const sideOf = ({ assetId, currency = FUNDS }: Book, side: Side) => namesOf(assetId)(currency)[side].name;
const placeOf = ({ assetId, currency = FUNDS, side, price }: Offer) => namesOf(assetId)(currency)[side].at(price);
export const levelOf = (offer: Offer) => placeOf(offer).level;

/** The rank in an entry of one side of a book. */
export const rankIn = (side: string, entry: string) => Number(entry.slice(side.length + 1, side.length + 17));

const isOpen = ({ state }: Offer) => state === 'open';
export const remainingOf = (offer: Offer) => (isOpen(offer) ? offer.quantity - offer.filled : 0);

/** How an offer's id is remembered among the pruned ids. No command's id has a control character. */
export const prunedOfferId = (offerId: string) => pair('offer', offerId);

export const offers = table('offers', {
  noun: 'The offer',
  invariant: 'offers',
  row: offerRow,
  key: ['offerId'],
  indexes: {
    /** In the order in which they trade. */
    book: { group: (it) => sideOf(it, it.side), when: isOpen, order: (it) => placeOf(it).rank + sortable(it.sequence) },
    byUser: { group: 'userId', when: isOpen, order: ({ sequence }) => sortable(sequence) },
  },
  due: (it) =>
    isOpen(it) && it.expiresAtMs !== undefined
      ? { atMs: it.expiresAtMs, scopes: [userScope(it.userId), levelScope(levelOf(it))] }
      : undefined,
  refers(offer, prefetch) {
    if (!isOpen(offer)) return;
    const { userId, currency } = offer;
    prefetch(users, userId);
    prefetch(levels, levelOf(offer));
    prefetch(holdings, userId, offer.assetId);
    if (currency !== undefined) prefetch(holdings, userId, currency);
    if (offer.side === 'sell' && offer.feeBasisPoints > 0) prefetch(feeRemainders, userId, currency ?? FUNDS);
  },
  settledAt: (offer) => (isOpen(offer) ? undefined : offer.updatedAtMs),
  prunedId: ({ offerId }) => prunedOfferId(offerId),
});

/**
 * The units that wait at each price, so that reading a book need not add up its offers. A bid at 0 costs nothing, so
 * if this sum had a bound, one user could reach it and shut all others out.
 */
export const levels = table('levels', {
  noun: 'The price level',
  invariant: 'offers',
  row: z.object({ level: field.text, units: z.bigint().positive() }),
  key: ['level'],
});

export function viewOffer(offer: Offer): OfferView {
  const view: OfferView = {
    offerId: offer.offerId,
    userId: offer.userId,
    side: offer.side,
    assetId: offer.assetId,
    price: offer.price,
    quantity: offer.quantity,
    state: offer.state,
    filled: offer.filled,
    remaining: remainingOf(offer),
    feeBasisPoints: offer.feeBasisPoints,
    sequence: offer.sequence,
    createdAt: isoTime(offer.createdAtMs),
    updatedAt: isoTime(offer.updatedAtMs),
  };
  if (offer.currency !== undefined) view.currency = offer.currency;
  if (offer.expiresAtMs !== undefined) view.expiresAt = isoTime(offer.expiresAtMs);
  return view;
}
