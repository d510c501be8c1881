import { createReadStream } from 'node:fs';
import { type CsvError, Parser } from 'csv-parse';
import { Mistake } from './report.js';

export interface CsvRow {
  /** Where the row begins, counted from 1. */
  line: number;
  cells: string[];
}

const CHUNK_BYTES = 64 * 1024;
const ROW_BYTES = 64 * 1024;
const LINE_BREAK = /\r\n|\n|\r/g;

/** Bytes that do not decode become U+FFFD, which the check of each cell then reports with its line. */
export async function* readText(path: string, encoding: string): AsyncGenerator<string, void> {
  const decoder = new TextDecoder(encoding);
  for await (const bytes of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    yield decoder.decode(bytes as Buffer, { stream: true });
  }
  yield decoder.decode();
}

/** Collects rows and counts their lines, since the parser's own `info` costs more than the parsing. */
class RowParser extends Parser {
  rows: CsvRow[] = [];

  constructor(
    delimiter: string,
    public line: number,
  ) {
    super({
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      ltrim: delimiter !== '\t',
      relax_column_count: true,
      relax_quotes: true,
      max_record_size: ROW_BYTES,
    });
    // The callback of `write` or `end` gets the same error.
    this.on('error', () => undefined);
  }

  override push(cells: string[] | null): boolean {
    if (!cells) return true;
    const line = this.line++;
    let blank = true;
    for (let i = 0; i < cells.length; i++) {
      this.line += cells[i]!.match(LINE_BREAK)?.length ?? 0;
      if ((cells[i] = cells[i]!.trim())) blank = false;
    }
    if (!blank) this.rows.push({ line, cells });
    return true;
  }

  /** Parses more text, or with none, what is left. */
  async *feed(text?: string): AsyncGenerator<CsvRow[]> {
    const error = await new Promise((resolve) => (text === undefined ? this.end(resolve) : this.write(text, resolve)));
    yield this.rows.splice(0);
    if (!error) return;
    // The parser's own message would quote the cell.
    const tooLong = (error as CsvError).code === 'CSV_MAX_RECORD_SIZE';
    throw new Mistake(`${tooLong ? 'the row is over 64 KiB, or ' : ''}a quotation mark is never closed`, this.line);
  }
}

/**
 * The rows that are not blank, with their cells trimmed, a chunk at a time. `firstLine` must lie in the first
 * chunk. What is above it is cut off unparsed: rows that differ in length from the first one parse slowly.
 */
export async function* readRows(
  chunks: AsyncIterable<string> | Iterable<string>,
  delimiter: string,
  firstLine = 1,
): AsyncGenerator<CsvRow[]> {
  const parser = new RowParser(delimiter, firstLine);
  let above: RegExp | undefined = new RegExp(`^(?:[^\\r\\n]*(?:${LINE_BREAK.source})){${firstLine - 1}}`);
  for await (const chunk of chunks) {
    yield* parser.feed(above ? chunk.replace(above, '') : chunk);
    above = undefined;
  }
  yield* parser.feed();
}
