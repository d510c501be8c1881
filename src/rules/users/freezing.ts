import type { Draft } from '../../store/draft.js';
import type { Index } from '../../store/table.js';
import { items } from '../../tables/items.js';
import { offers } from '../../tables/offers.js';
import { userScope } from '../../tables/scopes.js';
import { withdrawals } from '../../tables/users.js';
import { giveWay, startTask, whenDue } from '../due.js';
import { closeListing } from '../items/rules.js';
import { closeOffer } from '../offers/book.js';
import { CLOSED_AT_ONCE, untilClosed } from './lapse.js';
import { editUser } from './wallets.js';

const WITHDRAWAL = 'withdrawal';

/** Withdraws some of a user's offers and then of their listings, and says whether any are left. */
function withdrawSome(draft: Draft, userId: string): boolean {
  const firstKeys = <Row extends object>(index: Index<Row>) =>
    index(draft)
      .front(userId, CLOSED_AT_ONCE + 1)
      .map(index.keyIn);
  const [offerIds, itemKeys] = [firstKeys(offers.indexes.byUser), firstKeys(items.indexes.listed)];
  const closings = [
    ...offerIds.map((offerId) => () => closeOffer(draft, offers(draft).require(offerId), 'user_frozen')),
    ...itemKeys.map((key) => () => closeListing(draft, items(draft).require(key), 'user_frozen')),
  ];
  for (const close of closings.slice(0, CLOSED_AT_ONCE)) draft.runOn(close);
  return closings.length > CLOSED_AT_ONCE;
}

export function freeze(draft: Draft, userId: string): void {
  giveWay(draft, userScope(userId));
  editUser(draft, userId).frozen = true;
  if (!withdrawSome(draft, userId)) return;
  withdrawals(draft).set({ userId, commandId: draft.cause.id });
  startTask(draft, WITHDRAWAL, userId);
}

/** Does the next part of a withdrawal, and says whether one was under way. */
function continueWithdrawal(draft: Draft, userId: string): boolean {
  const withdrawal = withdrawals(draft).get(userId);
  if (!withdrawal) return false;
  draft.cause = { id: withdrawal.commandId };
  if (!withdrawSome(draft, userId)) withdrawals(draft).delete(userId);
  return true;
}

/** Has a command wait until all of a frozen user's offers and listings are withdrawn. */
export const waitForWithdrawal = (draft: Draft, userId: string) =>
  withdrawals(draft).get(userId) && untilClosed(() => continueWithdrawal(draft, userId));

whenDue(WITHDRAWAL, (draft, userId) => continueWithdrawal(draft, userId) && Boolean(withdrawals(draft).get(userId)));
