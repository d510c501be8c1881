import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Command } from '../contract/commands.js';
import type { RecordedResult, Unrecorded } from '../contract/results.js';
import { DIGEST_LENGTH } from '../store/digest.js';
import { field } from '../store/packer.js';
import { type RowOf, table } from '../store/table.js';
import { format1DigestOf } from './format-1-digest.js';
import { firstResultOf } from './order-views.js';
import type { Order } from './orders.js';
import { owners, resultRow, type StoredRejection } from './rejections.js';

/** The result of each accepted command, but for a `place-order` whose order has its id: that order stands for it. */
export const results = table('results', {
  noun: 'The result of',
  row: resultRow.extend(owners),
  key: ['id'],
  large: true,
  transient: true,
  settledAt: ({ atMs }) => atMs,
  prunedId: ({ id }) => id,
});

export type StoredResult = RowOf<typeof results>;

/** For a command that was erased while it was queued: its digests from before and after. */
export const erasedDigests = table('erased-digests', {
  noun: 'The digests of the erased command',
  row: z.object({ id: field.text, digests: field.texts }),
  key: ['id'],
  transient: true,
});

/** What is kept under a command's id. */
export type Recorded = (StoredResult | StoredRejection | Order) & { digest: string };

export const recordedIn = (result?: StoredResult, rejection?: StoredRejection, order?: Order) =>
  (order?.digest === undefined ? (result ?? rejection) : order) as Recorded | undefined;

export function viewResult(recorded: Recorded): RecordedResult {
  if ('orderId' in recorded) {
    return { id: recorded.orderId, type: 'place-order', status: 'accepted', ...firstResultOf(recorded) };
  }
  const { id, type, facts } = recorded;
  const verdict = 'reason' in recorded ? { status: 'rejected', reason: recorded.reason } : { status: 'accepted' };
  return { id, type, ...verdict, ...facts } as RecordedResult;
}

function turnAway({ id, type }: Command, reason: Unrecorded['reason'], message: string): Unrecorded {
  return { id, type, status: 'rejected', reason, message };
}

export const idPruned = (command: Command) =>
  turnAway(command, 'id_pruned', 'id was already used for a command that was accepted, and its result was pruned');

/** Whether a result is of the command's type, and about the users, items, sales and orders that it names. */
function answers(result: RecordedResult, command: Command): boolean {
  const asked: Record<string, unknown> = command;
  return Object.entries(result).every(
    ([name, value]) => !(name === 'type' || name.endsWith('Id')) || (asked[name] ?? value) === value,
  );
}

/** A digest of format 1 is weak enough to forge, so whatever else is kept of its command must match too. */
function matchesFormat1(recorded: Recorded, command: Command): boolean {
  if (recorded.digest !== format1DigestOf(command) || !answers(viewResult(recorded), command)) return false;
  if (command.type !== 'place-order' || !('orderId' in recorded)) return true;
  const { placed, holdMs, metadata, erased } = recorded;
  const sameMetadata = erased === true || isDeepStrictEqual(metadata, command.metadata);
  return (placed ?? recorded).userId === command.userId && holdMs === (command.holdMs ?? 0) && sameMetadata;
}

/** The `id_conflict` that a command gets if its id is recorded for other content, unless only an erasure made it so. */
export function conflictWith(
  recorded: Recorded,
  command: Command,
  digest: string,
  erased: () => RowOf<typeof erasedDigests> | undefined,
) {
  const stored = recorded.digest;
  if (stored.length === DIGEST_LENGTH ? stored === digest : matchesFormat1(recorded, command)) return undefined;
  const digests = erased()?.digests;
  if (digests?.includes(digest) && digests.includes(stored)) return undefined;
  return turnAway(command, 'id_conflict', 'id was already used for a command with other content');
}
