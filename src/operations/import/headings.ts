import type { CsvRow } from './csv.js';
import { quoted } from './report.js';

const PERSON = '(?:user|customer|player|member|account|owner)';
const OFFER =
  '(?:coupon|voucher|promo|promotion|promotional|discount|gift|giftcard|offer|redeem|redemption|access|invite|' +
  'activation|licen[cs]e|product|game|cd|steam|unique|gutschein|rabatt)';

const ranked = (...patterns: string[]) => patterns.map((pattern) => new RegExp(`^(?:${pattern})$`));

/** The headings that mean each column, in their `plain` form. An earlier pattern outranks a later one. */
export const HEADINGS = {
  user: ranked('userid', 'user|id', `${PERSON}id`),
  owner: ranked('userid', 'user|owner', `${PERSON}id`),
  name: ranked('name', `(?:${PERSON}|full|display)name`),
  funds: ranked('funds', 'balance', '(?:account|wallet|credit)balance|storecredit'),
  item: ranked('itemid', 'item', 'sku'),
  code: ranked(
    'code',
    'codes',
    `${OFFER}(?:code|key)s?|codes?promo|c[oó]digos?`,
    '(?:coupon|voucher|key|serial|serialnumber)s?',
  ),
  sale: ranked('saleid', 'sale'),
  seat: ranked('seat', 'seats|seat(?:id|name|label)', 'seat(?:number|num|no\\.?|#)|(?:sitz)?platz|si[eè]ge|asiento'),
  quota: ranked('quotaid', 'quota'),
  promotion: ranked('promotionid', 'promotion'),
  asset: ranked('assetid', 'asset', 'currency|resource'),
  amount: ranked('amount', 'quantity|qty\\.?', 'balance|count|units'),
};

export const plain = (heading: string) =>
  heading
    .normalize()
    .toLowerCase()
    .replace(/[\s_:*\p{DI}-]/gu, '');

const CLASSES = [/\p{Lu}/u, /[\p{Ll}\p{Lo}]/u, /\d/, /\s/];
const shape = (cell = '') => CLASSES.map((pattern) => pattern.test(cell)).join();
/** Words as people write them, which few codes are. */
const isWords = (cell: string) =>
  cell.length <= 80 && /^[\p{L}\p{M}\p{Sc}\s_.:*#()/-]+$/u.test(cell) && /[\p{Ll}\p{Lo}\s]/u.test(cell);

/** Whether a row is all words, and in some column unlike every row below it. */
export function standsOut({ cells }: CsvRow, below: CsvRow[]): boolean {
  return (
    below.length >= Math.min(cells.length, 2) &&
    cells.filter(Boolean).every(isWords) &&
    cells.some((cell, i) => cell && below.every((row) => shape(row.cells[i]) !== shape(cell)))
  );
}

/** Whether a row holds a number or the like, in the same form as a row below it if there is one. */
export function blendsIn({ cells }: CsvRow, below: CsvRow[]): boolean {
  const alike = (cell: string, i: number) => below.some((row) => shape(row.cells[i]) === shape(cell));
  return cells.some((cell, i) => /\d/.test(cell) && !/\s/.test(cell) && (below.length === 0 || alike(cell, i)));
}

/** Lists the headings at these positions. One that is empty, or may not be shown, goes by its number. */
export function listHeadings(cells: string[], positions: number[], secret: boolean): string {
  const shown = (cell = '') => (secret ? isWords(cell) : cell !== '');
  const listed = positions.slice(0, 30).map((i) => (shown(cells[i]) ? quoted(cells[i]!) : `column ${i + 1}`));
  return listed.join(', ') + (positions.length > listed.length ? ' and more' : '');
}
