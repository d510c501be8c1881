import { ENCODING_HINT } from './cells.js';
import { type Columns, holdsSecrets, matchHeadings } from './columns.js';
import { type CsvRow, openingLines, readRows } from './csv.js';
import { blendsIn, listHeadings, plain, standsOut } from './headings.js';
import { InputError, quoted } from './report.js';

/** Where a file keeps its table. */
export interface Layout {
  delimiters: string[];
  /** The line of the header, or of the first row if there is none. */
  firstLine: number;
  header: string[] | undefined;
  /** Each column's position in a row, or -1. */
  positions: Record<string, number>;
  width: number;
  /** The rows above the header, and the first few of the table. */
  above: CsvRow[];
  below: CsvRow[];
}

type OpeningRow = CsvRow & Pick<Layout, 'delimiters' | 'above' | 'below'>;

const DELIMITERS = [',', ';', '\t', '|'];
const TITLE_ROWS = 30;
const OPENING_LINES = 300;
/** How Excel is told the separator. */
const SEPARATOR_LINE = /^"?sep=."?(?=[\r\n])/i;
/** How a zip archive (.xlsx, .ods, .numbers) begins, and an .xls file when read as UTF-8. */
const WORKBOOK = ['PK\x03\x04', '\uFFFD\uFFFD\x11\u0871\x1A'];

export const SECOND_HEADER = 'the row looks like a header: delete it, or write ="..." around a value that is right';

const widthOf = ({ cells }: CsvRow) => cells.findLastIndex(Boolean) + 1;
const filled = ({ cells }: CsvRow) => cells.flatMap((cell, i) => (cell ? [i] : []));

/** The first rows under each delimiter. The text may stop in mid-row, so only a mistake that leaves no row counts. */
async function openingRows(opening: string): Promise<OpeningRow[]> {
  if (WORKBOOK.some((start) => opening.startsWith(start))) {
    throw new InputError('the file is a workbook or an archive: save the sheet as CSV UTF-8', 1);
  }
  const lines = openingLines(opening.replace(SEPARATOR_LINE, ''), OPENING_LINES);
  if (lines[0]?.includes('\0')) throw new InputError(`the file is not text in this encoding: ${ENCODING_HINT}`, 1);

  const found: OpeningRow[] = [];
  let mistake: InputError | undefined;
  for (const delimiter of DELIMITERS) {
    const rows: CsvRow[] = [];
    try {
      for await (const some of readRows([lines.join('')], [delimiter])) rows.push(...some);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      mistake ??= error;
    }
    rows.slice(0, TITLE_ROWS).forEach((row, i) => {
      // A row of one cell does not show which of these two the others would be cut at.
      const delimiters = row.cells.length === 1 && delimiter === ',' ? [',', ';'] : [delimiter];
      found.push({ ...row, delimiters, above: rows.slice(0, i), below: rows.slice(i + 1, i + TITLE_ROWS) });
    });
  }
  if (found.length === 0)
    throw mistake ?? new InputError(`the file is empty, or its first ${OPENING_LINES} lines are`, 1);
  return found.sort((a, b) => a.line - b.line);
}

/** Finds the header: of the opening rows, under any delimiter, the first that best names the columns. */
export async function findHeader(opening: string, columns: Columns): Promise<Layout> {
  const rows = (await openingRows(opening))
    .map((row) => ({ ...row, ...matchHeadings(row.cells, columns) }))
    .sort((a, b) => a.lacking.length - b.lacking.length || b.score - a.score);
  const best = rows[0]!;
  if (best.lacking.length > 0) throw noHeader(best.score > 0 ? best : likeliestHeader(rows), best.lacking, columns);

  const { delimiters, line, cells, found, above, below } = best;
  const positions: Layout['positions'] = {};
  for (const [name, [position = -1, another]] of found) {
    if (another !== undefined) {
      throw new InputError(`more than one column could be ${name}: rename one, or give --column ${name}=HEADING`, line);
    }
    positions[name] = position;
  }
  // A lone word such as "Coupons" may be a title, and the header below it.
  const [next, ...rest] = below;
  const named = Object.entries(columns).some(([name, { given }]) => plain(given ?? name) === plain(cells[0]!));
  if (widthOf(best) === 1 && !named && next && standsOut(next, rest)) throw new InputError(SECOND_HEADER, next.line);
  return { delimiters, firstLine: line, header: cells, positions, width: widthOf(best), above, below };
}

/** The first of the widest rows, since a title is narrower than its table. */
function likeliestHeader(rows: OpeningRow[]): OpeningRow {
  const widest = Math.max(...rows.map((row) => filled(row).length));
  return rows.find((row) => filled(row).length === widest)!;
}

/** Advises --no-header only for a row that is plainly data, since it would import a heading. */
function noHeader(row: OpeningRow, lacking: string[], columns: Columns): InputError {
  const wanted = lacking.map((name) => (columns[name]!.given ? quoted(columns[name]!.given) : name)).join(' and ');
  const mapping = lacking.map((name) => `--column ${name}=HEADING`).join(' ');
  const secret = holdsSecrets(columns);
  const isHeader = standsOut(row, row.below) && !Object.values(columns).some(({ mayBeWords }) => mayBeWords);
  let advice = `if this row is the header, give ${mapping}; if the file has none, add one`;
  if (row.above.length === 0 && blendsIn(row, row.below)) advice += ' or give --no-header';
  else if (isHeader || !secret)
    advice = `the headings are ${listHeadings(row.cells, filled(row), secret)}; give ${mapping}`;
  return new InputError(`no heading is ${wanted}: ${advice}`, row.line);
}

/** Without a header, the columns come in their documented order, and the first row says how many there are. */
export async function assumeColumns(opening: string, columns: Columns): Promise<Layout> {
  const rows = await openingRows(opening);
  const readings = rows.filter(({ line }) => line === rows[0]!.line).sort((a, b) => b.cells.length - a.cells.length);
  const first = readings[0]!;
  const { delimiters, line, cells, below } = first;
  if (matchHeadings(cells, columns).lacking.length === 0) {
    throw new InputError('this looks like a header: leave out --no-header', line);
  }
  if (standsOut(first, below)) {
    const fix =
      'leave out --no-header and name its columns with --column, or write ="..." around a value that is right';
    throw new InputError(`this looks like a header or a title: ${fix}`, line);
  }
  if (cells.length > 1 && (readings[1]?.cells.length === cells.length || /[;\t]/.test(cells[0]!))) {
    throw new InputError('the separator is ambiguous: add a header, and leave out --no-header', line);
  }
  const names = Object.keys(columns).filter((name, i) => i < cells.length || !columns[name]!.optional);
  const positions = Object.fromEntries(Object.keys(columns).map((name) => [name, names.indexOf(name)]));
  const table = { above: [], below: [first, ...below] };
  return { delimiters, firstLine: line, header: undefined, positions, width: names.length, ...table };
}
