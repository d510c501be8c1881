import { openBareShop } from '../support/bare-shop.js';
import { allEvents, allPages, MAX, times, user } from '../support/commerce.js';
import { asset, deposit, expectSound, watch } from '../support/economy.js';

let shop;
beforeEach(async () => (shop = await openBareShop()));
afterEach(() => expectSound(shop).finally(() => shop.close()));

test('an asset is created once, with a supply of 0', async () => {
  expect(await shop.client.asset('gem')).toBeNull();
  expect(await shop.run(['first', 'second'].map((id) => ({ type: 'create-asset', id, assetId: 'gem' })))).toEqual([
    { id: 'first', type: 'create-asset', status: 'accepted', assetId: 'gem' },
    { id: 'second', type: 'create-asset', status: 'rejected', reason: 'asset_exists', assetId: 'gem' },
  ]);
  expect(await shop.client.asset('gem')).toEqual({ assetId: 'gem', supply: 0 });
  expect(await allEvents(shop.client)).toMatchObject([{ type: 'asset.created', commandId: 'first', assetId: 'gem' }]);
});

test.each(['gem', '__proto__'])(
  'the asset %s is deposited, transferred and withdrawn apart from funds',
  async (assetId) => {
    await shop.given([asset(assetId), user('ada', 7), user('bob')]);
    const { results, events } = await watch(shop, [
      deposit('ada', 10, assetId),
      { type: 'transfer', fromId: 'ada', toId: 'bob', amount: 10, assetId },
      { type: 'withdraw', userId: 'bob', amount: 4, assetId },
    ]);
    expect(results).toMatchObject([10, 0, 6].map((funds) => ({ funds, assetId })));
    expect(events[1].wallets).toEqual([
      { userId: 'ada', change: -10, balance: 0, assetId },
      { userId: 'bob', change: 10, balance: 10, assetId },
    ]);
    const users = await Promise.all(['ada', 'bob'].map((id) => shop.client.user(id, { lists: false })));
    expect(users.map(({ funds, assets }) => [funds, Object.entries(assets)])).toEqual([
      [7, []],
      [0, [[assetId, 6]]],
    ]);
    expect((await shop.client.assets()).items).toEqual([{ assetId, supply: 6 }]);
  },
);

test('a supply stays within 2^53-1, whoever holds it', async () => {
  await shop.given([asset('gem'), user('ada'), user('bob'), deposit('ada', MAX, 'gem')]);
  expect(await shop.run([deposit('bob', 1, 'gem')])).toMatchObject([{ reason: 'overflow', assetId: 'gem' }]);
});

test('a user with very many assets is read without them, and they are paged', async () => {
  await shop.given([user('ada'), ...times(5_001, (i) => [asset(`a${i}`), deposit('ada', 2, `a${i}`)]).flat()]);
  expect(await shop.client.user('ada')).not.toHaveProperty('assets');
  const holdings = await allPages((cursor) => shop.client.holdings({ userId: 'ada', limit: 1_000, cursor }));
  expect(new Set(holdings.filter(({ amount }) => amount === 2).map(({ assetId }) => assetId)).size).toBe(5_001);
});
