import { pair, sortable } from '../../store/codecs.js';
import { sortedIndex } from '../../store/declare.js';
import type { Draft } from '../../store/draft.js';

/*
 * A user's history is the numbers of their events. A list of them is kept as text, each in base 36 and followed by a
 * comma, so that an order adds to it without parsing it. The latest ride in the user's `shoppers` value, which an
 * order rewrites anyway. A full list becomes a page, and no two pages of a user overlap.
 */

const PAGE_CHARACTERS = 192;
/** The least that a full list holds. */
export const NUMBERS_PER_PAGE = 16;

/** Each member is a user, the page's last number, and its list. */
export const historyPages = sortedIndex('history');

const ENDINGS = Array.from({ length: 36 }, (_, digit) => `${digit.toString(36)},`);
let leading = { value: 0, digits: '' };

/** Numbers come in order, and `toString` with a radix is slow, so all but the last digit are remembered. */
function listed(number: number): string {
  const value = Math.floor(number / 36);
  if (value !== leading.value) leading = { value, digits: value === 0 ? '' : value.toString(36) };
  return leading.digits + ENDINGS[number % 36]!;
}

export const listOf = (numbers: number[]) => numbers.map(listed).join('');

export function numbersIn(list: string): number[] {
  if (!/^([0-9a-z]{1,10},)*$/.test(list)) throw new Error("A user's stored history is damaged");
  return list
    .split(',')
    .slice(0, -1)
    .map((digits) => parseInt(digits, 36));
}

/** Sorts before a user's pages that end with this number or later, and after the others. */
export const pageBound = (userId: string, number: number) => pair(userId, sortable(number));

export const pageOf = (userId: string, list: string) => pair(pageBound(userId, numbersIn(list).at(-1)!), list);

export function inPage(member: string): { userId: string; numbers: number[] } {
  const [userId = '', , list = '?'] = member.split('\t');
  return { userId, numbers: numbersIn(list) };
}

/** A list with a number added, unless it ends with that number already. */
export function withEvent(draft: Draft, userId: string, list: string, number: number): string {
  const entry = listed(number);
  if (list === '') return entry;
  if (list.endsWith(entry)) return list;
  if (list.length < PAGE_CHARACTERS) return list + entry;
  historyPages(draft).add(pageOf(userId, list));
  return entry;
}
