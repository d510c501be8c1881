import { isAmount } from './amounts.js';
import { anyOf, MANGLED, OR_MARK } from './cells.js';
import { type Doubt, type Layout, listHeadings, plain } from './columns.js';
import { quoted } from './report.js';

/* Rows whose cells are all valid, and which still may not mean what they would be imported as. */

const THINGS = '(?:row|record|line|user|customer|item|code|seat|voucher|fund|balance|amount|count)s?';

/** Taken for data, a total would double everyone's funds. */
const TOTAL = anyOf(new RegExp(`(?:(?:grand |sub-?)?totals?|sum|summe|gesamt)(?: ${THINGS})?(?::.*| \\d+)?`));
/** A rule, a code fence, or what a report says of itself. */
const FOOTER = anyOf(
  /[-=_+*: ]{3,}|```.*|page \d+ of \d+|end of (?:file|list|report|data|export)/,
  /(?:exported|generated|printed|created|downloaded)(?::| (?:on|at|by|from|with) | \d).*/,
  new RegExp(`\\(?\\d+ ${THINGS}(?: (?:in )?(?:total|affected|selected|found|exported|returned))?[.)]?`),
);
export const COMMENT = /^(?:#+|\/\/|--)(?:\s|$)/;
/** These may also be ids, as #1001 is. */
const [COMMENTED_OUT, LABELLED] = [/^(?:#|\/\/)/, /^(?!=").*?:(?: |$)/];

/** Whether every opening row begins so, which makes it the file's way to write an id. */
export const isUsual = ({ below }: Layout, pattern: RegExp) =>
  below.every(({ cells }) => pattern.test(cells.find(Boolean)!));

/** A comment, a total or a footer. `position` is that of a column whose values must exist in the shop, or -1. */
export const notData: Doubt = (layout, position) => {
  const [hashes, labels] = [isUsual(layout, COMMENTED_OUT), isUsual(layout, LABELLED)];
  return (cells) => {
    const at = cells.findIndex(Boolean);
    const [first, alone] = [cells[at]!, at === cells.findLastIndex(Boolean)];
    if ((COMMENT.test(first) || (COMMENTED_OUT.test(first) && !hashes && at !== position)) && !MANGLED.test(first)) {
      return `the row begins with ${/^#|../.exec(first)![0]}, as a comment does: delete it, ${OR_MARK}`;
    }
    const footer = TOTAL.test(first) || (alone && (FOOTER.test(first) || (LABELLED.test(first) && !labels)));
    return footer && `the row looks like a total, a title or a footer: delete it, ${OR_MARK}`;
  };
};

export const fundsAsName: Doubt = ({ header }, position) => {
  const why = 'which is ambiguous, as it may be funds: add a header such as userId,funds';
  return ({ [position]: cell = '' }) => !header && isAmount(cell) && `name is ${quoted(cell)}, ${why}`;
};

/** Under a heading such as `seats`, a number says how many, unless two rows that follow each other differ only in it. */
export const numberAsCount: Doubt = ({ header, below }, position) => {
  const others = below.map(({ cells }) => cells.toSpliced(position, 1).join('\t'));
  const counts = plain(header?.[position] ?? '').endsWith('s') && others.every((row, i) => row !== others[i - 1]);
  const problem = 'the number looks like a count: give each one a row of its own, or make the heading singular';
  return (cells) => counts && /^[1-9]\d{0,4}$/.test(cells[position]!) && problem;
};

/** It doubts nothing in a file that also has a pair such as 1-1 or 3-2, since that is how the file writes its ids. */
function range(prefix: string, again: string): Doubt {
  const pattern = new RegExp(`^(${prefix})(\\d{1,9}) ?(?:[-–—…]|\\.{2,3}|to) ?${again}(\\d{1,9})$`);
  const rises = (cell = '') => {
    const [, , from, to] = pattern.exec(cell) ?? [];
    return Number(to) > Number(from);
  };
  return ({ below }, position) => {
    const ids = below.some(({ cells: { [position]: cell = '' } }) => /\d\D{0,9}-\D{0,9}\d/.test(cell) && !rises(cell));
    const problem = `the value looks like a range: give each one a row of its own, ${OR_MARK}`;
    return (cells) => !ids && rises(cells[position]) && problem;
  };
}

/** As in 1-20, A1-20 and A1 to A20. */
export const seatRange = range('\\D*', '\\1?');
/** As in FAN001-FAN100. Codes such as 1234-5678 are too common to doubt. */
export const codeRange = range('\\D{2,}', '\\1');

/** Merged cells are saved with their value in the first row alone. A bare number needs them even if no flag names them. */
export const mergedCells =
  (naming: string[]): Doubt =>
  ({ header = [], positions, below }, position) => {
    const named = (i: number) => naming.some((name) => positions[name] === i);
    const known = (i: number) =>
      /^(?:section|block|row)$/.test(plain(header[i]!)) && below.some(({ cells }) => cells[i]);
    const parts = [...header.keys()].filter((i) => named(i) || known(i));
    const why = 'as merged cells are saved: fill in every row, and write ="" where a seat has none';
    return (cells) => {
      const empty = parts.filter((i) => !cells[i] && (named(i) || /^\d+$/.test(cells[position]!)));
      return empty.length > 0 && `the cells under ${listHeadings(header, empty)} are empty, ${why}`;
    };
  };
