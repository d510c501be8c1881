import { limits } from '../contract/limits.js';

/** The loosest that a limit has been. It is kept when one changes, so that the audit can tell lowered from broken. */
export const loosest = (former: number | undefined, present: number | undefined) =>
  Math.max(former ?? 0, present ?? limits.amount);
