import type { Redis } from 'ioredis';
import type { Engine } from '../engine/engine.js';
import { Fault, type Step } from '../engine/step.js';
import { expireNext, peekDue } from '../rules/expiry.js';
import { WHOLE_SHOP } from '../rules/state.js';
import { Draft } from '../store/draft.js';

export const EXPIRY_TICK_MS = 250;
/** Commands wait behind no more than this many expiries. */
const HOLDS_PER_ROUND = 256;

const expireOne: Step<boolean> = { peek: () => undefined, decide: (draft) => expireNext(draft, WHOLE_SHOP) };
const round: Step<boolean>[] = [
  { ...expireOne, peek: (draft) => peekDue(draft, WHOLE_SHOP) },
  ...Array.from({ length: HOLDS_PER_ROUND - 1 }, () => expireOne),
];

/** Expires one round of overdue holds, and says whether there may be more. */
export async function expireDueHolds(redis: Redis, engine: Engine): Promise<boolean> {
  const look = new Draft(engine.keys);
  await look.open(redis);
  if (!look.holds.anyDue) return false;

  const outcomes = await engine.run(round);
  const fault = outcomes.find((outcome) => outcome instanceof Fault);
  if (fault) throw fault.error;
  return outcomes.at(-1) === true;
}
