import { type CellReader, ENCODING_HINT } from './cells.js';
import { type CsvRow, readRows } from './csv.js';
import { Mistake } from './report.js';

export interface Column<T> {
  read: CellReader<T>;
  /** Other headings that mean this column, in lower case and without spaces. */
  aliases?: string[];
  /** The column may be left out, and its cells then read as empty. */
  optional?: boolean;
  /** Its value is known from elsewhere, so nothing is lost if its heading is not understood. */
  implied?: boolean;
}

export type Columns<Row = Record<string, unknown>> = { [Name in keyof Row]: Column<Row[Name]> };

/** Where a file keeps its table. */
export interface Layout {
  delimiter: string;
  /** The line of the header, or of the first row if there is none. */
  firstLine: number;
  header: string[] | undefined;
  /** Each column's position in a row, or -1. */
  positions: Record<string, number>;
  width: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
const TITLE_ROWS = 30;

const plain = (heading: string) => heading.toLowerCase().replace(/[\s_-]/g, '');

/** The first rows under each delimiter. The text may stop in mid-row, so its mistakes are left to the full read. */
async function openingRows(opening: string): Promise<(CsvRow & { delimiter: string })[]> {
  const lines = opening.split(/(?<=\n|\r(?!\n))/, 10 * TITLE_ROWS).join('');
  const found = [];
  for (const delimiter of DELIMITERS) {
    const rows: CsvRow[] = [];
    try {
      for await (const some of readRows([lines], delimiter)) rows.push(...some);
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
    }
    found.push(...rows.slice(0, TITLE_ROWS).map((row) => ({ ...row, delimiter })));
  }
  return found.sort((a, b) => a.line - b.line);
}

/** The cells that head each column. A column's own name outranks its aliases. */
function matchHeadings(cells: string[], columns: Columns) {
  const headings = cells.map(plain);
  const where = (names: string[]) => headings.flatMap((heading, i) => (names.includes(heading) ? [i] : []));
  return Object.entries(columns).map(([name, { aliases = [], optional }]) => {
    const exact = where([plain(name)]);
    const found = exact.length > 0 ? exact : where(aliases);
    return { name, found, score: exact.length > 0 ? 2 : found.length > 0 ? 1 : optional ? 0 : -Infinity };
  });
}

/** Finds the header: of the opening rows, under any delimiter, the first that best names the columns. */
export async function findHeader(opening: string, columns: Columns): Promise<Layout> {
  const [best] = (await openingRows(opening))
    .map((row) => ({ ...row, matches: matchHeadings(row.cells, columns) }))
    .map((row) => ({ ...row, score: row.matches.reduce((sum, { score }) => sum + score, 0) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  if (!best) {
    if (opening.includes('\0')) throw new Mistake(`the file is not text in this encoding: ${ENCODING_HINT}`, 1);
    const required = Object.keys(columns).filter((name) => !columns[name]!.optional);
    throw new Mistake(`no header names ${required.join(' and ')}: add one, or give --no-header`, 1);
  }

  const { delimiter, line, cells, matches } = best;
  const twice = matches.find(({ found }) => found.length > 1);
  if (twice) throw new Mistake(`more than one column could be ${twice.name}: rename the others`, line);
  const positions = Object.fromEntries(matches.map(({ name, found }) => [name, found[0] ?? -1]));
  return { delimiter, firstLine: line, header: cells, positions, width: cells.findLastIndex(Boolean) + 1 };
}

/** Without a header, the columns come in their documented order, and the first row says how many there are. */
export async function assumeColumns(opening: string, columns: Columns): Promise<Layout> {
  const rows = await openingRows(opening);
  const [first] = rows.filter(({ line }) => line === rows[0]!.line).sort((a, b) => b.cells.length - a.cells.length);
  if (!first) throw new Mistake('the file has no rows', 1);
  if (matchHeadings(first.cells, columns).every(({ score }) => score >= 0)) {
    throw new Mistake('this looks like a header: leave out --no-header', first.line);
  }
  const names = Object.keys(columns).filter((name, i) => i < first.cells.length || !columns[name]!.optional);
  const positions = Object.fromEntries(Object.keys(columns).map((name) => [name, names.indexOf(name)]));
  return { delimiter: first.delimiter, firstLine: first.line, header: undefined, positions, width: names.length };
}
