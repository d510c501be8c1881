import { pruneShop } from '../../src/operations/prune/prune.js';
import { openBareShop } from '../support/bare-shop.js';
import { user } from '../support/commerce.js';
import { ask, asset, bid, cancelOffer, deposit, expectSound } from '../support/economy.js';
import { justNow } from './fixtures.js';

let shop;
beforeAll(async () => (shop = await openBareShop()));
afterAll(() => shop.close());

test('offers that were closed before the time are pruned, and their ids stay taken', async () => {
  await shop.given([
    ...[asset('wood'), user('ada', 100), user('bob'), deposit('bob', 10, 'wood')],
    ...['open', 'cancelled', 'late'].map((offerId) => ask('bob', 2, 5, { offerId })),
    ...[bid('ada', 1, 5, { offerId: 'filled' }), cancelOffer('cancelled')],
  ]);
  const before = await justNow(shop);
  await shop.given([cancelOffer('late')]);

  for (const dryRun of [true, false]) {
    expect(await pruneShop(shop.target, shop.name, { before, dryRun })).toMatchObject({ offers: 2, damaged: 0 });
  }
  const offers = await Promise.all(['open', 'late', 'cancelled', 'filled'].map((id) => shop.client.offer(id)));
  expect(offers).toMatchObject([{ state: 'open' }, { state: 'cancelled' }, null, null]);
  await expectSound(shop);

  expect(
    await shop.run([bid('ada', 1, 5, { id: 'filled' }), cancelOffer('cancelled'), bid('ada', 1, 5)]),
  ).toMatchObject([{ reason: 'offer_exists' }, { reason: 'unknown_offer', pruned: true }, { filled: 1 }]);
});
