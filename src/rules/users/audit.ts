import type { ShopEvent } from '../../contract/events.js';
import { type Audit, counter, fact, quote, subjectAudit, total } from '../../store/audit/declare.js';
import { pairsIn } from '../../store/walk.js';
import { funds, MONEY } from './wallets.js';

/** Each user's funds. */
export const wallet = fact();

/** A subject that keeps money outside the wallets adds it as a part of its own. */
export const money = total(MONEY, 'money', (paidIn, { wallets = 0n, ...others }) => {
  const found = [`wallets hold ${wallets}`, ...Object.entries(others).map(([part, sum]) => `${part} ${sum}`)];
  return `Money is not conserved: ${paidIn} was paid in and not withdrawn, but ${found.join(' and ')}`;
});

const userCounter = (name: string) =>
  counter(
    'holds',
    ([userId]) => `User ${quote(userId)}: ${name}`,
    'their held orders, listings and offers account for',
  );
/** By user: two counters of a shopper. */
export const [deadlineCount, heldFunds] = [userCounter('the count of deadlines'), userCounter('heldFunds')];

export const walletsOf = (event: ShopEvent) => ('wallets' in event && event.wallets) || [];

function seeWallet({ snapshot, findings, checked }: Audit<'users'>, userId: string, flat: string[]): void {
  checked.users++;
  const stored = new Map(pairsIn(flat)).get('funds');
  const sound = stored && /^\d+$/.test(stored) && Number.isSafeInteger(Number(stored));
  snapshot.saw(wallet, userId, sound ? stored : '0');
  if (sound) return;
  const found = stored === undefined ? 'missing' : quote(stored);
  findings.add('money', `User ${quote(userId)}: funds is ${found}, not a whole number from 0 to 2^53-1`);
}

export const userAudit = subjectAudit({
  counts: ['users'],
  keysById: [[funds, seeWallet]],

  /** Whatever its type, an event that moves funds gives the new balances. */
  rollForward({ snapshot }, events) {
    for (const [event] of events) {
      for (const { userId, balance, assetId } of walletsOf(event)) {
        if (assetId === undefined) snapshot.set(wallet, userId, String(balance));
      }
    }
  },

  reconcile({ ledger }, partition) {
    partition.each(wallet, (_, balance) => ledger.add(money, 'wallets', BigInt(balance)));
  },
});
