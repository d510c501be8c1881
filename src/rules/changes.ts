import { limits } from '../contract/limits.js';
import { fitsAsJson, isoTime, type Metadata } from '../contract/values.js';
import type { Draft } from '../store/draft.js';
import { addToTotal } from '../store/totals.js';
import { WORK } from '../store/workspace.js';
import type { Window } from '../tables/sales.js';
import { LIMIT_IDS } from '../tables/users.js';
import { reject } from './rule.js';

/* What the commands that create or change an order, a sale or a promotion have in common. */

/** The metadata that an order or a sale has, with the present command's merged over it. */
export const gathered = ({ cause }: Draft, kept: Metadata | undefined) =>
  cause.metadata && kept ? { ...kept, ...cause.metadata } : (cause.metadata ?? kept);

export function checkMetadata(draft: Draft, kept: Metadata | undefined) {
  if (!draft.cause.metadata || !kept) return undefined;
  const limit = limits.keptMetadataBytes;
  return fitsAsJson(gathered(draft, kept)!, limit) ? undefined : reject('metadata_full', { limit });
}

/** Whether the present command has metadata that an order lacks, which would be lost if it left the order as it is. */
export const addsMetadata = ({ cause }: Draft, kept: Metadata | undefined) =>
  Object.entries(cause.metadata ?? {}).some(([name, value]) => kept?.[name] !== value);

/** The loosest that a limit has been. It is kept when one changes, so that the audit can tell lowered from broken. */
export const loosest = (former: number | undefined, present: number | undefined) =>
  Math.max(former ?? 0, present ?? limits.amount);

export const newLimitId = (draft: Draft) => Number(addToTotal(draft, LIMIT_IDS, 1));

interface AskedWindow {
  startsAt?: string | null | undefined;
  endsAt?: string | null | undefined;
}

/** An absent time stays, and null clears. */
export const timeAfter = (time: AskedWindow['endsAt'], before?: number) =>
  time === undefined ? before : time === null ? undefined : Date.parse(time);

export const windowAfter = ({ startsAt, endsAt }: AskedWindow, before: Window = {}): Window => ({
  startsAtMs: timeAfter(startsAt, before.startsAtMs),
  endsAtMs: timeAfter(endsAt, before.endsAtMs),
});

/** A window that the command leaves alone is not judged, so a sale that has an empty one can still be paused. */
export function checkWindow(asked: AskedWindow, before: Window, whose: { saleId: string } | { promotionId: string }) {
  if (asked.startsAt === undefined && asked.endsAt === undefined) return undefined;
  const { startsAtMs: from, endsAtMs: to } = windowAfter(asked, before);
  if (from === undefined || to === undefined || from < to) return undefined;
  return reject('invalid_window', { ...whose, startsAt: isoTime(from), endsAt: isoTime(to) });
}

export const isEarly = ({ startsAtMs }: Window, nowMs: number) => startsAtMs !== undefined && nowMs < startsAtMs;
export const hasEnded = ({ endsAtMs }: Window, nowMs: number) => endsAtMs !== undefined && nowMs >= endsAtMs;

/** A copy of some counts with one changed. A count of 0 is left out, and undefined stands for no counts. */
export function recounted(draft: Draft, counts: Record<string, number> | undefined, key: number, change: number) {
  const after: Record<string, number> = { ...counts, [key]: (counts?.[key] ?? 0) + change };
  if (after[key] === 0) delete after[key];
  const { length } = Object.keys(after);
  draft.work += WORK.count * length;
  return length > 0 ? after : undefined;
}
