import { remembering } from '../../store/ids.js';
import { codeHash } from '../../tables/sales.js';

/* A voucher is stored only as a hash, so that no order, event or error holds its text. */

/** Most vouchers are printable ASCII without spaces, and only need to be put in capitals. */
const isPlain = (code: string) => /^[!-~]*$/.test(code);

/** Lower case first, so that ẞ, ß and SS become the same. Revision 1 stored the hash of this, with no other folding. */
const capitals = (code: string) => code.toLowerCase().toUpperCase().normalize('NFC');

/** Undoes what pasting and keyboards add: unseen characters, odd or outer spaces, and full-width forms. */
const tidy = (code: string) =>
  code
    .replace(/\p{DI}/gu, '')
    .replace(/\s/g, ' ')
    .replace(/[\uFF01-\uFF9F]+/g, (wide) => wide.normalize('NFKC'))
    .trim();

/** The marks that come and go with the case: the dot of Turkish İ, and the accents that Greek capitals leave out. */
const CASE_MARKS = /(?<=I)\u0307|(?<=\p{Script=Greek})\p{Mn}+/gu;

/** What all the spellings of a voucher have in common. */
export const foldVoucher = (code: string) =>
  isPlain(code) ? code.toUpperCase() : capitals(tidy(code)).normalize('NFD').replace(CASE_MARKS, '').normalize('NFC');

/** Where a new voucher is stored. A command needs it twice: to ask for the row, and to decide. */
export const voucherKey = remembering((code: string) => codeHash(foldVoucher(code)), 4_096);

/** Where to look first. The spelling as typed comes before the folded one: revision 1 kept apart some that fold alike. */
export function usualKeys(code: string): string[] {
  if (isPlain(code)) return [voucherKey(code)];
  const folded = foldVoucher(code);
  const asTyped = [code, code.trim(), tidy(code)].map(capitals).filter((spelling) => spelling !== folded);
  return [...new Set(asTyped), folded].map(codeHash);
}

/** Enough for every spelling of six I's, or of about three Greek words. */
export const MOST_GUESSES = 128;

const placesOf = (pattern: RegExp, text: string, from = 0) => [...text.matchAll(pattern)].map((it) => from + it.index);

/** Each mark that folding may have removed, with the places of which one could have had it. The likeliest come first. */
function* lostMarks(folded: string): Generator<[mark: string, places: number[]]> {
  for (const word of folded.matchAll(/[Α-Ω]+/g)) yield ['\u0301', placesOf(/[ΑΕΗΙΟΥΩ]/g, word[0], word.index)];
  for (const at of placesOf(/I/g, folded)) yield ['\u0307', [at]];
  // Backwards, since a capital with two marks takes two characters, which moves the places after it.
  for (const at of placesOf(/(?<=[ΑΕΗΟΥΩ])[ΙΥ]/g, folded).reverse()) yield ['\u0308', [at]];
}

function* markedSpellings(folded: string): Generator<string> {
  if (folded.includes('I')) yield folded.replaceAll('I', 'İ');
  const spellings = [folded];
  for (const [mark, places] of lostMarks(folded)) {
    for (const text of [...spellings]) {
      for (const at of places) {
        const letter = folded[at]! + mark + text[at]!.normalize('NFD').slice(1);
        spellings.push(text.slice(0, at) + letter.normalize('NFC') + text.slice(at + 1));
        yield spellings.at(-1)!;
      }
    }
  }
}

/** Where else revision 1 may have stored it. A hash cannot be folded again, so the marks are guessed back instead. */
export function guessedKeys(code: string, most = MOST_GUESSES): string[] {
  const guesses = new Set<string>();
  for (const spelling of markedSpellings(foldVoucher(code))) if (guesses.add(spelling).size === most) break;
  return [...guesses].map(codeHash);
}

/** Every key that a voucher may be under, the best match first. */
export const voucherKeys = (code: string) => [...usualKeys(code), ...guessedKeys(code)];
