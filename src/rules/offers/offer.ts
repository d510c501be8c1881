import { offerState, type OfferView } from '../../contract/subjects/offers.js';
import { isoTime } from '../../contract/values.js';
import { type Codec, storedTime, wholeNumber } from '../../store/codecs.js';

export type Side = OfferView['side'];

export interface Offer {
  readonly offerId: string;
  readonly userId: string;
  readonly side: Side;
  readonly assetId: string;
  readonly currency: string | undefined;
  readonly price: number;
  readonly quantity: number;
  state: OfferView['state'];
  filled: number;
  readonly feeBasisPoints: number;
  readonly sequence: number;
  readonly createdAtMs: number;
  updatedAtMs: number;
  /** 0 if it never expires. */
  readonly expiresAtMs: number;
  /** The command that placed it, which its expiry names. Empty if it never expires. */
  readonly commandId: string;
}

export const remainingOf = ({ state, quantity, filled }: Offer) => (state === 'open' ? quantity - filled : 0);

export const asOffer: Codec<Offer> = {
  // Joined, since a concatenation would keep each of its pieces alive until the commit.
  // prettier-ignore
  encode: (it) => [
    it.offerId, it.userId, it.side, it.assetId, it.currency, it.state, it.commandId, it.price, it.quantity, it.filled,
    it.feeBasisPoints, it.sequence, it.createdAtMs, it.updatedAtMs - it.createdAtMs, it.expiresAtMs,
  ].join('\t'),
  decode(stored) {
    const parts = stored.split('\t');
    const [offerId = '', userId = '', side, assetId = '', currency, , commandId = ''] = parts;
    const state = offerState.options.find((known) => known === parts[5]);
    if (!state || (side !== 'buy' && side !== 'sell')) throw new Error('Not an offer');
    const createdAtMs = storedTime(wholeNumber(parts[12]));
    return {
      offerId,
      userId,
      side,
      assetId,
      currency: currency || undefined,
      price: wholeNumber(parts[7]),
      quantity: wholeNumber(parts[8]),
      state,
      filled: wholeNumber(parts[9]),
      feeBasisPoints: wholeNumber(parts[10]),
      sequence: wholeNumber(parts[11]),
      createdAtMs,
      updatedAtMs: storedTime(createdAtMs + Number(parts[13])),
      expiresAtMs: storedTime(wholeNumber(parts[14])),
      commandId,
    };
  },
};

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
  if (offer.expiresAtMs) view.expiresAt = isoTime(offer.expiresAtMs);
  return view;
}
