import type { EventFacts } from '../../contract/events.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import { wholeNumber } from '../../store/codecs.js';
import type { Draft } from '../../store/draft.js';
import { noteEvent } from '../users/shoppers.js';
import { asOffer, type Offer, viewOffer } from './offer.js';

/*
 * As JSON, the two events that every trade makes would cost more than the trade. Their facts are stored as parts
 * between bytes 0x1e, each with tabs between its values:
 *   the offer, as in its record
 *   for a trade: the new offer's id and user, the quantity and the fee
 *   for each change to a wallet: the user, the asset, the change and the balance
 */

const NEXT = '\x1e';

function journal(draft: Draft, type: string, parts: string[], wallets: WalletChange[]): void {
  for (const { userId, assetId = '', change, balance } of wallets)
    parts.push(`${userId}\t${assetId}\t${change}\t${balance}`);
  draft.journal.add(type, draft.cause, parts.join(NEXT));
  // Everyone whom the event names has a wallet in it.
  for (const { userId } of wallets) noteEvent(draft, userId);
}

export function journalPlacing(draft: Draft, offer: Offer, setAside: WalletChange): void {
  journal(draft, 'offer.placed', [asOffer.encode(offer)], [setAside]);
}

export function journalTrade(
  draft: Draft,
  taker: Offer,
  resting: Offer,
  quantity: number,
  fee: number,
  wallets: WalletChange[],
): void {
  const trade = `${taker.offerId}\t${taker.userId}\t${quantity}\t${fee}`;
  journal(draft, 'offer.traded', [asOffer.encode(resting), trade], wallets);
}

function walletIn(part: string): WalletChange {
  const [userId = '', assetId, change, balance] = part.split('\t');
  return { userId, change: Number(change), balance: wholeNumber(balance), ...(assetId && { assetId }) };
}

/** The facts of an event, if it is one of the two that are packed. */
export function offerFactsIn(
  type: string | undefined,
  facts: string,
): EventFacts<'offer.placed' | 'offer.traded'> | undefined {
  if (type !== 'offer.placed' && type !== 'offer.traded') return undefined;
  const [record = '', ...parts] = facts.split(NEXT);
  const offer = viewOffer(asOffer.decode(record));
  if (type === 'offer.placed') return { offer, wallets: parts.map(walletIn) };

  const [takerOfferId = '', takerId = '', quantity, fee] = (parts.shift() ?? '').split('\t');
  const { assetId, currency, price, side, userId } = offer;
  return {
    assetId,
    ...(currency !== undefined && { currency }),
    price,
    quantity: wholeNumber(quantity),
    fee: wholeNumber(fee),
    buyerId: side === 'buy' ? userId : takerId,
    sellerId: side === 'buy' ? takerId : userId,
    takerOfferId,
    offer,
    wallets: parts.map(walletIn),
  };
}
