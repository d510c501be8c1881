import { asText } from '../../store/codecs.js';
import { hashTable } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { prunedIds } from '../../store/pruned-ids.js';
import { addToTotal, totals } from '../../store/totals.js';
import { asOffer } from './offer.js';
import { asPrunedId, offers, PRUNED_OFFERS } from './tables.js';

/** The offers as they are stored. */
export const offerRecords = hashTable(offers.keyName, asText);

export function closedBefore(record: string, beforeMs: number): boolean {
  const { state, updatedAtMs } = asOffer.decode(record);
  return state !== 'open' && updatedAtMs < beforeMs;
}

export function peekForget(draft: Draft, offerId: string): void {
  prunedIds(draft).peek(asPrunedId(offerId));
  totals(draft).peek(PRUNED_OFFERS);
}

/** For an offer that is being pruned. Its id stays taken, and it stays counted. */
export function forgetOffer(draft: Draft, offerId: string): void {
  prunedIds(draft).add(asPrunedId(offerId));
  addToTotal(draft, PRUNED_OFFERS, 1);
}
