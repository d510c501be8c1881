import type { EventFacts } from '../../contract/events.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import type { Draft } from '../../store/draft.js';
import { levelOf, levels, type Offer, offers, remainingOf } from '../../tables/offers.js';
import { emit } from '../emit.js';
import { closeWhenLapsed } from '../users/lapse.js';
import { countAsHeld, moveFunds } from '../users/wallets.js';

/* What an offer sets aside, and how it leaves its book unfilled. */

/** What an offer sets aside: a buyer's currency, or a seller's asset. */
export const stakeOf = ({ side, assetId, currency }: Pick<Offer, 'side' | 'assetId' | 'currency'>) =>
  side === 'buy' ? currency : assetId;

export const costOf = ({ side, price }: Pick<Offer, 'side' | 'price'>, units: number) =>
  side === 'buy' ? price * units : units;

/** Takes from the wallet what some units need, or gives it back if they are negative. */
export function setAside(draft: Draft, offer: Offer, units: number): WalletChange {
  const amount = costOf(offer, units);
  if (stakeOf(offer) === undefined) countAsHeld(draft, offer.userId, amount);
  // Not `-amount`, which would be -0 for a bid at 0.
  return moveFunds(draft, offer.userId, 0 - amount, stakeOf(offer));
}

export function addToLevel(draft: Draft, offer: Offer, change: number): void {
  const level = levelOf(offer);
  const units = (levels(draft).get(level)?.units ?? 0n) + BigInt(change);
  if (units < 0n) throw new Error(`The book has fewer units than offer ${JSON.stringify(offer.offerId)} at its price`);
  if (units === 0n) levels(draft).delete(level);
  else levels(draft).set({ level, units });
}

/** Why an offer ends unfilled. There is none if its user asked. */
type Ending = EventFacts<'offer.cancelled'>['reason'] | 'expired';

/** Ends an offer, and gives back what it has set aside. It leaves the price level alone, as a new offer is in none. */
export function dropRest(draft: Draft, open: Offer, reason: Ending): Offer {
  const wallets = [setAside(draft, open, -remainingOf(open))];
  const offer: Offer = { ...open, state: reason === 'expired' ? reason : 'cancelled', updatedAtMs: draft.nowMs };
  offers(draft).set(offer);
  if (reason === 'expired') emit(draft, 'offer.expired', undefined, { offer, wallets });
  else emit(draft, 'offer.cancelled', reason && { reason }, { offer, wallets });
  return offer;
}

export function requireOpen(offer: Offer): Offer {
  if (offer.state === 'open') return offer;
  throw new Error(`An index names the offer ${JSON.stringify(offer.offerId)}, which is closed`);
}

/** Ends an offer that rests in its book. */
export function closeOffer(draft: Draft, offer: Offer, reason?: Ending): Offer {
  addToLevel(draft, requireOpen(offer), -remainingOf(offer));
  return dropRest(draft, offer, reason);
}

export const waitForOffers = closeWhenLapsed<Offer>(offers, ({ state }) => state === 'open', closeOffer);
