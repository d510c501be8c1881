/*
 * Where a formula could begin. A spreadsheet that expects semicolons starts a cell there, in spite of quotes. Text
 * that has an apostrophe there already gets another, so that the two are told apart when they are read back.
 */
const BEFORE_FORMULA = /(^|[;\n])(?='*[\s"]*[=+\-@＝＋－＠])/g;
const GUARD = /(^|[;\n])'(?='*[\s"]*[=+\-@＝＋－＠])/g;

/** Text that no spreadsheet runs. */
export const escapeFormulas = (text: string) =>
  text.search(BEFORE_FORMULA) < 0 ? text : text.replace(BEFORE_FORMULA, "$1'");
export const unescapeFormulas = (cell: string) => cell.replace(GUARD, '$1');
