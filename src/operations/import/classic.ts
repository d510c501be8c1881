import { isDeepStrictEqual } from 'node:util';
import { Session } from '../../redis/session.js';
import { redisSettings } from '../../settings/redis.js';
import { partsOf } from '../../store/walk.js';
import { planItems, planUsers } from './classic-plan.js';
import { type ClassicSource, readClassic } from './classic-source.js';
import { type Destination, ROWS_PER_BATCH, sendInBatches } from './destination.js';
import { grantItems } from './items.js';
import type { OnProgress } from './report.js';
import { compareUsers, createUsers, type UserRow } from './users.js';

export interface ClassicOptions {
  dryRun?: boolean | undefined;
  skipConflicts?: boolean | undefined;
}

const NO_MARKET = 'the source has no users:<id>, inventory:<id> or market: check its database number';

/** Copies a hand-made market into a shop. By default one conflict stops all of it. */
export async function importClassic(url: string, options: ClassicOptions, to: Destination, onProgress: OnProgress) {
  const { report } = to;
  const source = await readSettled(url, onProgress);
  if (Object.values(source).every((keys: Map<string, unknown>) => keys.size === 0)) {
    return report.problem(undefined, NO_MARKET);
  }
  const users = await withoutTaken(planUsers(source, report), to);
  const items = planItems(source, new Set(users.map(({ userId }) => userId)), report);
  report.rows = users.length + items.length;
  const listings = items.filter(({ price }) => price !== undefined).length;
  report.note(`Fit to import: users ${users.length}, items ${items.length - listings}, listings ${listings}`);
  if (options.dryRun || (report.problemCount > 0 && !options.skipConflicts)) return;

  report.started = true;
  await sendInBatches([users], ROWS_PER_BATCH, (rows) => createUsers(to, rows), report, onProgress);
  // A listing takes two commands.
  await sendInBatches([items], ROWS_PER_BATCH / 2, (rows) => grantItems(to, rows), report, onProgress);
}

/** A trade in the middle of a reading would copy money or an item twice, or not at all. So two must agree. */
async function readSettled(url: string, onProgress: OnProgress): Promise<ClassicSource> {
  const { error } = redisSettings.REDIS_URL.safeParse(url);
  if (error) throw new Error(`The source's URL ${error.issues[0]!.message}`);
  const session = await Session.open({ url }, 'import');
  try {
    const source = await readClassic(session.redis, onProgress);
    if (isDeepStrictEqual(source, await readClassic(session.redis, onProgress))) return source;
    throw new Error('The source changed while it was read. Stop what writes to it, then run this again.');
  } finally {
    session.close();
  }
}

/** Leaves out the users whose ids are taken in the shop, unless by an earlier import of just these values. */
async function withoutTaken<Row extends UserRow & { at: string }>(users: Row[], to: Destination) {
  const free: Row[] = [];
  for (const rows of partsOf(users, ROWS_PER_BATCH)) {
    const existing = await compareUsers(to, rows);
    for (const row of rows) {
      const user = existing.get(row.userId);
      if (!user || user.fromRow) free.push(row);
      else if (user.imported) to.report.problem(row.at, 'was imported before with another name or funds');
      else to.report.problem(row.at, 'already exists in the shop');
    }
  }
  return free;
}
