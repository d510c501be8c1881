import { asText } from '../../store/codecs.js';
import { hashTable } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';
import { deadlines } from '../due.js';
import { reject } from '../rule.js';
import { editShopper } from './shoppers.js';
import { isFrozen } from './wallets.js';

/* What listings and offers share: each lapses once it is due or its user is frozen, and is then closed by upkeep. */

/** How many are closed in one go. A transaction that freezes a user has room for these beside its other steps. */
export const CLOSED_AT_ONCE = 256;

/** The frozen users who may have something left to withdraw, each with the id of the command that froze them. */
export const withdrawals = hashTable('withdrawals', asText);

export const isDueAt = (nowMs: number, expiresAtMs: number) => expiresAtMs !== 0 && expiresAtMs <= nowMs;

export const hasLapsed = (draft: Draft, userId: string, expiresAtMs: number) =>
  isDueAt(draft.nowMs, expiresAtMs) || isFrozen(draft, userId);

export function checkExpiry(draft: Draft, expiresAt: string | undefined) {
  return expiresAt !== undefined && Date.parse(expiresAt) <= draft.nowMs
    ? reject('already_expired', { expiresAt })
    : undefined;
}

/** Says why something has lapsed, and gives the events that follow to the command behind that. */
export function attributeLapse(draft: Draft, userId: string, placedBy: string): 'user_frozen' | 'expired' {
  const frozen = isFrozen(draft, userId);
  draft.cause = { id: frozen ? withdrawals(draft).require(userId) : placedBy };
  return frozen ? 'user_frozen' : 'expired';
}

/** Adds or removes the entries of something of a user's that expires, if it does. */
export function changeDeadlines(draft: Draft, userId: string, entries: string[], how: 'add' | 'remove'): void {
  if (entries.length === 0) return;
  for (const entry of entries) deadlines(draft)[how](entry);
  editShopper(draft, userId).deadlineCount += how === 'add' ? 1 : -1;
}
