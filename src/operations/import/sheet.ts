import { stat } from 'node:fs/promises';
import { anyOf, TEXT_HINT } from './cells.js';
import { type Column, type Columns, holdsSecrets, isHeading, withHeadings } from './columns.js';
import { type CsvRow, readRows, readText } from './csv.js';
import { listHeadings } from './headings.js';
import { assumeColumns, findHeader, type Layout, SECOND_HEADER } from './layout.js';
import { InputError, ImportReport } from './report.js';

export interface SheetOptions {
  encoding: string;
  header: boolean;
  column?: [field: string, heading: string][] | undefined;
  ignoreExtra?: boolean | undefined;
}

/** How a total, a rule or a code fence begins. Taken for data, a total would double everyone's funds. */
const NOT_DATA = anyOf(/(?:(?:grand |sub-?)?totals?|sum|summe|gesamt)(?::.*| \d+)?/, /[-=_+: ]{3,}|```.*/);
/** Words, unless marked as text. */
const PHRASE = /^(?!=").*? /;
/** A spreadsheet keeps 15 digits of a number. Chance ends so many rows in 0 once in 100,000 files. */
const ROUNDED = { pattern: /^[1-9]\d{14}0+$/, rows: 5 };

/** A CSV file, read as rows of checked values. It can be read more than once. */
export class Sheet<Row> {
  private readonly fields: (Column<unknown> & { name: string; position: number })[];
  private readonly lastPosition: number;
  /** With the empty cells that every row ends in. One more may have pushed the others along. */
  private readonly mostCells: number;
  /** Whether ids with spaces are usual here. If not, a phrase alone in its row is a title or a footer. */
  private readonly hasPhrases: boolean;

  private constructor(
    private readonly path: string,
    private readonly encoding: string,
    readonly layout: Layout,
    columns: Columns,
  ) {
    this.fields = Object.entries(columns).map(([name, column]) => ({
      ...column,
      name,
      read: layout.header ? column.read : (column.readWithoutHeader ?? column.read),
      position: layout.positions[name]!,
    }));
    this.lastPosition = Math.max(...Object.values(layout.positions));
    const phrases = layout.below.filter(({ cells }) => PHRASE.test(cells.find(Boolean)!));
    this.hasPhrases = phrases.length * 2 > layout.below.length;
    const usual = Math.min(...layout.below.map(({ cells }) => cells.length));
    this.mostCells = layout.width === 1 ? Infinity : Math.max(layout.header?.length ?? layout.width, usual);
  }

  static async open<Row>(path: string, known: Columns<Row>, options: SheetOptions, report: ImportReport) {
    const columns = withHeadings(known, options.column ?? []);
    if (!(await stat(path)).isFile()) throw new Error(`${path} must be a regular file, because it is read twice`);
    const chunks = readText(path, options.encoding);
    const opening = (await chunks.next()).value ?? '';
    await chunks.return();
    const layout = await (options.header ? findHeader : assumeColumns)(opening, columns);
    const sheet = new Sheet<Row>(path, options.encoding, layout, columns);
    sheet.noteExtraColumns(options, holdsSecrets(columns), report);
    sheet.checkTitle(report);
    sheet.checkLongNumbers(report);
    return sheet;
  }

  /** The good rows, a chunk at a time. The others go to the report. */
  async *rows(report: ImportReport): AsyncGenerator<(Row & { at: number })[]> {
    const { delimiters, firstLine } = this.layout;
    for await (const chunk of readRows(readText(this.path, this.encoding), delimiters, firstLine)) {
      const rows: (Row & { at: number })[] = [];
      for (const csvRow of chunk) {
        const row = this.isHeader(csvRow) ? undefined : this.read(csvRow, report);
        if (row) rows.push(row);
      }
      yield rows;
    }
  }

  /** A column that is not understood while a known one is missing may be that one, misspelt. */
  private noteExtraColumns({ ignoreExtra }: SheetOptions, secret: boolean, report: ImportReport): void {
    const { header = [], firstLine, width, below } = this.layout;
    const known = new Set(this.fields.map(({ position }) => position));
    const extra = [...header.slice(0, width).keys()].filter(
      (i) => !known.has(i) && (header[i] || below.some(({ cells }) => cells[i])),
    );
    if (extra.length === 0) return;
    const listed = listHeadings(header, extra, secret);
    const missing = this.fields.filter(({ position, implied }) => position < 0 && !implied).map(({ name }) => name);
    if (missing.length > 0 && !ignoreExtra) {
      const mapping = missing.map((name) => `--column ${name}=HEADING`).join(' or ');
      throw new InputError(`unknown columns ${listed}: give ${mapping}, or else --ignore-extra`, firstLine);
    }
    report.notes.push(`Ignored columns: ${listed}.`);
  }

  /** What is above the header is left out, so it must not be data, as when the header was sorted with the rows. */
  private checkTitle(report: ImportReport): void {
    const { above, firstLine } = this.layout;
    const required = this.fields.filter(({ optional }) => !optional);
    const titleLike = this.hasPhrases ? /:$/ : /\s|:$/;
    for (const row of above) {
      const wordy = required.some(({ position }) => titleLike.test(row.cells[position] ?? ''));
      if (wordy || !this.read(row, new ImportReport())) continue;
      report.problem(
        row.line,
        `the row is above the header of line ${firstLine}: move it below, or delete it if it is a title`,
      );
    }
  }

  private checkLongNumbers(report: ImportReport): void {
    const { below } = this.layout;
    if (below.length < ROUNDED.rows) return;
    for (const { name, position } of this.fields) {
      if (!below.every(({ cells }) => ROUNDED.pattern.test(cells[position] ?? ''))) continue;
      report.problem(
        below[0]!.line,
        `${name} has only zeros after 15 digits, as if rounded by a spreadsheet: ${TEXT_HINT}`,
      );
    }
  }

  /** Files that were joined repeat their header. */
  private isHeader({ cells }: CsvRow): boolean {
    return this.layout.header?.every((heading, i) => heading === (cells[i] ?? '')) ?? false;
  }

  /** Why a row cannot be one of the table's, if so. */
  private misfit(cells: string[]): string | undefined {
    const { width } = this.layout;
    const first = cells.find(Boolean)!;
    const prose = !this.hasPhrases && PHRASE.test(first) && cells.filter(Boolean).length === 1;
    if (prose || NOT_DATA.test(first)) {
      return 'the row looks like a total, a title or a footer: delete it, or write ="..." around its first value';
    }
    if (cells.length > this.mostCells || (cells.length > width && cells.slice(width).some(Boolean))) {
      return 'the row has more cells than there are columns: quote a value that holds the separator';
    }
    if (cells.length <= this.lastPosition) return `the row stops after ${cells.length} of ${width} columns`;
    // The test for digits spares most rows the slower one.
    if (
      !/\d/.test(first) &&
      this.fields.every((field) => field.position < 0 || isHeading(cells[field.position]!, field))
    ) {
      return SECOND_HEADER;
    }
    return undefined;
  }

  private read({ line, cells }: CsvRow, report: ImportReport): (Row & { at: number }) | undefined {
    const misfit = this.misfit(cells);
    if (misfit) {
      report.problem(line, misfit);
      return undefined;
    }

    const row: Record<string, unknown> = { at: line };
    let good = true;
    for (const { name, position, read } of this.fields) {
      try {
        row[name] = read(position < 0 ? '' : cells[position]!);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        report.problem(line, `${name} ${error.message}`);
        good = false;
      }
    }
    return good ? (row as Row & { at: number }) : undefined;
  }
}
