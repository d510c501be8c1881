import { isObject } from './parse.js';

/*
 * The commands of a rush are alike, and so are their results: only the ids differ. Moving them through JSON,
 * BullMQ's scripts and the AOF costs more than deciding them, so large jobs and replies leave out what repeats.
 *
 * A row is packed either whole or, if it has the same fields as the row before, as `[mask, ...values]`. The
 * bits of the mask say which fields follow, by position. Any other field is as in the row before, except that
 * one which held that row's `id` holds this row's.
 */

type Row = Record<string, unknown>;

const LONGEST_REPEAT = 64;
/** More than any row saves by being packed. */
export const MAX_BYTES_SAVED = 900;

/** Only small values count as repeats, so that a packed job cannot unpack to something far larger. */
function repeats(value: unknown, before: unknown): boolean {
  if (typeof value === 'string') return value === before && value.length <= LONGEST_REPEAT;
  if (typeof value !== 'object' || value === null) return value === before;
  if (!Array.isArray(value) || !Array.isArray(before) || value.length !== 1 || before.length !== 1) return false;
  const [line, lineBefore] = [value[0] as unknown, before[0] as unknown];
  return (
    isObject(line) &&
    isObject(lineBefore) &&
    repeats(line.saleId, lineBefore.saleId) &&
    line.quantity === lineBefore.quantity
  );
}

/** Rows are gathered here and copied out, because an array that grows by `push` keeps room for sixteen more. */
const gathered: unknown[] = [];

function changesFrom(before: Row, fields: string[], row: Row): unknown[] | undefined {
  let count = 1;
  let mask = 0;
  let position = 0;
  for (const field in row) {
    const value = row[field];
    if (value === undefined) continue;
    if (field !== fields[position]) return undefined;
    const old = before[field];
    if (!repeats(value, old === before.id && field !== 'id' ? row.id : old)) {
      mask |= 1 << position;
      gathered[count++] = value;
    }
    position++;
  }
  gathered[0] = mask;
  return position === fields.length ? gathered.slice(0, count) : undefined;
}

/** Packs checked commands, or results. */
export function packRows(rows: readonly object[]): unknown[] {
  let fields: string[] = [];
  return (rows as Row[]).map((row, i) => {
    const changes = i > 0 && changesFrom(rows[i - 1] as Row, fields, row);
    if (changes) return changes;
    fields = Object.keys(row).filter((field) => row[field] !== undefined);
    return row;
  });
}

export function unpackRows(packed: readonly unknown[]): unknown[] {
  let before: Row = {};
  let fields: string[] = [];
  return packed.map((entry) => {
    if (!Array.isArray(entry)) {
      before = isObject(entry) ? entry : {};
      fields = Object.keys(before);
      return entry;
    }
    const mask = entry[0] as number;
    const row = { ...before };
    for (let position = 0, next = 1; position < fields.length; position++) {
      if (mask & (1 << position)) row[fields[position]!] = entry[next++];
    }
    for (let position = 0; position < fields.length; position++) {
      const field = fields[position]!;
      if (!(mask & (1 << position)) && before[field] === before.id) row[field] = row.id;
    }
    return (before = row);
  });
}
