import { z } from 'zod';
import { untypable } from '../../contract/typable.js';
import { remembering } from '../../store/ids.js';
import { unescapeFormulas } from '../formulas.js';
import { InputError } from './report.js';
import * as value from '../../contract/values.js';

/** Turns a cell into a value, or throws an `InputError` that says what is wrong with it. */
export type CellReader<T> = (cell: string) => T;

/** Bytes that did not decode, or UTF-8 that was read as a one-byte encoding. */
const GARBLED = /\uFFFD|[ÂÃ][¡-¿]|â€|ï»¿/;
export const ENCODING_HINT = 'save the file as CSV UTF-8, or give its --encoding, such as windows-1252 or utf-16le';
export const OR_MARK = 'or write ="..." around a value that is right';
export const TEXT_HINT = `format the column as text and fill it again, ${OR_MARK}`;

/** Matches a whole cell, in any case, against any of the patterns. */
export const anyOf = (...patterns: RegExp[]) =>
  new RegExp(`^(?:${patterns.map(({ source }) => source).join('|')})$`, 'i');

/** How spreadsheets are told that a cell is text. */
const AS_TEXT = /^="(.*)"$/;
/** What spreadsheets and exports make of an id. */
export const MANGLED = anyOf(
  /\d(?:[.,]\d+)?E\+\d+/, // A long number
  /\d+[.,]00?|[1-9]\d{0,2}(?:,\d{3})+/, // A whole number
  /\d\d?\/\d\d?\/\d{4}|\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)/, // What it took for a date
  /'[\d=+@-].*|["“].*["”]/, // Text, with the marks that said so
  /#(?:N\/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV\/0|SPILL|ERROR)!|#+)|Err:5\d\d/, // A formula that failed
  /N\/A|NULL|NaN|\\N/, // No value
);

const compiled = remembering((schema: z.ZodType) => z.compile(schema), 100);

export function checked<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = (compiled(schema) as z.ZodType<T>).safeParse(input);
  if (parsed.success) return parsed.data;
  throw new InputError(value.explain(parsed.error).replace(/, or an integer.*/, ''));
}

export function text(cell: string): string {
  if (GARBLED.test(cell)) throw new InputError(`has garbled characters: ${ENCODING_HINT}`);
  return AS_TEXT.exec(cell)?.[1] ?? cell;
}

function identifier(schema: z.ZodType<string>): CellReader<string> {
  return (cell) => {
    if (cell === '') throw new InputError('is empty: fill it in, also where cells were merged');
    if (MANGLED.test(cell)) {
      throw new InputError(`looks changed by a spreadsheet, as 1E+15, 42.0, 3-Mar and #N/A do: ${TEXT_HINT}`);
    }
    return checked(schema, text(cell));
  };
}

/** Refuses what a spreadsheet picks up unseen, such as U+200B. An id that is meant to hold it can be marked as text. */
function visible(read: CellReader<string>): CellReader<string> {
  return (cell) => {
    const id = read(cell);
    const problem = untypable(id);
    if (problem && !AS_TEXT.test(cell)) throw new InputError(`${problem}; type it again, ${OR_MARK}`);
    return id;
  };
}

/** The id of something that must exist already, however it is written. */
export const knownId = identifier(value.id);
/** The same, or as an export wrote it. */
export const exportedId: CellReader<string> = (cell) => {
  const plain = unescapeFormulas(cell);
  return plain === cell ? knownId(cell) : checked(value.id, plain);
};
export const id = visible(knownId);
export const itemId = visible(identifier(value.itemId));
export const name: CellReader<string> = (cell) => checked(value.name, text(cell));

/** Text that only groups rows, and so need be no more than the same in each. */
export const label: CellReader<string> = (cell) =>
  /^(?:#?N\/A|NULL|-)$/i.test(cell)
    ? ''
    : (AS_TEXT.exec(cell)?.[1] ?? cell)
        .normalize()
        .replace(/\p{DI}/gu, '')
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim();

export const attributes: CellReader<value.Attributes | undefined> = (cell) => {
  const json = text(cell) || '{}';
  let map: unknown;
  try {
    map = JSON.parse(json);
  } catch {
    throw new InputError('must be JSON, such as {"level":3}');
  }
  return checked(value.attributes, map);
};

export const code: CellReader<string> = (cell) => {
  const code = knownId(cell);
  const problem = untypable(code);
  if (problem) throw new InputError(problem);
  return code;
};
