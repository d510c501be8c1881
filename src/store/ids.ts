/** Joins two ids. No id holds a control character, so the join is never ambiguous. */
export const pair = (first: string, second: string | number) => `${first}\t${second}`;

/** Joins what must be one group of an index, which a tab would end. */
export const WITHIN = '\x1f';

/** The first of some joined ids. */
export function firstOf(joined: string): string {
  const end = joined.indexOf('\t');
  return end < 0 ? joined : joined.slice(0, end);
}

/** Pads a number so that its order as text is its order as a number. */
export const sortable = (value: number) => String(value).padStart(16, '0');

/** The ZRANGE BYLEX bounds of the entries of a group, or of those after one of them. */
export const lexRange = (group: string, after?: string) =>
  [after === undefined ? `[${group}\t` : `(${after}`, `(${group}\n`] as const;

const WIDE = /[\ud800-\uffff]/;

/** Redis's order. JavaScript's differs only where a surrogate meets a character from U+E000 to U+FFFF. */
export function isBefore(a: string, b: string): boolean {
  return WIDE.test(a) && WIDE.test(b) ? Buffer.compare(Buffer.from(a), Buffer.from(b)) < 0 : a < b;
}

/** Memoizes a function that builds an id. A Map hashes each new string, so looking up the same one again is faster. */
export function remembering<Key, Value>(make: (key: Key) => Value, most: number): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => {
    let value = made.get(key);
    if (value !== undefined) return value;
    if (made.size === most) made.clear();
    made.set(key, (value = make(key)));
    return value;
  };
}
