import { messageOf, StockadeError } from '../contract/errors.js';
import { type ClassicOptions, importClassic } from '../operations/import/classic.js';
import type { Destination } from '../operations/import/destination.js';
import { importFile } from '../operations/import/file.js';
import { type Kind, type KindName, type KindOptions, kinds } from '../operations/import/kinds.js';
import { ImportReport, type OnProgress } from '../operations/import/report.js';
import type { SheetOptions } from '../operations/import/sheet.js';
import { requireServed } from '../store/format.js';
import type { ShopFlags } from './options.js';
import { counted, withProgress } from './output.js';
import { withShop } from './stores.js';

export interface ImportOptions extends ShopFlags {
  dryRun?: boolean;
}

export function importCsv(kindName: KindName, path: string, options: ImportOptions & SheetOptions & KindOptions) {
  return runImport(options, 'row', (destination, onProgress) => {
    const kind = kinds[kindName](destination, options) as Kind<unknown>;
    return importFile(path, kind, options, destination.report, onProgress);
  });
}

export function importRedis(url: string, options: ImportOptions & ClassicOptions) {
  return runImport(options, 'record', (destination, onProgress) =>
    importClassic(url, options, destination, onProgress),
  );
}

async function runImport(
  options: ImportOptions,
  unit: string,
  work: (destination: Destination, onProgress: OnProgress) => Promise<void>,
): Promise<void> {
  const report = new ImportReport();
  try {
    await withShop(options, async (shop) => {
      await shop.client.ready();
      await shop.reader.read((redis) => requireServed(redis, options.shop, true));
      await withProgress((show) => work({ ...shop, report }, show));
    });
  } catch (error) {
    if (!report.started) throw error;
    const unanswered = error instanceof StockadeError && error.code === 'outcome_unknown';
    const cause = unanswered ? 'no worker gave a result in time' : messageOf(error).replace(/\.$/, '');
    throw new Error(`The import stopped: ${cause}. Run it again to finish it.`, { cause: error });
  }

  report.problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  if (options.json) console.log(JSON.stringify({ ...report, notes: report.notes }));
  else printReport(report, unit);
  if (report.problemCount > 0) process.exitCode = 1;
}

function printReport(
  { started, rows, imported, alreadyThere, leftOut, problems, problemCount, notes }: ImportReport,
  unit: string,
): void {
  for (const note of notes) console.error(note);
  for (const { line, key, message } of problems) {
    console.error(line ? `line ${line}: ${message}` : key ? `${JSON.stringify(key)}: ${message}` : message);
  }
  if (problemCount > problems.length)
    console.error(`... and ${counted(problemCount - problems.length, 'more problem')}`);

  const found = counted(problemCount, 'problem');
  if (started) {
    const rest = [
      `${alreadyThere.toLocaleString('en')} already there`,
      leftOut > 0 && `${leftOut.toLocaleString('en')} left out`,
      problemCount > 0 && found,
    ];
    console.log(`Imported ${counted(imported, unit)}; ${rest.filter(Boolean).join(', ')}.`);
  } else {
    console.log(`Found ${problemCount > 0 ? found : `${counted(rows, unit)} and no problem`}. Nothing was imported.`);
  }
}
