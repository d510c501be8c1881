import * as value from '../../contract/values.js';
import { type CellReader, checked, text } from './cells.js';
import { InputError, quoted } from './report.js';

export interface AmountOptions {
  /** Amounts are in major units, of which the minor unit is this decimal place. */
  decimals?: number | undefined;
  decimalMark?: '.' | ',' | undefined;
}

/** Longer than any amount, and short enough that no pattern below takes long. */
const LONGEST = 64;
/** Groups of three digits, or in India of two before the last. */
const GROUPED = /^[1-9]\d{0,2}([\s'’.,])(?:(?:\d{3}\1)*|(?:\d{2}\1)+)\d{3}$/;
const AROUND_NUMBER = /^([\p{L}\p{Sc}]*)\s*([\d.,].*?)\s*([\p{L}\p{Sc}]+\.?)?$/u;
/** Not the sign for cents, which is a minor unit. */
const SIGN = /^(?:[A-Z]{0,3}(?![¢￠])\p{Sc}|kr\.?|zł|Kč|Ft|lei|円|元|원)$/u;
const CURRENCY_CODES = new Set(Intl.supportedValuesOf('currency'));

/** Whether a person would take this cell for an amount of money. */
export function isAmount(cell: string): boolean {
  return cell.length <= LONGEST && /^\d[\d\s'’.,]*$/.test(withoutCurrency(cell.replace(/^-/, '')).number);
}

function withoutCurrency(cell: string): { number: string; currency?: string } {
  const [, before = '', number = cell, after = ''] = AROUND_NUMBER.exec(cell) ?? [];
  const currency = before + after;
  return SIGN.test(currency) || CURRENCY_CODES.has(currency) ? { number, currency } : { number: cell };
}

/** The digits on each side of the decimal mark, if the number can be read with this one. */
function readWith(mark: string, number: string): { whole: string; fraction: string } | undefined {
  const [whole = '', fraction = '', ...more] = number.split(mark);
  if (more.length > 0 || !/^\d*$/.test(fraction) || whole + fraction === '') return undefined;
  return /^\d*$/.test(whole) || GROUPED.test(whole) ? { whole: whole.replace(/\D/g, ''), fraction } : undefined;
}

/** Reads one file's amounts as minor units. The digits are moved, never multiplied, so nothing is rounded. */
export function amountReader({ decimals, decimalMark }: AmountOptions): CellReader<number> {
  if (decimalMark && decimals === undefined) throw new Error('--decimal-mark needs --decimals');
  let firstCurrency: string | undefined;

  function minorDigits(cell: string): string {
    const wrong = (fix: string) => new InputError(`is ${quoted(cell)}: ${fix}`);
    const { number, currency } = withoutCurrency(cell.length > LONGEST ? '' : cell);
    const [reading, other] = (decimalMark ? [decimalMark] : ['.', ',']).flatMap((mark) => readWith(mark, number) ?? []);
    if (!reading) {
      const example = decimals ? `1250${decimalMark ?? '.'}${'0'.repeat(decimals)}` : '1250';
      throw wrong(`write an amount of 0 or more in digits, such as ${example}`);
    }
    const ambiguous = other !== undefined && other.whole !== reading.whole;
    if (decimals === undefined) {
      if (!ambiguous && !currency && !reading.fraction) return reading.whole;
      throw wrong('write minor units in digits alone, such as 1250 for 12.50, or give --decimals 2 for major units');
    }
    if (ambiguous) throw wrong('its mark may set off decimals or thousands, so give --decimal-mark . or ,');
    if (/[1-9]/.test(reading.fraction.slice(decimals))) throw wrong(`round it to ${decimals} decimals`);
    if (currency && currency !== (firstCurrency ??= currency)) {
      throw wrong(`an earlier row is in ${firstCurrency}, so convert them to one currency`);
    }
    return reading.whole + reading.fraction.padEnd(decimals, '0').slice(0, decimals);
  }

  return (cell) => {
    const plain = cell === '' || (decimals === undefined && /^\d+$/.test(cell));
    return checked(value.money, Number(plain ? cell : minorDigits(text(cell))));
  };
}

/** Reads amounts of an asset, which are whole units unless `decimals` is given or a currency puts that in doubt. */
export function unitReader({ decimals, decimalMark }: AmountOptions): CellReader<number> {
  const [units, money] = [amountReader({ decimals: decimals ?? 0, decimalMark }), amountReader({})];
  return (cell) => {
    if (cell === '') throw new InputError('is empty: write 0 if there is none');
    return (decimals === undefined && /[\p{L}\p{Sc}]/u.test(cell) ? money : units)(cell);
  };
}
