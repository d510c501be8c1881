import { z } from 'zod';
import { CacheBudget } from '../../src/store/generations.js';
import { indexes, table, tables } from '../../src/store/table.js';
import { byBytes } from '../model/helpers.js';
import { openBareShop } from '../support/bare-shop.js';
import { times } from '../support/commerce.js';
import { seeded } from '../support/random.js';

/** All that a new table with an index takes. */
const things = table('things', {
  noun: 'The thing',
  row: z.object({ group: z.string(), name: z.string() }),
  key: ['group', 'name'],
  indexes: { inOrder: { group: 'group' } },
});
const { inOrder } = things.indexes;

// The files that this worker runs next would take it for one of the shop's.
afterAll(() => expect([tables.pop(), indexes.pop()]).toEqual([things, inOrder]));

test.each([
  [1, 128],
  [2, 128],
  [3, 128],
  [1, 0.001],
  [3, 0.02],
])(
  'commits read an index as one sorted list would have it, seed %i, with a cache of %f MB',
  async (seed, megabytes) => {
    const { between, chance, pick } = seeded(seed);
    const shop = await openBareShop(['script'], { budget: new CacheBudget(megabytes) });
    const member = (group) => `${group}\t${between(10, 99)}${pick(['a', '～', '😀'])}`;
    const plain = new Set();
    const expected = [];

    const steps = times(1_500, () => {
      const group = pick(['a', 'a b', 'b']);
      const [added, removed] = [times(between(0, 4), () => member(group)), times(between(0, 2), () => member(group))];
      const [count, taken, undone] = [pick([1, 1, 3, 40]), between(0, 2), chance(0.2)];
      const after = chance(0.1) ? member(group) : undefined;

      const members = undone ? new Set(plain) : plain;
      for (const one of added) members.add(one);
      for (const one of removed) members.delete(one);
      const front = [...members]
        .filter((one) => one.startsWith(`${group}\t`) && byBytes(one, after ?? '') > 0)
        .sort(byBytes)
        .slice(0, count);
      for (const one of front.slice(0, taken)) members.delete(one);
      expected.push(front);

      function decide(draft) {
        const savepoint = draft.savepoint();
        for (const one of added) things(draft).set({ group, name: one.split('\t')[1] });
        for (const one of removed) things(draft).delete(one);
        const found = inOrder(draft).front(group, count, after);
        for (const one of found.slice(0, taken)) things(draft).delete(one);
        if (undone) draft.undoTo(savepoint);
        return found;
      }
      return { decide };
    });

    try {
      shop.engines[0].maxGroup = 3 ** seed;
      expect(await shop.engines[0].run(steps)).toEqual(expected);
      const sorted = [...plain].sort(byBytes);
      expect(await shop.redis.zrange(inOrder.key(shop.keys), 0, -1)).toEqual(sorted);
      expect((await shop.redis.hkeys(things.key(shop.keys))).sort(byBytes)).toEqual(sorted);
    } finally {
      await shop.close();
    }
  },
);
