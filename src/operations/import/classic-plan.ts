import type { z } from 'zod';
import { pair } from '../../store/ids.js';
import { type ClassicSource, INVENTORY, USERS } from './classic-source.js';
import type { ItemRow } from './items.js';
import { type ImportReport, quoted } from './report.js';
import type { UserRow } from './users.js';
import * as value from '../../contract/values.js';

function textProblem(what: string, schema: z.ZodType, text: string): string | undefined {
  if (text.includes('\uFFFD')) return `${what} is not UTF-8 text`;
  const { error } = schema.safeParse(text);
  return error && `${what} ${value.explain(error)}`;
}

/** By its digits, because a fraction can round to a whole number when it is parsed. */
function amountProblem(what: string, stored: string): string | undefined {
  const whole = /^\d+(\.0+)?$/.test(stored) && Number.isSafeInteger(Number(stored));
  return whole ? undefined : `${what} is ${quoted(stored)}, and must be a whole number from 0 to 2^53-1`;
}

/** The users that can be taken over as they are. The others go to the report. */
export function planUsers({ users, wrongTypes }: ClassicSource, report: ImportReport): (UserRow & { at: string })[] {
  for (const [key, problem] of wrongTypes) report.problem(key, problem);
  return [...users].flatMap(([at, { name = '', funds, ...others }]) => {
    const userId = at.slice(USERS.length);
    for (const field of Object.keys(others)) report.note('Ignored fields', quoted(field));
    const fundsElsewhere = funds === undefined && Object.keys(others).length > 0;
    const problem =
      textProblem('the user id', value.id, userId) ??
      textProblem('name', value.name, name) ??
      (fundsElsewhere ? 'has other fields but none named funds' : amountProblem('funds', funds ?? '0'));
    if (problem) report.problem(at, problem);
    return problem ? [] : [{ at, userId, name, funds: Number(funds ?? 0) }];
  });
}

/** A member is `<itemId>.<sellerId>`, and either may hold dots, so every dot is tried against the users. */
function splitMember(member: string, { users, wrongTypes }: ClassicSource): ItemRow | string {
  const readings = [...member.matchAll(/\./g)]
    .map(({ index }) => ({ itemId: member.slice(0, index), userId: member.slice(index + 1) }))
    .filter(({ userId }) => users.has(USERS + userId) || wrongTypes.has(USERS + userId));
  if (readings.length === 0) return 'does not end in a dot and the id of a user';
  if (readings.length === 1) return readings[0]!;
  return `is ambiguous: its seller could be ${readings.map(({ userId }) => quoted(userId)).join(' or ')}`;
}

/** The items and listings of the given users that can be taken over as they are. The others go to the report. */
export function planItems(source: ClassicSource, userIds: Set<string>, report: ImportReport) {
  const found = new Map<string, ItemRow & { at: string; price?: number; problem?: string | undefined }>();
  function add(at: string, { userId, itemId }: ItemRow, score?: string): void {
    const earlier = found.get(pair(userId, itemId));
    const ownerProblem = source.users.has(USERS + userId) ? 'its owner has a conflict' : 'there is no such user';
    const problem =
      (earlier && `is also in ${earlier.at}`) ??
      (userIds.has(userId) ? undefined : ownerProblem) ??
      textProblem('the id', value.itemId, itemId) ??
      (score === undefined ? undefined : amountProblem('the price', String(Number(score))));
    found.set(pair(userId, itemId), { at, userId, itemId, problem, ...(score && { price: Number(score) }) });
  }

  for (const [at, itemIds] of source.inventories) {
    for (const itemId of itemIds) add(at, { userId: at.slice(INVENTORY.length), itemId });
  }
  for (const [at, scores] of source.markets) {
    for (const [member, score] of scores) {
      const listing = splitMember(member, source);
      if (typeof listing === 'string') report.problem(at, `member ${quoted(member)} ${listing}`);
      else add(at, listing, score);
    }
  }
  return [...found.values()].filter(({ at, userId, itemId, problem }) => {
    if (problem) report.problem(at, `item ${quoted(itemId)} of user ${quoted(userId)}: ${problem}`);
    return !problem;
  });
}
