import { readRows } from '../../store/read.js';
import { judgeId } from '../../tables/reads/results.js';
import { results } from '../../tables/results.js';
import { type Destination, existingUsers, explainOutcome, importId } from './destination.js';
import { type Place, quoted } from './report.js';

export interface UserRow {
  userId: string;
  name: string;
  funds: number;
}

const commandOf = ({ userId, name, funds }: UserRow) =>
  ({ type: 'create-user', id: importId('user', userId), userId, name, funds }) as const;

const UNCOMPARED = 'The import of some users was pruned, so the funds in their rows were not compared with it';
const DIFFERS = 'exists with another name or funds, and is left unchanged';
const NAMELESS = 'Left out the names of users who have none, as after an erasure';

/** For each user who exists: whether an import made them, whether from this row, and whether they match it now. */
export async function compareUsers({ reader, report }: Destination, all: UserRow[]) {
  const existing = await existingUsers(reader, all);
  const rows = all.filter(({ userId }) => existing.has(userId)).map(commandOf);
  const found = new Map<string, Record<'imported' | 'fromRow' | 'matches', boolean>>();
  if (rows.length === 0) return found;
  const ids = rows.map(({ id }) => id);
  const [recorded, refusals] = await reader.read(async (redis, keys) => [
    await readRows(redis, keys, results, ids),
    await judgeId(redis, keys, rows),
  ]);
  rows.forEach((row, i) => {
    const { name = '', funds } = existing.get(row.userId)!;
    const sameFunds = funds === row.funds;
    const pruned = refusals[i]?.reason === 'id_pruned';
    // Once the result is pruned, only the name can be compared: funds move, and a name changes only by an erasure.
    const fromRow = pruned ? !name || name === row.name : recorded.has(row.id) && !refusals[i];
    if (pruned && !sameFunds) report.note(UNCOMPARED);
    if (fromRow && row.name && !name) report.note(NAMELESS, quoted(row.userId));
    found.set(row.userId, {
      imported: pruned || recorded.has(row.id),
      fromRow,
      matches: sameFunds && name === row.name,
    });
  });
  return found;
}

/** Creates users. One who exists is never changed, nor sent again, since their name may have been erased. */
export async function createUsers(to: Destination, rows: (UserRow & { at: Place })[]): Promise<void> {
  const { client, report } = to;
  const existing = await compareUsers(to, rows);
  const fresh = rows.filter(({ userId, at }) => {
    const user = existing.get(userId);
    if (user?.fromRow || user?.matches) report.alreadyThere++;
    else if (user) report.problem(at, `user ${quoted(userId)} ${DIFFERS}`);
    return !user;
  });
  (await client.sendBatch(fresh.map(commandOf))).forEach((outcome, i) => {
    if (outcome.status === 'accepted') report[outcome.replayed ? 'alreadyThere' : 'imported']++;
    else report.problem(fresh[i]!.at, explainOutcome(outcome));
  });
}
