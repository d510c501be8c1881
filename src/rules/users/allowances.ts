import type { Draft } from '../../store/draft.js';
import { bucketAt, parentOf } from '../../store/linear-hashing.js';
import { allowances, ALLOWANCES_PER_ROW, pagesFor, type User } from '../../tables/users.js';
import { editUser, userOf } from './wallets.js';

/* What counts against each limit per user. A user's first allowances are in their own row, and any others in pages. */

/** Three numbers for each limit: its id, the units used, and those of pruned orders. */
type List = readonly number[];

/** Where a limit's numbers begin, or the end of the list if it has none. */
function placeIn(list: List, limitId: number): number {
  let at = 0;
  while (at < list.length && list[at] !== limitId) at += 3;
  return at;
}

/** Undefined if the allowance is in the user's row, or there is room for it there. */
const pageOf = (user: User, limitId: number) =>
  placeIn(user.allowances, limitId) < 3 * ALLOWANCES_PER_ROW
    ? undefined
    : bucketAt(limitId, pagesFor(user.moreAllowances));

function listIn(draft: Draft, user: User, page: string | undefined): List {
  if (page === undefined) return user.allowances;
  return user.moreAllowances ? (allowances(draft).get(user.userId, page)?.list ?? []) : [];
}

export function prefetchAllowance(draft: Draft, user: User, limitId: number): void {
  const page = pageOf(user, limitId);
  if (page !== undefined) allowances(draft).prefetch(user.userId, page);
}

export function usedAllowance(draft: Draft, userId: string, limitId: number): number {
  const user = userOf(draft, userId);
  const list = listIn(draft, user, pageOf(user, limitId));
  return list[placeIn(list, limitId) + 1] ?? 0;
}

/** Adds to the units that count against a user's limit, and to the part of them that has no order behind it. */
export function addToAllowance(draft: Draft, userId: string, limitId: number, used: number, pruned = 0): void {
  if (used === 0 && pruned === 0) return;
  const user = userOf(draft, userId);
  const page = pageOf(user, limitId);
  const before = listIn(draft, user, page);
  const at = placeIn(before, limitId);
  const list = before.toSpliced(at, 3, limitId, (before[at + 1] ?? 0) + used, (before[at + 2] ?? 0) + pruned);
  if (page === undefined) {
    editUser(draft, userId).allowances = list;
    return;
  }
  // The page has been read, or else it is the user's first.
  allowances(draft).insert({ userId, page, list });
  if (at < before.length) return;
  const [pages, moreAllowances] = [pagesFor(user.moreAllowances), (user.moreAllowances ?? 0) + 1];
  editUser(draft, userId).moreAllowances = moreAllowances;
  if (pagesFor(moreAllowances) > pages) addPage(draft, user, pages);
}

/** The new page takes its share of the allowances of its parent. */
function addPage(draft: Draft, user: User, number: number): void {
  const list = listIn(draft, user, parentOf(number));
  for (const page of [parentOf(number), String(number)]) {
    const own = list.filter((_, i) => bucketAt(list[i - (i % 3)]!, number + 1) === page);
    allowances(draft).insert({ userId: user.userId, page, list: own });
  }
}
