import { limits } from '../../contract/limits.js';
import type { WalletChange } from '../../contract/subjects/users.js';
import type { Draft } from '../../store/draft.js';
import type { Mutable } from '../../store/packer.js';
import { assets, holdings } from '../../tables/assets.js';
import { userScope } from '../../tables/scopes.js';
import { newUser, type User, users } from '../../tables/users.js';
import { reject } from '../rule.js';

/* Wherever an `assetId` is absent, it means the shop's funds. */

/** A user whom the shop has not met yet reads as a new one. */
export const userOf = (draft: Draft, userId: string) => users(draft).get(userId) ?? newUser(userId);

/** Like `edit`, for a user who may be new. */
export function editUser(draft: Draft, userId: string): Mutable<User> {
  const user = users.copy(userOf(draft, userId));
  users(draft).set(user);
  return user;
}

export function checkUser(draft: Draft, userId: string) {
  return users(draft).get(userId)?.funds === undefined ? reject('unknown_user', { userId }) : undefined;
}

export const isFrozen = (draft: Draft, userId: string) => users(draft).get(userId)?.frozen ?? false;

export function checkNotFrozen(draft: Draft, userId: string) {
  return isFrozen(draft, userId) ? reject('user_frozen', { userId }) : undefined;
}

export function checkAsset(draft: Draft, assetId: string | undefined) {
  return assetId !== undefined && !assets(draft).get(assetId) ? reject('unknown_asset', { assetId }) : undefined;
}

function balanceOf(draft: Draft, userId: string, assetId?: string): number {
  if (assetId !== undefined) return holdings(draft).get(userId, assetId)?.amount ?? 0;
  const { funds } = users(draft).require(userId);
  if (funds === undefined) throw new Error(`${users.describe(userId)} has no wallet`);
  return funds;
}

export function checkDebit(draft: Draft, userId: string, required: number, assetId?: string) {
  const balance = balanceOf(draft, userId, assetId);
  if (balance >= required) return undefined;
  const facts = { userId, funds: balance, required };
  return reject('insufficient_funds', assetId === undefined ? facts : { ...facts, assetId }, userScope(userId));
}

/** Funds that are set aside count, since they come back on expiry, and an expiry cannot be refused. */
export function checkCredit(draft: Draft, userId: string, amount: number, assetId?: string) {
  if (assetId !== undefined) return undefined;
  const room = limits.amount - balanceOf(draft, userId) - userOf(draft, userId).heldFunds;
  return amount > room ? reject('overflow', { userId }) : undefined;
}

export function moveFunds(draft: Draft, userId: string, change: number, assetId?: string): WalletChange {
  const balance = balanceOf(draft, userId, assetId) + change;
  // Its callers have checked. This is a last guard, in case a rule forgets to.
  if (!(balance >= 0 && balance <= limits.amount))
    throw new Error(`${users.describe(userId)} would have a balance out of range`);
  if (assetId === undefined) editUser(draft, userId).funds = balance;
  else if (balance === 0) holdings(draft).delete(userId, assetId);
  else holdings(draft).set({ userId, assetId, amount: balance });
  return { userId, change, balance, assetId };
}

/** Counts funds as set aside, or if they are negative as no longer so. */
export function countAsHeld(draft: Draft, userId: string, funds: number): void {
  if (funds !== 0) editUser(draft, userId).heldFunds += funds;
}
