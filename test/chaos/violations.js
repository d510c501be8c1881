import { isDeepStrictEqual } from 'node:util';

const EXAMPLES_PER_KIND = 3;

/** Counts broken promises by kind, and keeps the first few of each. */
export class Violations {
  found = {};

  get any() {
    return Object.keys(this.found).length > 0;
  }

  add(kind, example) {
    const entry = (this.found[kind] ??= { count: 0, examples: [] });
    if (entry.count++ < EXAMPLES_PER_KIND) entry.examples.push(example);
  }

  /** A view that names the shop in each example. */
  of(shop) {
    const add = (kind, subject, facts) =>
      this.add(kind, `${shop}: ${subject}${facts === undefined ? '' : ` ${JSON.stringify(facts)}`}`);
    return {
      add,
      expectSame(kind, subject, found, expected) {
        if (!isDeepStrictEqual(found, expected)) add(kind, subject, { found, expected });
      },
    };
  }
}
