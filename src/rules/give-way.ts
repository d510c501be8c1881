import type { Draft } from '../store/draft.js';
import { NO_COMMAND } from '../store/journal.js';
import { asUpkeep, firstDue, runNextDue } from './due.js';
import { Rejection, type Upkeep } from './rule.js';
import type { Scope } from './scopes.js';

/*
 * A command that meets something overdue is undone, the upkeep runs, and the command runs again. So no expiry comes
 * between its events. A rule asks for that in one of two ways:
 *   it rejects, and names the upkeep that might lift the rejection, which stands if there is none to do
 *   it throws `Overdue`, where going on would be wrong whatever the verdict
 */

export const runUpkeep = (draft: Draft, upkeep: Upkeep) =>
  typeof upkeep === 'string' ? runNextDue(draft, upkeep) : asUpkeep(draft, () => upkeep(draft));

export class Overdue extends Error {
  constructor(readonly upkeep: Upkeep) {
    super('Something that is due must be done first');
  }
}

/** Has the present command wait until nothing is due in a scope. A task does not wait: those run in their order. */
export function giveWay(draft: Draft, scope: Scope): void {
  if (draft.cause !== NO_COMMAND && firstDue(draft, scope) !== undefined) throw new Overdue(scope);
}

/**
 * The rejection for meeting a listing or an offer that has lapsed. Closing those lifts it, unless the command's own
 * transaction froze a user who had more than it could withdraw. So no other command ever gives this reason.
 */
export const untilClosed = (close: (draft: Draft) => boolean) =>
  new Rejection('transaction_too_large' as never, {}, [close]);
