import { stat } from 'node:fs/promises';
import { type CsvRow, readRows, readText } from './csv.js';
import { assumeColumns, type Column, type Columns, findHeader, type Layout } from './layout.js';
import { Mistake, type Report } from './report.js';

export interface SheetOptions {
  encoding: string;
  header: boolean;
  ignoreExtra?: boolean | undefined;
}

/** How a row of totals or a code fence begins. Taken for data, a total would double everyone's funds. */
const NOT_DATA = /^(?:(?:grand |sub-?)?totals?:?|sum:?|```.*)$/i;

/** A CSV file, read as rows of checked values. It can be read more than once. */
export class Sheet<Row> {
  private readonly fields: (Column<unknown> & { name: string; position: number })[];
  private readonly lastPosition: number;

  private constructor(
    private readonly path: string,
    private readonly encoding: string,
    readonly layout: Layout,
    columns: Columns,
  ) {
    this.fields = Object.entries(columns).map(([name, column]) => ({
      ...column,
      name,
      position: layout.positions[name]!,
    }));
    this.lastPosition = Math.max(...Object.values(layout.positions));
  }

  static async open<Row>(path: string, columns: Columns<Row>, options: SheetOptions, report: Report) {
    if (!(await stat(path)).isFile()) throw new Error(`${path} must be a regular file, because it is read twice`);
    const chunks = readText(path, options.encoding);
    const opening = (await chunks.next()).value ?? '';
    await chunks.return();
    const layout = await (options.header ? findHeader : assumeColumns)(opening, columns);
    const sheet = new Sheet<Row>(path, options.encoding, layout, columns);
    sheet.noteExtraColumns(options, report);
    return sheet;
  }

  /** The good rows, a chunk at a time. The others go to the report. */
  async *rows(report: Report): AsyncGenerator<(Row & { at: number })[]> {
    const { delimiter, firstLine } = this.layout;
    for await (const chunk of readRows(readText(this.path, this.encoding), delimiter, firstLine)) {
      const rows: (Row & { at: number })[] = [];
      for (const csvRow of chunk) {
        const row = this.isHeader(csvRow) ? undefined : this.read(csvRow, report);
        if (row) rows.push(row);
      }
      yield rows;
    }
  }

  /** A column that is not understood while a known one is missing may be that one, misspelt. */
  private noteExtraColumns({ ignoreExtra }: SheetOptions, report: Report): void {
    const { header = [], firstLine } = this.layout;
    const extra = header.filter((heading, i) => heading && !this.fields.some(({ position }) => position === i));
    if (extra.length === 0) return;
    const listed = extra.map((heading) => JSON.stringify(heading.slice(0, 40))).join(', ');
    const missing = this.fields.filter(({ position, implied }) => position < 0 && !implied).map(({ name }) => name);
    if (missing.length > 0 && !ignoreExtra) {
      const advice = `if one is ${missing.join(' or ')}, rename it; if not, give --ignore-extra`;
      throw new Mistake(`unknown columns ${listed}: ${advice}`, firstLine);
    }
    report.notes.push(`Ignored columns: ${listed}.`);
  }

  /** Files that were joined repeat their header. */
  private isHeader({ cells }: CsvRow): boolean {
    return this.layout.header?.every((heading, i) => heading === (cells[i] ?? '')) ?? false;
  }

  private read({ line, cells }: CsvRow, report: Report): (Row & { at: number }) | undefined {
    const { width } = this.layout;
    if (NOT_DATA.test(cells.find(Boolean)!)) {
      report.problem(line, 'the row looks like a total or a footer: delete it, or write ="..." around its first value');
      return undefined;
    }
    if (cells.length > width && cells.slice(width).some(Boolean)) {
      report.problem(line, 'the row has more cells than there are columns: quote a value that holds the separator');
      return undefined;
    }
    if (cells.length <= this.lastPosition) {
      report.problem(line, `the row stops after ${cells.length} of ${width} columns`);
      return undefined;
    }

    const row: Record<string, unknown> = { at: line };
    let good = true;
    for (const { name, position, read } of this.fields) {
      try {
        row[name] = read(position < 0 ? '' : cells[position]!);
      } catch (error) {
        if (!(error instanceof Mistake)) throw error;
        report.problem(line, `${name} ${error.message}`);
        good = false;
      }
    }
    return good ? (row as Row & { at: number }) : undefined;
  }
}
