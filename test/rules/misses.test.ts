/* A step that misses costs its group a round trip, and is run twice. Misses are counted here, and no time is taken. */
import { dueTasks } from '../../src/server/worker/due-tasks.js';
import { Workspace } from '../../src/store/workspace.js';
import { line, listed, order, sale, times, user } from '../support/commerce.js';
import { promotion, shopForEachTest, waiting } from '../support/on-sale.js';

const shop = shopForEachTest();

async function missesOf(work) {
  const { miss } = Workspace.prototype;
  let misses = 0;
  Workspace.prototype.miss = function (...given) {
    misses++;
    return miss.apply(this, given);
  };
  try {
    await work();
    return misses;
  } finally {
    Workspace.prototype.miss = miss;
  }
}

const draw = { type: 'draw-raffle', saleId: 'lot', seed: 'seed' };
const raffle = (entries) => [
  sale('lot', { stock: 2, raffle: true }),
  ...times(entries, (i) => waiting(`fan-${i}`, 'lot')),
];
const saleIds = times(100, (i) => `drop-${i}`);

test.each([
  [
    'buying the cheapest',
    [
      user('ada', 99),
      user('bob'),
      { type: 'set-market-fee', basisPoints: 500, userId: 'bob' },
      ...listed('bob', 'hat', 9),
    ],
    [{ type: 'purchase-cheapest', buyerId: 'ada', itemId: 'hat', maxPrice: 9 }],
  ],
  ['a small draw', raffle(3), [draw]],
  [
    'cancelling a small sale',
    [sale('drop', { stock: 9 }), ...times(3, (i) => order(`fan-${i}`, line('drop')))],
    [{ type: 'cancel-sale', saleId: 'drop' }],
  ],
  [
    'adding vouchers after some were removed',
    [
      sale('drop', { stock: 9 }),
      ...promotion('fans', ['drop'], ['OLD'], { percentOff: 5 }),
      { type: 'remove-vouchers', promotionId: 'fans', codes: ['OLD'] },
    ],
    [{ type: 'add-vouchers', promotionId: 'fans', codes: ['NEW'] }],
  ],
  [
    "outgrowing a user's row and pages of allowances",
    [...saleIds.map((saleId) => sale(saleId, { stock: 9 })), order('ada', line(saleIds[0]))],
    saleIds.map((saleId) => order('ada', line(saleId))),
  ],
])('%s reads only what is asked for ahead', async (_, setUp, commands) => {
  await shop.given(setUp);
  expect(await missesOf(() => shop.given(commands))).toBe(0);
});

test('a draw keeps what it has read ahead while buyers commit between its parts', async () => {
  await shop.given([sale('drop', { stock: 9 }), ...raffle(3_500), draw]);
  const nextPart = dueTasks(shop.engines[0]);
  await nextPart(shop.redis);
  await shop.given([order('ada', line('drop'))]);
  expect(await missesOf(() => nextPart(shop.redis))).toBe(0);
  await shop.cleanUp();
  expect(await shop.client.sale('lot')).toMatchObject({ held: 2, waiting: 3_498 });
});
