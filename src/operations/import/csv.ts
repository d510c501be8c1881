import { createReadStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { type CsvError, parse } from 'csv-parse';
import { InputError } from './report.js';

export interface CsvRow {
  /** Where the row begins, counted from 1. */
  line: number;
  cells: string[];
}

const CHUNK_BYTES = 64 * 1024;
/** In characters, each of which is at least a byte. The parser's own limit would not count separators. */
const ROW_LENGTH = 64 * 1024;
const LINE_BREAK = /\r\n|\n|\r/g;

/**
 * Bytes that do not decode become U+FFFD, which the check of each cell then reports with its line. The first chunk
 * is longer than a row may be, so that the layout is never judged by a piece of one.
 */
export async function* readText(path: string, encoding: string): AsyncGenerator<string, void> {
  const decoder = new TextDecoder(encoding);
  let text = '';
  let least = ROW_LENGTH;
  for await (const bytes of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    text += decoder.decode(bytes as Buffer, { stream: true });
    if (text.length <= least) continue;
    yield text;
    [text, least] = ['', 0];
  }
  yield text + decoder.decode();
}

/** Collects rows and counts their lines, since the parser's `info` option costs more than the parsing. */
class RowParser {
  private readonly parser;
  private readonly rows: CsvRow[] = [];
  /** The length of the chunks since the last one in which a row ended. */
  private unfinished = 0;
  private tooLong = false;
  private emptyLines = 0;

  constructor(
    delimiters: string[],
    private line: number,
  ) {
    this.parser = parse({
      delimiter: delimiters,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: !delimiters.includes('\t'),
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
    });
    this.parser.on('data', (cells: string[]) => this.collect(cells));
    // `feed` gets the same error.
    this.parser.on('error', () => undefined);
  }

  /** The parser skips empty lines, since it takes long over each row that is shorter than the first. */
  private passEmptyLines(): void {
    const more = this.parser.info.empty_lines - this.emptyLines;
    if (more === 0 || this.tooLong) return;
    this.emptyLines += more;
    this.line += more;
    this.unfinished = 0;
  }

  private collect(cells: string[]): void {
    this.passEmptyLines();
    let length = cells.length - 1;
    let lines = 1;
    let blank = true;
    for (let i = 0; i < cells.length; i++) {
      length += cells[i]!.length;
      lines += cells[i]!.match(LINE_BREAK)?.length ?? 0;
      if ((cells[i] = cells[i]!.trim())) blank = false;
    }
    if ((this.tooLong ||= length > ROW_LENGTH)) return;
    if (!blank) this.rows.push({ line: this.line, cells });
    this.line += lines;
    this.unfinished = 0;
  }

  /** Parses more text, or with none, what is left. */
  async *feed(text?: string): AsyncGenerator<CsvRow[]> {
    this.unfinished += text?.length ?? 0;
    const error = await new Promise((resolve) => {
      if (text === undefined) finished(this.parser.end()).then(resolve, resolve);
      else this.parser.write(text, resolve);
    });
    this.passEmptyLines();
    yield this.rows.splice(0);
    if (this.tooLong || this.unfinished > ROW_LENGTH) {
      throw new InputError('the row is over 64 KiB, or a quotation mark is never closed', this.line);
    }
    if (!error) return;
    // The parser's own message would quote the cell.
    const cause =
      (error as CsvError).code === 'CSV_QUOTE_NOT_CLOSED'
        ? 'a quotation mark is never closed'
        : 'text follows a closing quotation mark: quote the whole cell, and double each quotation mark inside it';
    throw new InputError(cause, this.line);
  }
}

/**
 * The rows that are not blank, with their cells trimmed, a chunk at a time. `firstLine` must lie in the first
 * chunk. What is above it is cut off unparsed: rows that differ in length from the first one parse slowly.
 */
export async function* readRows(
  chunks: AsyncIterable<string> | Iterable<string>,
  delimiters: string[],
  firstLine = 1,
): AsyncGenerator<CsvRow[]> {
  const parser = new RowParser(delimiters, firstLine);
  let above = firstLine - 1;
  for await (const chunk of chunks) {
    yield* parser.feed(chunk.slice(openingLines(chunk, above).join('').length));
    above = 0;
  }
  yield* parser.feed();
}

/** The first lines of a text, each with its line break. */
export const openingLines = (text: string, count: number) => text.split(/(?<=\n|\r(?!\n))/, count);
