import type { z } from 'zod';
import * as value from '../contract/values.js';
import { Mistake } from './report.js';

/** Turns a cell into a value, or throws a `Mistake` that says what is wrong with it. */
export type CellReader<T> = (cell: string) => T;

/** Bytes that did not decode, or UTF-8 that was read as a one-byte encoding. */
const GARBLED = /\uFFFD|[ÂÃ][¡-¿]|â€/;
export const ENCODING_HINT = 'save the file as CSV UTF-8, or give its --encoding, such as windows-1252 or utf-16le';

/** How spreadsheets are told that a cell is text. */
const AS_TEXT = /^="(.*)"$/;
/** What spreadsheets make of long numbers, whole numbers, text that looks like a number, and failed formulas. */
const MANGLED = /^(?:\d(?:[.,]\d+)?E\+\d+|\d+\.0|'\d+|#(?:N\/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV\/0)!))$/i;
/** One comma or point could be a decimal mark. A space, an apostrophe or two marks can only group digits. */
const GROUPED = /^\d{1,3}(?:(?:[\s'’]\d{3})+|(?:,\d{3}){2,}|(?:\.\d{3}){2,})$/;

function checked<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw new Mistake(value.explain(parsed.error).replace(/, or an integer.*/, ''));
}

function text(cell: string): string {
  if (GARBLED.test(cell)) throw new Mistake(`has garbled characters: ${ENCODING_HINT}`);
  return AS_TEXT.exec(cell)?.[1] ?? cell;
}

function identifier(schema: z.ZodType<string>): CellReader<string> {
  return (cell) => {
    if (cell === '') throw new Mistake('is empty');
    if (MANGLED.test(cell)) {
      throw new Mistake(
        'looks changed by a spreadsheet, as 1E+15, 42.0 and #N/A do: format the column as text and fill it again, ' +
          'or write ="..." around a value that is right',
      );
    }
    return checked(schema, text(cell));
  };
}

export const id = identifier(value.id);
export const itemId = identifier(value.itemId);
export const name: CellReader<string> = (cell) => checked(value.name, text(cell));

export const money: CellReader<number> = (cell) => {
  const digits = GROUPED.test(cell) ? cell.replace(/\D/g, '') : text(cell);
  if (/^\d*$/.test(digits)) return checked(value.money, Number(digits));
  const shown = JSON.stringify(cell.slice(0, 40));
  throw new Mistake(`is ${shown}: write a whole number of minor units in digits alone, such as 1250 for 12.50`);
};
