import { limits } from '../../contract/limits.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import type { Draft } from '../../store/draft.js';
import { addToTotal } from '../../store/totals.js';
import { ASSET_COUNT, assets } from '../../tables/assets.js';
import { MONEY } from '../../tables/users.js';
import { emit } from '../emit.js';
import { reject, rules } from '../rule.js';
import { freeze, waitForWithdrawal } from './freezing.js';
import {
  checkAsset,
  checkCredit,
  checkDebit,
  checkNotFrozen,
  checkUser,
  editUser,
  isFrozen,
  moveFunds,
  userOf,
} from './wallets.js';

/** Moves funds or an asset between a wallet and the world outside the shop. */
function payIn(draft: Draft, userId: string, change: number, assetId?: string): WalletChange {
  if (assetId === undefined) addToTotal(draft, MONEY, change);
  else assets(draft).set({ assetId, supply: assets(draft).require(assetId).supply + change });
  return moveFunds(draft, userId, change, assetId);
}

function checkSupply(draft: Draft, amount: number, assetId: string | undefined) {
  return assetId !== undefined && amount > limits.amount - assets(draft).require(assetId).supply
    ? reject('overflow', { assetId })
    : undefined;
}

const withAsset = <Facts extends object>(assetId: string | undefined, facts: Facts) =>
  assetId === undefined ? facts : Object.assign(facts, { assetId });

export const userRules = rules({
  'create-user'(draft, { userId, name, funds }) {
    if (userOf(draft, userId).funds !== undefined) return reject('user_exists', { userId });
    Object.assign(editUser(draft, userId), { funds: 0, name: name || undefined });
    emit(draft, 'user.created', { userId, name }, { wallets: [payIn(draft, userId, funds)] });
    return { userId, funds };
  },

  'update-user'(draft, { userId, name, frozen }) {
    const rejection = checkUser(draft, userId) ?? (frozen === false ? waitForWithdrawal(draft, userId) : undefined);
    if (rejection) return rejection;
    const wasFrozen = isFrozen(draft, userId);
    emit(draft, 'user.updated', { userId, name, frozen });
    if (name !== undefined) editUser(draft, userId).name = name || undefined;
    if (frozen && !wasFrozen) freeze(draft, userId);
    if (frozen === false) editUser(draft, userId).frozen = undefined;
    return { userId, frozen: frozen ?? wasFrozen };
  },

  'create-asset'(draft, { assetId }) {
    if (assets(draft).get(assetId)) return reject('asset_exists', { assetId });
    assets(draft).set({ assetId, supply: 0 });
    addToTotal(draft, ASSET_COUNT, 1);
    emit(draft, 'asset.created', { assetId });
    return { assetId };
  },

  deposit(draft, { userId, amount, assetId }) {
    const rejection =
      checkUser(draft, userId) ??
      checkAsset(draft, assetId) ??
      checkSupply(draft, amount, assetId) ??
      checkCredit(draft, userId, amount, assetId);
    if (rejection) return rejection;
    const wallet = payIn(draft, userId, amount, assetId);
    emit(draft, 'funds.deposited', { userId, amount, assetId }, { wallets: [wallet] });
    return withAsset(assetId, { userId, funds: wallet.balance });
  },

  withdraw(draft, { userId, amount, assetId, force }) {
    const rejection =
      checkUser(draft, userId) ?? (force ? undefined : checkNotFrozen(draft, userId)) ?? checkAsset(draft, assetId);
    if (rejection) return rejection;
    const short = checkDebit(draft, userId, amount, assetId);
    // A frozen user's offers that are yet to be withdrawn may hold the funds.
    if (short) return (isFrozen(draft, userId) && waitForWithdrawal(draft, userId)) || short;
    const wallet = payIn(draft, userId, -amount, assetId);
    emit(draft, 'funds.withdrawn', { userId, amount, assetId }, { wallets: [wallet] });
    return withAsset(assetId, { userId, funds: wallet.balance });
  },

  transfer(draft, { fromId, toId, amount, assetId }) {
    const rejection =
      checkUser(draft, fromId) ??
      checkUser(draft, toId) ??
      checkNotFrozen(draft, fromId) ??
      checkAsset(draft, assetId) ??
      checkDebit(draft, fromId, amount, assetId) ??
      checkCredit(draft, toId, amount, assetId);
    if (rejection) return rejection;
    const sent = moveFunds(draft, fromId, -amount, assetId);
    const wallets = [sent, moveFunds(draft, toId, amount, assetId)];
    emit(draft, 'funds.transferred', { fromId, toId, amount, assetId }, { wallets });
    return withAsset(assetId, { fromId, toId, amount, funds: sent.balance });
  },
});
