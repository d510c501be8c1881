import type { WalletChange } from '../contract/events.js';
import { limits } from '../contract/limits.js';
import { refuse, type Rules } from './rule.js';
import { type State, userScope } from './state.js';

export function peekWallet(state: State, userId: string): void {
  state.funds.peek(userId);
  state.shoppers.peek(userId);
}

export function checkUser(state: State, userId: string) {
  return state.funds.get(userId) === undefined ? refuse('unknown_user', { userId }) : undefined;
}

export function checkDebit(state: State, userId: string, required: number) {
  const funds = state.funds.require(userId);
  return funds < required ? refuse('insufficient_funds', { userId, funds, required }, userScope(userId)) : undefined;
}

/** Funds on hold count, since they come back on expiry, and an expiry cannot be refused. */
export function checkCredit(state: State, userId: string, amount: number) {
  const room = limits.amount - state.funds.require(userId) - state.shoppers.heldFunds(userId);
  return amount > room ? refuse('overflow', { userId }) : undefined;
}

export function moveFunds(state: State, userId: string, change: number): WalletChange {
  const balance = state.funds.require(userId) + change;
  state.funds.set(balance, userId);
  return { userId, change, balance };
}

/** Moves money between a wallet and the world outside the shop. */
function payIn(state: State, userId: string, change: number): WalletChange {
  state.totals.set((state.totals.get('money') ?? 0n) + BigInt(change), 'money');
  return moveFunds(state, userId, change);
}

function peek(state: State, { userId }: { userId: string }): void {
  peekWallet(state, userId);
  state.totals.peek('money');
}

export const walletRules: Rules<'create-user' | 'deposit' | 'withdraw'> = {
  'create-user': {
    peek,
    decide(state, { userId, name, funds }) {
      if (state.funds.get(userId) !== undefined) return refuse('user_exists', { userId });

      state.funds.open(userId, name);
      state.emit('user.created', { userId, name, wallets: [payIn(state, userId, funds)] });
      return { userId, funds };
    },
  },

  deposit: {
    peek,
    decide(state, { userId, amount }) {
      const refusal = checkUser(state, userId) ?? checkCredit(state, userId, amount);
      if (refusal) return refusal;

      const wallet = payIn(state, userId, amount);
      state.emit('funds.deposited', { userId, amount, wallets: [wallet] });
      return { userId, funds: wallet.balance };
    },
  },

  withdraw: {
    peek,
    decide(state, { userId, amount }) {
      const refusal = checkUser(state, userId) ?? checkDebit(state, userId, amount);
      if (refusal) return refusal;

      const wallet = payIn(state, userId, -amount);
      state.emit('funds.withdrawn', { userId, amount, wallets: [wallet] });
      return { userId, funds: wallet.balance };
    },
  },
};
