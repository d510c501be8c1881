const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export const TIME_ZONE = moments.resolvedOptions().timeZone;

export const number = (value: number) => numbers.format(value);
export const moment = (iso: string) => moments.format(new Date(iso));
export const clock = (ms: number) => clocks.format(ms);
export const minute = (ms: number) =>
  new Date(ms).toLocaleTimeString(undefined, { timeStyle: 'short', hourCycle: 'h23' });
export const day = (ms: number) => new Date(ms).toLocaleDateString(undefined, { month: 'short', day: 'numeric' });
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

type Scale = [size: number, unit: string][];

function scaled(value: number, scale: Scale, round = (exact: number) => exact): string {
  const [size, unit] = scale.findLast(([size]) => value >= size) ?? scale[0]!;
  return `${number(round(value / size))} ${unit}`;
}

const TIMES: Scale = [
  [1, 'ms'],
  [1_000, 's'],
  [60_000, 'min'],
  [3_600_000, 'h'],
  [86_400_000, 'd'],
];
const SIZES: Scale = ['B', 'KiB', 'MiB', 'GiB', 'TiB'].map((unit, power) => [1024 ** power, unit]);

export const duration = (ms: number) => scaled(ms, TIMES);
export const bytes = (count: number) => scaled(count, SIZES);

export function fromNow(iso: string, nowMs: number): string {
  const ms = Date.parse(iso) - nowMs;
  const span = scaled(Math.abs(ms), TIMES, Math.round);
  return Math.abs(ms) < 2_000 ? 'now' : ms > 0 ? `in ${span}` : `${span} ago`;
}

/** `perUserLimit`, `sold_out` or `order.held` as the start of a sentence. */
export function inWords(name: string): string {
  const words = name.replace(/[A-Z]/g, ' $&').replace(/[._-]/g, ' ').toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}
