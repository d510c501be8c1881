import type { CellReader } from './cells.js';
import { plain } from './headings.js';

export interface Column<T> {
  read: CellReader<T>;
  /** Takes the place of `read` where only its position says that a cell is of this column. */
  readWithoutHeader?: CellReader<T>;
  /** What the `plain` form of its heading may be, best first. */
  headings: Pick<RegExp, 'test'>[];
  /** The column may be left out, and its cells then read as empty. */
  optional?: boolean;
  /** Its value is known from elsewhere, so nothing is lost if its heading is not understood. */
  implied?: boolean;
  /** Its values are never printed. */
  secret?: boolean;
  /** Its values may be plain words, so a row that only looks like a header is not printed either. */
  mayBeWords?: boolean;
  /** The heading that --column gave it. */
  given?: string;
}

export type Columns<Row = Record<string, unknown>> = { [Name in keyof Row]: Column<Row[Name]> };

/** More than any column has patterns. */
const TOP_SCORE = 10;

export const holdsSecrets = (columns: Columns) => Object.values(columns).some(({ secret }) => secret);

/** Applies --column: a field that is given a heading must have it, and no other field can. */
export function withHeadings(columns: Columns, given: [field: string, heading: string][]): Columns {
  const mapped = { ...columns };
  const taken = new Set<string>();
  for (const [field, heading] of given) {
    const name = Object.keys(columns).find((name) => plain(name) === plain(field));
    if (!name) throw new Error(`--column takes the fields ${Object.keys(columns).join(', ')}, and not ${field}`);
    if (mapped[name]!.given) throw new Error(`--column names ${name} twice`);
    const wanted = plain(heading);
    taken.add(wanted);
    mapped[name] = {
      ...columns[name]!,
      headings: [{ test: (cell) => cell === wanted }],
      optional: false,
      given: heading,
    };
  }
  for (const [name, column] of Object.entries(mapped)) {
    if (column.given) continue;
    const headings = column.headings.map((known) => ({ test: (cell: string) => !taken.has(cell) && known.test(cell) }));
    mapped[name] = { ...column, headings };
  }
  return mapped;
}

/** How well a row would do as the header: the cells that head each column, and the columns that it lacks. */
export function matchHeadings(cells: string[], columns: Columns) {
  const headings = cells.map(plain);
  const found = new Map<string, number[]>();
  const lacking: string[] = [];
  let score = 0;
  for (const [name, column] of Object.entries(columns)) {
    const rank = column.headings.findIndex((known) => headings.some((heading) => known.test(heading)));
    found.set(
      name,
      headings.flatMap((heading, i) => (column.headings[rank]?.test(heading) ? [i] : [])),
    );
    if (rank >= 0) score += TOP_SCORE - rank;
    else if (!column.optional) lacking.push(name);
  }
  return { found, lacking, score };
}

export const isHeading = (cell: string, { headings }: Column<unknown>) => {
  const heading = plain(cell);
  return headings.some((known) => known.test(heading));
};
