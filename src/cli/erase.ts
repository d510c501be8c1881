import { type EraseReport, eraseUsers } from '../operations/erase/erase.js';
import { knownId } from '../operations/import/cells.js';
import { HEADINGS } from '../operations/import/columns.js';
import { withSheet } from '../operations/import/file.js';
import { ImportReport } from '../operations/import/report.js';
import type { SheetOptions } from '../operations/import/sheet.js';
import type { ShopFlags } from './options.js';
import { counted, print, withProgress } from './output.js';
import { findStores } from './stores.js';

export interface EraseFlags extends SheetOptions, ShopFlags {
  user?: string[];
  file?: string;
  rewriteAof?: boolean;
}

const COLUMNS = { userId: { read: knownId, fit: HEADINGS.user } };
const PROBLEMS_SHOWN = 20;

/** The user ids in a CSV file. Erasure cannot be undone, so one doubtful row refuses the whole file. */
async function readUserFile(path: string, options: SheetOptions): Promise<string[]> {
  const report = new ImportReport();
  const userIds: string[] = [];
  await withSheet<{ userId: string }>(path, COLUMNS, options, report, async (sheet) => {
    for await (const rows of sheet.rows(report)) for (const { userId } of rows) userIds.push(userId);
  });
  if (report.problemCount === 0) return userIds;
  const problems = report.problems
    .slice(0, PROBLEMS_SHOWN)
    .map(({ line = 1, message }) => `  ${path}:${line}: ${message}`);
  throw new Error(['Nobody was erased, because of the file:', ...problems].join('\n'));
}

const some = (ids: string[]) => JSON.stringify(ids.slice(0, 10)).slice(1, -1) + (ids.length > 10 ? ' and more' : '');

function describe(report: EraseReport): string {
  const { shop, users, unknownUsers, names, orders, sales, events, jobs, jobsLeft, mirror, aof, serversLeft } = report;
  const places = Object.entries({ name: names, order: orders, sale: sales, event: events, job: jobs });
  const ofPlugins = Object.entries({ 'plug-in row': report.rows, timer: report.timers, result: report.results });
  places.push(...ofPlugins.filter(([, count]) => count > 0));
  const changed = places.map(([noun, count]) => counted(count, noun)).join(', ');
  return [
    `Erased ${counted(users, 'user')} in shop "${shop}", changing ${changed}.`,
    unknownUsers.length > 0 &&
      `The shop had no trace of ${counted(unknownUsers.length, 'user')}: ${some(unknownUsers)}.`,
    jobsLeft.length > 0 &&
      `Could not change the jobs ${some(jobsLeft)}: run this again once they are decided and gone.`,
    mirror === 'behind' &&
      'The mirror still has the text, and erases it when it catches up: see "stockade mirror status".',
    report.archive === 'kept' &&
      'The archive may have the text in moves that a restore took back: delete those with "stockade archive compact".',
    aof === 'kept' && "Redis's append-only file has the text until BGREWRITEAOF rewrites it.",
    ...serversLeft.map((problem) => `Could not see to ${problem}`),
    serversLeft.length > 0 && 'Allow that and run this again, or rewrite the files yourself and give --no-rewrite-aof.',
  ]
    .filter(Boolean)
    .join('\n');
}

export async function erase({ user = [], file, rewriteAof, shop, json, ...sheet }: EraseFlags): Promise<void> {
  const userIds = file === undefined ? user : [...user, ...(await readUserFile(file, sheet))];
  if (userIds.length === 0)
    throw new Error(file ? `${file} names no user` : 'Say whom to erase, with --user or --file');
  const report = await withProgress(async (onProgress) =>
    eraseUsers(await findStores(), shop, { userIds, rewriteAof, onProgress }),
  );
  print({ json }, report, describe(report));
  const isLeft =
    report.jobsLeft.length > 0 ||
    report.serversLeft.length > 0 ||
    report.mirror === 'behind' ||
    report.archive === 'kept';
  process.exitCode = isLeft ? 1 : 0;
}
