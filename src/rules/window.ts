import { isoTime } from '../contract/values.js';
import { reject } from './rule.js';

/** When a sale or a promotion is open. */
export interface Window {
  startsAtMs?: number;
  endsAtMs?: number;
}

interface Asked {
  startsAt?: string | null | undefined;
  endsAt?: string | null | undefined;
}

const changed = (time: Asked['endsAt'], before: number | undefined) =>
  time === undefined ? before : time === null ? undefined : Date.parse(time);

/** An absent time stays, and null clears. */
export const windowAfter = ({ startsAt, endsAt }: Asked, before: Window = {}): Window => ({
  startsAtMs: changed(startsAt, before.startsAtMs),
  endsAtMs: changed(endsAt, before.endsAtMs),
});

/** A window that the command leaves alone is not judged, so a sale that has an empty one can still be paused. */
export function checkWindow(asked: Asked, before: Window, whose: { saleId: string } | { promotionId: string }) {
  if (asked.startsAt === undefined && asked.endsAt === undefined) return undefined;
  const { startsAtMs: from, endsAtMs: to } = windowAfter(asked, before);
  if (from === undefined || to === undefined || from < to) return undefined;
  return reject('invalid_window', { ...whose, startsAt: isoTime(from), endsAt: isoTime(to) });
}

export const isEarly = ({ startsAtMs }: Window, nowMs: number) => startsAtMs !== undefined && nowMs < startsAtMs;
export const hasEnded = ({ endsAtMs }: Window, nowMs: number) => endsAtMs !== undefined && nowMs >= endsAtMs;

const isoOrNull = (ms: number | undefined) => (ms === undefined ? null : isoTime(ms));

export const viewWindow = ({ startsAtMs, endsAtMs }: Window) => ({
  startsAt: isoOrNull(startsAtMs),
  endsAt: isoOrNull(endsAtMs),
});
