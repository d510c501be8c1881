import { afresh, changeFollower, earliestCursor, MIRROR, removeFollower } from '../../src/store/followers.js';
import { own } from '../faults/rig.js';
import { decide } from '../support/bare-shop.js';
import { allEvents, line, order, sale, times, user } from '../support/commerce.js';
import { storedRow } from '../support/damage.js';
import { openShop } from '../support/shop.js';
import { audit, stockade } from '../upkeep/fixtures.js';
import { prune } from './support.js';

const place = ({ redis, keys }, id, cursor) =>
  changeFollower(redis, keys, id, undefined, { cursor, target: 'somewhere', settings: '{}', ...afresh() });

/** A shop whose events each have a commit of their own. */
async function shopWith(commands) {
  const shop = await own(openShop());
  for (const command of commands) await decide(shop.workers[0].engine, [command]);
  return { shop, cursors: (await allEvents(shop.client)).map(({ cursor }) => cursor) };
}

test('a prune stops at the slowest follower and names it', async () => {
  const { shop, cursors } = await shopWith(times(6, (i) => user(`u${i}`)));
  await place(shop, 'webhook:slow', cursors[2]);
  await place(shop, 'webhook:done', cursors[5]);
  for (const dryRun of [true, false])
    expect(await prune(shop, { dryRun })).toMatchObject({ events: 3, heldBackBy: ['webhook:slow'] });
  expect(await allEvents(shop.client, cursors[2])).toHaveLength(3);
  expect((await stockade(shop, 'prune', '--unfulfilled', '--before', '0d')).stdout).toContain('Kept what webhook:slow');

  await removeFollower(shop.redis, shop.keys, 'webhook:slow');
  expect(await prune(shop)).toMatchObject({ events: 3, heldBackBy: [] });
});

test('a follower that is placed while a prune runs is refused, or keeps its events', async () => {
  const { shop, cursors } = await shopWith(times(560, (i) => user(`u${i}`)));
  const placing = [];
  const onProgress = ({ events }) => {
    if (placing.length > 0) return;
    placing.push(place(shop, 'webhook:late', cursors[events - 2]), place(shop, 'webhook:in-time', cursors[550]));
    placing[0].catch(() => undefined);
  };
  await prune(shop, { onProgress });
  await expect(placing[0]).rejects.toMatchObject({ code: 'cursor_expired' });
  expect(await placing[1]).toBe(true);
  expect(await earliestCursor(shop.redis, shop.keys)).toBe(cursors[550]);
});

test('orders whose events are gone stay until a new mirror has copied them', async () => {
  const { shop } = await shopWith([sale('gpu', { stock: 1 }), order('ada', line('gpu'), { id: 'old' })]);
  await shop.queue.add('cancel-order', { id: 'later', orderId: 'old' }, { delay: 3_600_000 });
  expect(await prune(shop)).toMatchObject({ events: 2, orders: 0 });
  await shop.queue.drain(true);
  await place(shop, MIRROR, '0');
  expect(await prune(shop)).toMatchObject({ orders: 0, heldBackBy: [MIRROR] });
  await removeFollower(shop.redis, shop.keys, MIRROR);
  expect(await prune(shop)).toMatchObject({ orders: 1 });
  expect((await storedRow(shop.redis, shop.keys, 'sales', 'gpu')).orders).toBe('');
});

test('the events of a pruned order read the same for as long as a follower holds them back', async () => {
  const { shop, cursors } = await shopWith([
    sale('gpu', { stock: 1 }),
    order('ada', line('gpu'), { id: 'old', metadata: { cart: '7' } }),
    { type: 'refund-order', orderId: 'old', restock: true },
  ]);
  const events = await allEvents(shop.client, cursors[0]);
  await place(shop, 'webhook:slow', cursors[0]);
  expect(await prune(shop)).toMatchObject({ events: 1, orders: 1 });
  expect([await shop.client.order('old'), await allEvents(shop.client)]).toEqual([null, events]);
  expect((await storedRow(shop.redis, shop.keys, 'sales', 'gpu')).orders).toBe('');
  expect((await audit(shop)).problems).toEqual([]);

  await removeFollower(shop.redis, shop.keys, 'webhook:slow');
  expect(await prune(shop)).toMatchObject({ events: 2, orders: 0 });
  expect(await shop.redis.exists(shop.keys.prunedOrders)).toBe(0);
});
