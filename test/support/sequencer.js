import Sequencer from '@jest/test-sequencer';

/** On a new machine Jest goes by a file's size, and would end on these with a core idle. */
const FIRST = ['console/console', 'e2e/package', 'chaos/harness', 'strategies/workload', 'shops/managing', 'e2e/serve'];
/** Its dozen processes keep both cores busy to the end, and would starve the browser. */
const LAST = ['chaos/promises'];

const isAmong = (names, { path }) => names.some((name) => path.endsWith(`${name}.test.ts`));
const rank = (test) => isAmong(LAST, test) - isAmong(FIRST, test);

export default class extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).toSorted((a, b) => rank(a) - rank(b));
  }
}
