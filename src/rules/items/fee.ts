import type { WalletChange } from '../../contract/subjects/users.js';
import type { Draft } from '../../store/draft.js';
import { feeRemainders, fees, FUNDS, MARKET, WHOLE } from '../../tables/items.js';
import type { Rejection } from '../rule.js';
import { checkCredit, moveFunds } from '../users/wallets.js';

export const currentRate = (draft: Draft) => fees(draft).get(MARKET)?.basisPoints ?? 0;

/** What a buyer pays a seller for a listing or in a trade of offers. */
export interface Payment {
  buyerId: string;
  sellerId: string;
  total: number;
  currency: string | undefined;
  feeBasisPoints: number;
}

/** The whole units that a seller owes on a payment, and the remainder that they then carry. */
function feeOn(draft: Draft, { sellerId, total, currency = FUNDS, feeBasisPoints }: Payment) {
  // In two parts, since the total times the rate may be too large to be exact.
  const odd = total % WHOLE;
  const fraction = odd * feeBasisPoints + (feeRemainders(draft).get(sellerId, currency)?.remainder ?? 0);
  return { due: ((total - odd) / WHOLE) * feeBasisPoints + Math.floor(fraction / WHOLE), remainder: fraction % WHOLE };
}

/** The fee, unless the seller's wallet is full. If the collector's is, there is no fee, so that trade goes on. */
export function assessFee(draft: Draft, payment: Payment): number | Rejection<'overflow'> {
  const { buyerId, sellerId, total, currency } = payment;
  let fee = payment.feeBasisPoints > 0 ? feeOn(draft, payment).due : 0;
  const collector = fee > 0 ? fees(draft).require(MARKET).userId : sellerId;
  if (collector === sellerId) return checkCredit(draft, sellerId, total, currency) ?? fee;
  if (collector !== buyerId && checkCredit(draft, collector, fee, currency)) fee = 0;
  return checkCredit(draft, sellerId, total - fee, currency) ?? fee;
}

/** Pays the seller and the collector, and adds their changes to `wallets`. */
export function payOut(draft: Draft, payment: Payment, fee: number, wallets: WalletChange[]) {
  const { sellerId, total, currency } = payment;
  if (payment.feeBasisPoints > 0) {
    const { remainder } = feeOn(draft, payment);
    if (remainder > 0) feeRemainders(draft).set({ userId: sellerId, currency: currency ?? FUNDS, remainder });
    else feeRemainders(draft).delete(sellerId, currency ?? FUNDS);
  }
  wallets.push(moveFunds(draft, sellerId, total - fee, currency));
  if (fee > 0) wallets.push(moveFunds(draft, fees(draft).require(MARKET).userId, fee, currency));
}
