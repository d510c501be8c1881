import { sendInBatches } from './batches.js';
import { FirstLines } from './first-lines.js';
import type { Kind } from './kinds.js';
import { InputError, type OnProgress, type ImportReport } from './report.js';
import { Sheet, type SheetOptions } from './sheet.js';

/** Checks a whole file and, only if it has no mistake, reads it again to import it. */
export async function importFile<Row>(
  path: string,
  kind: Kind<Row>,
  options: SheetOptions & { dryRun?: boolean | undefined },
  report: ImportReport,
  onProgress: OnProgress,
): Promise<void> {
  try {
    const sheet = await Sheet.open(path, kind.columns, options, report);
    await check(sheet, kind, report, onProgress);
    if (report.problemCount > 0 || options.dryRun) return;

    report.started = true;
    await sendInBatches(
      sheet.rows(report),
      kind.batchSize,
      (rows) => kind.send(rows),
      report,
      onProgress,
      kind.isOrdered,
    );
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    report.problem(error.line, error.message);
  }
}

async function check<Row>(
  sheet: Sheet<Row>,
  kind: Kind<Row>,
  report: ImportReport,
  onProgress: OnProgress,
): Promise<void> {
  const firstLines = new FirstLines();
  for await (const rows of sheet.rows(report)) {
    for (const row of rows) {
      const earlier = firstLines.add(kind.keyOf(row), row.at);
      if (earlier) report.problem(row.at, `repeats the ${kind.keyName} of line ${earlier}`);
    }
    await kind.check?.(rows);
    onProgress('Checking', (report.rows += rows.length));
  }
}
