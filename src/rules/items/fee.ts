import { limits } from '../../contract/limits.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import { type Codec, pair, wholeNumber } from '../../store/codecs.js';
import { hashTable } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { Rejection, rules } from '../rule.js';
import { checkCredit, checkUser, moveFunds, peekWallet } from '../users/wallets.js';

const WHOLE = 10_000;

const asFee: Codec<{ basisPoints: number; userId: string }> = {
  encode: ({ basisPoints, userId }) => pair(userId, basisPoints),
  decode(stored) {
    const [userId = '', rate] = stored.split('\t');
    return { basisPoints: rateIn(rate), userId };
  },
};

export function rateIn(stored: string | undefined): number {
  if (wholeNumber(stored) > WHOLE) throw new Error('Not a rate in basis points');
  return Number(stored);
}

/** It has one field. */
export const fees = hashTable('fees', asFee, { hinted: true });
export const MARKET = 'market';

export const peekRate = (draft: Draft) => fees(draft).peek(MARKET);
export const currentRate = (draft: Draft) => fees(draft).get(MARKET)?.basisPoints ?? 0;

export function peekCollector(draft: Draft, currency?: string): void {
  const fee = peekRate(draft);
  if (fee) peekWallet(draft, fee.userId, currency);
}

function share(total: number, basisPoints: number): number {
  const product = total * basisPoints;
  if (product <= limits.amount) return (product - (product % WHOLE)) / WHOLE;
  return Number((BigInt(total) * BigInt(basisPoints)) / BigInt(WHOLE));
}

/** What a buyer pays a seller for a listing or in a trade of offers. */
export interface Payment {
  buyerId: string;
  sellerId: string;
  total: number;
  currency: string | undefined;
  feeBasisPoints: number;
}

/** The fee, unless the seller has no room. A collector who has none goes without, rather than stop all trade. */
export function assessFee(draft: Draft, payment: Payment): number | Rejection<'overflow'> {
  const { buyerId, sellerId, total, currency } = payment;
  let fee = share(total, payment.feeBasisPoints);
  const collector = fee > 0 ? fees(draft).require(MARKET).userId : sellerId;
  if (collector === sellerId) return checkCredit(draft, sellerId, total, currency) ?? fee;
  if (collector !== buyerId && checkCredit(draft, collector, fee, currency)) fee = 0;
  return checkCredit(draft, sellerId, total - fee, currency) ?? fee;
}

/** Pays the seller and the collector, and adds their changes to `wallets`. */
export function payOut(draft: Draft, { sellerId, total, currency }: Payment, fee: number, wallets: WalletChange[]) {
  wallets.push(moveFunds(draft, sellerId, total - fee, currency));
  if (fee > 0) wallets.push(moveFunds(draft, fees(draft).require(MARKET).userId, fee, currency));
}

export const feeRules = rules({
  'set-market-fee': {
    peek: (draft, { userId }) => peekWallet(draft, userId),
    decide(draft, { basisPoints, userId }) {
      const rejection = checkUser(draft, userId);
      if (rejection) return rejection;

      const fee = { basisPoints, userId };
      fees(draft).set(fee, MARKET);
      draft.emit('fee.set', fee);
      return fee;
    },
  },
});
