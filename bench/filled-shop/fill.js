import {
  buyer,
  createSale,
  createUser,
  grant,
  list,
  order,
  PLENTY,
  priceOf,
  SALE,
  times,
  trader,
  withId,
} from '../commands.js';
import { runAccepted, sendAll } from '../load.js';
import { workloads } from '../workloads.js';

/** A user with 1,000 items, listings and offers each, and one order in 200. */
export const REGULAR = 'regular';
/** They have as many orders each in a shop of any size. */
export const members = times(100, (i) => `member-${i}`);
export const ORDERS_EACH = 200;

const YEAR_MS = 365 * 86_400_000;
const ITEM_IDS = 1_000;
/** All the listings but the regular's are of this kind. */
export const KIND = 'sword';
const CLUB = 'club';
const shelf = (i) => `shelf-${i}`;
const from = (saleId) => ({ lines: [{ saleId, quantity: 1 }] });

/** Most orders are of the hot sale, and a tenth are spread over the other sales. */
export async function fill({ send, setUp }, { orders, listings, sales }) {
  const offer = (i) =>
    withId({ type: 'place-offer', userId: REGULAR, side: 'buy', assetId: 'gem', quantity: 1, price: i + 1 });
  await setUp([
    ...workloads.hot.setUp(),
    ...[CLUB, ...times(sales, shelf)].map((saleId) => createSale({ saleId, stock: PLENTY, perUserLimit: undefined })),
    createUser(REGULAR),
    ...workloads.market.setUp(0),
    withId({ type: 'create-asset', assetId: 'gem' }),
    withId({ type: 'create-asset', assetId: 'gems' }),
    ...times(1_000, (i) => withId({ type: 'wheel.spin', userId: trader(i) })),
    ...times(1_000, offer),
    ...times(2_000, (i) => grant(REGULAR, `relic-${i}`)),
    ...times(1_000, (i) => list(REGULAR, `relic-${i}`, i + 1)),
  ]);

  // The hot sale's oldest orders are in states that no other has.
  const hold = (id, holdMs) => order(id, { id, holdMs });
  await setUp([hold('old-held', YEAR_MS), hold('old-expired', 1), hold('old-cancelled', YEAR_MS)]);
  await setUp([withId({ type: 'cancel-order', orderId: 'old-cancelled' })]);

  const every = Math.floor(orders / (members.length * ORDERS_EACH));
  await sendAll(send, orders, (i) => {
    const member = i % every === 0 && members[(i / every) % members.length];
    if (member) return order(member, { ...from(CLUB), metadata: { email: `${member}@example.com` } });
    if (i % 200 === 1) return order(REGULAR, from(CLUB));
    return order(buyer(i), from(i % 10 === 5 ? shelf(Math.floor(i / 10) % sales) : SALE));
  });

  async function listOne(_, i) {
    const [sellerId, itemId] = [trader(Math.floor(i / ITEM_IDS) * 7), `stock-${i % ITEM_IDS}`];
    await send({ ...grant(sellerId, itemId), kind: KIND });
    return send(list(sellerId, itemId, priceOf(i)));
  }
  await runAccepted(listOne, send, 0, listings);
}
