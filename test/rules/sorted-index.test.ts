import { sortedIndex } from '../../src/store/declare.js';
import { byBytes } from '../model/helpers.js';
import { openBareShop } from '../support/bare-shop.js';
import { times } from '../support/commerce.js';
import { seeded } from '../support/random.js';

const index = sortedIndex('test-index');

test.each([1, 2, 3])('chained drafts read an index as one sorted list would have it, seed %i', async (seed) => {
  const { between, chance, pick } = seeded(seed);
  const shop = await openBareShop();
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
      for (const one of added) index(draft).add(one);
      for (const one of removed) index(draft).remove(one);
      const found = index(draft).front(group, count, after);
      for (const one of found.slice(0, taken)) index(draft).remove(one);
      if (undone) draft.undoTo(savepoint);
      return found;
    }
    return { peek: (draft) => index(draft).peek(group, 1), decide };
  });

  try {
    shop.engines[0].maxGroup = 3 ** seed;
    expect(await shop.engines[0].run(steps)).toEqual(expected);
    expect(await shop.redis.zrange(index.key(shop.keys), 0, -1)).toEqual([...plain].sort(byBytes));
  } finally {
    await shop.close();
  }
});
