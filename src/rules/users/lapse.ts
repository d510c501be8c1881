import type { Draft } from '../../store/draft.js';
import type { TableLayout } from '../../store/layout.js';
import { isDueAt, withdrawals } from '../../tables/users.js';
import { timeAfter } from '../changes.js';
import { whenDue } from '../due.js';
import { reject, Rejection } from '../rule.js';
import { isFrozen } from './wallets.js';

/* What listings and offers share: each lapses once it is due or its user is frozen, and is then closed by upkeep. */

/** How many are closed in one go. A transaction that freezes a user has room for these beside its other steps. */
export const CLOSED_AT_ONCE = 256;

interface Lapsing {
  userId: string;
  expiresAtMs?: number | undefined;
  commandId?: string | undefined;
}

export type Lapse = 'user_frozen' | 'expired';

export const hasLapsed = (draft: Draft, { userId, expiresAtMs }: Lapsing) =>
  isDueAt(draft.nowMs, expiresAtMs) || isFrozen(draft, userId);

export function checkExpiry(draft: Draft, expiresAt: string | undefined) {
  return isDueAt(draft.nowMs, timeAfter(expiresAt)) ? reject('already_expired', { expiresAt: expiresAt! }) : undefined;
}

/** The fields of a listing or an offer that say when it expires, and which command placed it. */
export const expiryFields = ({ cause }: Draft, expiresAt: string | undefined) =>
  expiresAt === undefined ? undefined : { expiresAtMs: Date.parse(expiresAt), commandId: cause.id };

/**
 * A rejection that `close` lifts: the command is undone, `close` runs, and the command is tried again. It stands only
 * if the command's own transaction froze a user who had more than it could withdraw, which explains its reason.
 */
export const untilClosed = (close: (draft: Draft) => boolean) =>
  new Rejection('transaction_too_large' as never, {}, [close]);

/**
 * Has the leader close the rows of a table as they fall due. Returns a function for a command that meets lapsed rows,
 * which has it wait until they are closed.
 */
export function closeWhenLapsed<Row extends Lapsing>(
  table: TableLayout<Row>,
  isOpen: (row: Row) => boolean,
  close: (draft: Draft, row: Row, why: Lapse) => unknown,
) {
  function closeIfLapsed(draft: Draft, key: string): boolean {
    const row = draft.rowsOf(table).get(key);
    if (!row || !isOpen(row) || !hasLapsed(draft, row)) return false;
    // The events belong to the command that froze the user, or else to the one that set the time.
    const frozen = isFrozen(draft, row.userId);
    draft.cause = { id: frozen ? withdrawals(draft).require(row.userId).commandId : row.commandId! };
    close(draft, row, frozen ? 'user_frozen' : 'expired');
    return true;
  }
  whenDue(table, (draft, key) => void closeIfLapsed(draft, key));
  return (keys: string[]) =>
    untilClosed((draft) => keys.filter((key) => draft.runOn(() => closeIfLapsed(draft, key))).length > 0);
}
