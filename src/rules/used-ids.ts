import { isDeepStrictEqual } from 'node:util';
import type { Redis } from 'ioredis';
import type { Command } from '../contract/commands.js';
import type { Keys } from '../contract/names.js';
import type { RecordedResult, Unrecorded } from '../contract/results.js';
import { callInBulk } from '../store/bulk.js';
import { asList } from '../store/codecs.js';
import { hashTable } from '../store/declare.js';
import { DIGEST_LENGTH, digestIn, digestOf } from '../store/digest.js';
import type { Draft } from '../store/draft.js';
import { format1DigestOf } from '../store/format-1-digest.js';
import { findPruned, prunedIdBuckets, SIZE } from '../store/pruned-ids.js';
import { records, rejectionIn, rejections } from '../store/records.js';
import { placingOf } from './orders/placing.js';
import { orderIn } from './orders/tables.js';
import { acceptedIn } from './results.js';

export type ResultIn = typeof acceptedIn | typeof rejectionIn;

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

/** A digest of format 1 can be matched on purpose, so what else the record tells of its command must match too. */
function isFormat1RecordOf(record: string, resultIn: ResultIn, command: Command): boolean {
  if (digestIn(record) !== format1DigestOf(command) || !answers(resultIn(command.id, record), command)) return false;
  if (command.type !== 'place-order' || resultIn !== acceptedIn) return true;
  const order = orderIn(command.id, record)!;
  const { userId, holdMs, metadata } = placingOf(order);
  const sameMetadata = order.more?._erased === true || isDeepStrictEqual(metadata, command.metadata);
  return userId === command.userId && holdMs === (command.holdMs ?? 0) && sameMetadata;
}

/** The `id_conflict` that a command gets if the record under its id is of other content. */
export function conflictWith(record: string, resultIn: ResultIn, command: Command, digest = digestOf(command)) {
  const stored = digestIn(record);
  if (stored.length === DIGEST_LENGTH ? stored === digest : isFormat1RecordOf(record, resultIn, command)) return;
  return turnAway(command, 'id_conflict', 'id was already used for a command with other content');
}

/** By the id of a command that was erased while it was queued: its digests from before and after. */
export const erasedDigests = hashTable('erased-digests', asList);

const holdsBoth = (digests: readonly string[] = [], record: string, digest: string) =>
  digests.includes(digest) && digests.includes(digestIn(record));

/** Whether a command differs from the one in a record only by what an erasure took out of its job. */
export const isSameOnceErased = (draft: Draft, id: string, record: string, digest: string) =>
  holdsBoth(erasedDigests(draft).get(id), record, digest);

/** For each checked command, the `id_conflict` or `id_pruned` that it would get if it were decided now. */
export async function judgeId(redis: Redis, keys: Keys, commands: Command[]): Promise<(Unrecorded | undefined)[]> {
  if (commands.length === 0) return [];
  const ids = commands.map(({ id }) => id);
  // In this order, so that a record which is pruned meanwhile is found in one place or the other.
  const [accepted, rejected, size, erased] = await Promise.all([
    callInBulk<(string | null)[]>(redis, 'hmget', [records.key(keys), ...ids]),
    callInBulk<(string | null)[]>(redis, 'hmget', [rejections.key(keys), ...ids]),
    redis.hget(prunedIdBuckets.key(keys), SIZE),
    callInBulk<(string | null)[]>(redis, 'hmget', [erasedDigests.key(keys), ...ids]),
  ]);
  const unrecorded = ids.filter((_, i) => !accepted[i] && !rejected[i]);
  const pruned = await findPruned(redis, prunedIdBuckets.key(keys), unrecorded, size);
  return commands.map((command, i) => {
    const record = accepted[i] ?? rejected[i];
    if (record && erased[i] && holdsBoth(asList.decode(erased[i]), record, digestOf(command))) return undefined;
    if (record) return conflictWith(record, accepted[i] ? acceptedIn : rejectionIn, command);
    return pruned.has(command.id) ? idPruned(command) : undefined;
  });
}
