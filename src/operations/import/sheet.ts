import { stat } from 'node:fs/promises';
import { OR_MARK, TEXT_HINT } from './cells.js';
import {
  type Column,
  type Columns,
  holdsSecrets,
  listHeadings,
  plain,
  withHeadings,
  type Doubt,
  type Layout,
} from './columns.js';
import { type CsvRow, readRows, readText } from './csv.js';
import { isUsual, notData } from './doubts.js';
import { assumeColumns, findHeader } from './layout.js';
import { InputError, ImportReport } from './report.js';

export interface SheetOptions {
  encoding: string;
  header: boolean;
  column?: [field: string, heading: string][] | undefined;
  ignoreExtra?: boolean | undefined;
}

/** Words, unless marked as text. */
const PHRASE = /^(?!=").*? /;
/** A spreadsheet keeps 15 digits of a number. That five long ids all end in 0 by chance happens once in 100,000 files. */
const ROUNDED = { pattern: /^[1-9]\d{14}0+$/, rows: 5 };

/** A CSV file, read as rows of checked values. It can be read more than once. */
export class Sheet<Row> {
  private readonly fields: (Column<unknown> & { name: string; position: number })[];
  private readonly doubts: ReturnType<Doubt>[];
  private readonly hasPhrases: boolean;

  private constructor(
    private readonly text: () => AsyncGenerator<string>,
    readonly layout: Layout,
    columns: Columns,
  ) {
    const { positions } = layout;
    this.fields = Object.entries(columns).map(([name, column]) => ({ ...column, name, position: positions[name]! }));
    this.hasPhrases = isUsual(layout, PHRASE);
    this.doubts = [
      notData(layout, this.fields.find(({ mustExist }) => mustExist)?.position ?? -1),
      this.misfit(),
      ...this.fields.flatMap(({ doubts = [], position }) => doubts.map((doubt) => doubt(layout, position))),
    ];
  }

  static async open<Row>(path: string, known: Columns<Row>, options: SheetOptions, report: ImportReport) {
    const columns = withHeadings(known, options.column ?? []);
    if (!(await stat(path)).isFile()) throw new Error(`${path} must be a regular file, because it is read twice`);
    const text = () => readText(path, options.encoding);
    const chunks = text();
    const opening = (await chunks.next()).value ?? '';
    await chunks.return();
    const sheet = new Sheet<Row>(text, await (options.header ? findHeader : assumeColumns)(opening, columns), columns);
    sheet.noteExtraColumns(options, holdsSecrets(columns), report);
    sheet.checkOpening(report);
    return sheet;
  }

  /** The good rows, a chunk at a time. The others go to the report. */
  async *rows(report: ImportReport): AsyncGenerator<(Row & { at: number })[]> {
    const { delimiters, firstLine, header } = this.layout;
    // Files that were joined repeat their header.
    const isHeader = ({ cells }: CsvRow) => header?.every((heading, i) => heading === (cells[i] ?? ''));
    for await (const chunk of readRows(this.text(), delimiters, firstLine)) {
      yield chunk.map((row) => !isHeader(row) && this.read(row, report)).filter((row) => row !== false);
    }
  }

  /** A column that is not understood while a known one is missing may be that one, misspelt. */
  private noteExtraColumns({ ignoreExtra }: SheetOptions, secret: boolean, report: ImportReport): void {
    const { header = [], firstLine, width, below } = this.layout;
    const known = new Set(this.fields.map(({ position }) => position));
    const isUsed = (i: number) => header[i] || below.some(({ cells }) => cells[i]);
    const extra = [...header.keys()].filter((i) => i < width && !known.has(i) && isUsed(i));
    if (extra.length === 0) return;
    const listed = listHeadings(header, extra, secret);
    const missing = this.fields.filter(({ position, implied }) => position < 0 && !implied).map(({ name }) => name);
    if (missing.length === 0 || ignoreExtra) return report.note(`Ignored columns: ${listed}`);
    const mapping = missing.map((name) => `--column ${name}=HEADING`).join(' or ');
    throw new InputError(`unknown columns ${listed}: give ${mapping}, or else --ignore-extra`, firstLine);
  }

  private checkOpening(report: ImportReport): void {
    const { above, below, firstLine } = this.layout;
    // What is above the header is left out, so it must not be data, as when the header was sorted with the rows.
    const titleLike = this.hasPhrases ? /:$/ : /\s|:$/;
    const misplaced = `the row is above the header of line ${firstLine}: move it below, or delete it if it is a title`;
    for (const row of above) {
      const wordy = this.fields.some(
        ({ optional, position }) => !optional && titleLike.test(row.cells[position] ?? ''),
      );
      if (wordy || !this.read(row, new ImportReport())) report.note('Ignored above the header', `line ${row.line}`);
      else report.problem(row.line, misplaced);
    }
    const rounded = `has only zeros after 15 digits, as if rounded by a spreadsheet: ${TEXT_HINT}`;
    for (const { name, position } of below.length < ROUNDED.rows ? [] : this.fields) {
      if (below.every(({ cells }) => ROUNDED.pattern.test(cells[position] ?? '')))
        report.problem(below[0]!.line, `${name} ${rounded}`);
    }
  }

  /** Why a row cannot be one of the table's, if so. */
  private misfit(): ReturnType<Doubt> {
    const { header, width, below } = this.layout;
    const present = this.fields.filter(({ position }) => position >= 0);
    // Every row may end in some empty cells. A row with more than those has had its values pushed to the right.
    const usual = Math.min(...below.map(({ cells }) => cells.length));
    const most = width === 1 ? Infinity : Math.max(header?.length ?? width, usual);
    return (cells) => {
      if (cells.length > most || cells.findLastIndex(Boolean) >= width) {
        return 'the row has more cells than there are columns: quote a value that holds the separator';
      }
      if (present.some(({ position }) => position >= cells.length))
        return `the row stops after ${cells.length} of ${width} columns`;
      // The test for digits spares most rows the slower one.
      const heads =
        !/\d/.test(cells.find(Boolean)!) && present.every(({ fit, position }) => fit!(plain(cells[position]!)));
      return heads && `the row looks like a header: delete it, ${OR_MARK}`;
    };
  }

  private read({ line, cells }: CsvRow, report: ImportReport): (Row & { at: number }) | false {
    const problems = report.problemCount;
    for (const doubt of this.doubts) {
      const problem = doubt(cells);
      if (!problem) continue;
      report.problem(line, problem);
      return false;
    }
    const row: Record<string, unknown> = { at: line };
    for (const { name, position, read } of this.fields) {
      try {
        row[name] = read(position < 0 ? '' : cells[position]!);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        report.problem(line, `${name} ${error.message}`);
      }
    }
    if (report.problemCount > problems) return false;
    const first = cells.findIndex(Boolean);
    if (!this.hasPhrases && first === cells.findLastIndex(Boolean) && PHRASE.test(cells[first]!)) {
      report.note('Read as data, though with its spaces it could be a title or a footer', `line ${line}`);
    }
    return row as Row & { at: number };
  }
}
