import { ASSETS } from './names.js';

/** A hold, listing or offer either runs out within seconds, or lasts at least this long and so outlasts the test. */
export const LONG_HOLD_MS = 3_600_000;
export const PAST = '2001-01-01T00:00:00.000Z';
export const FUTURE = '2999-01-01T00:00:00.000Z';

export const times = (length, make) => Array.from({ length }, (_, i) => make(i));

/** Makes up the values that commands of several subjects have. */
export function valuesOf(workload) {
  const { random, mix, users, sales } = workload;
  const { between, chance, pick } = random;
  const orUnknown = (name) => (chance(1 / 40) ? 'nothing' : name);
  const shortMs = () => between(20, mix.maxShortHoldMs);
  const soon = () => new Date(Date.now() + shortMs()).toISOString();
  return {
    ...random,
    orUnknown,
    soon,
    /** The fields, now and then. */
    maybe: (probability, fields) => chance(probability) && fields(),
    user: (among = users) => (chance(1 / 40) ? 'nobody' : pick(among)),
    asset: () => orUnknown(pick(ASSETS)),
    sale: () => orUnknown(sales.pick()),
    // Each long hold is longer than the last, so whether it extends one does not depend on the clock.
    holdMs: () => (chance(mix.shortHolds) ? shortMs() : LONG_HOLD_MS + workload.sent.length),
    expiry: () =>
      chance(mix.shortHolds / 2) ? { expiresAt: soon() } : chance(0.2) && { expiresAt: chance(0.2) ? PAST : FUTURE },
    /** Outside a transaction most things go by the id of their command. Some ask for a name that is, or will be, taken. */
    ownId(field, id, recent) {
      if (!chance(workload.touched ? 0.75 : 0.15)) return undefined;
      if (chance(0.9)) return { [field]: `of ${id}` };
      return { [field]: chance(0.5) ? recent.pick() : `command:${workload.sent.length + between(-9, 9)}` };
    },
  };
}
