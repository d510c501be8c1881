import assert from 'node:assert/strict';
import { median, runTasks, timeMs } from '../load.js';
import { MAIN } from '../stage.js';
import { createSale, createUser, grant, list, order, SALE, times } from '../commands.js';

const ROUNDS = 21;
const PAGE = { limit: 25 };
const REGULAR = 'regular';
const shelf = (i) => `shelf-${i}`;

/** Half of the orders are of one sale, and one in 200 is one user's. The rest are spread over all sales. */
async function fill({ send, setUp }, { sales, orders }) {
  const saleOf = (saleId) => createSale({ saleId, stock: orders, perUserLimit: undefined, payment: 'wallet' });
  const external = (saleId) => ({ ...saleOf(saleId), payment: 'external' });
  const offer = (i) => ({ type: 'place-offer', id: `offer-${i}`, userId: REGULAR, side: 'buy', assetId: 'gem' });
  await setUp([
    createUser(REGULAR),
    saleOf('club'),
    ...[SALE, ...times(sales, shelf)].map(external),
    { type: 'create-asset', id: 'gem', assetId: 'gem' },
    ...times(1_000, (i) => ({ ...offer(i), quantity: 1, price: i + 1 })),
    ...times(2_000, (i) => grant(REGULAR, `item-${i}`)),
    ...times(1_000, (i) => list(REGULAR, `item-${i}`, i + 1)),
  ]);
  function place(_, i) {
    const [userId, saleId] = i % 200 === 0 ? [REGULAR, 'club'] : [`buyer-${i}`, i % 2 ? SALE : shelf((i / 2) % sales)];
    return send(order(userId, { lines: [{ saleId, quantity: 1 }] }));
  }
  assert.equal((await runTasks(place, send, 0, orders, 4_000)).accepted, orders);
}

/** Times the requests that each view of the console makes, in a large shop. */
export async function consoleViews(stage, contender, settings) {
  await fill(contender, settings);
  const { url } = await stage.start(MAIN, ['serve'], { settings: { PORT: '0', STOCKADE_ROLE: 'api' } });
  async function get(read, query = {}) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));
    const headers = { authorization: `Bearer ${stage.apiKey}` };
    const response = await fetch(`${url}/admin/api/shops/main/${read}?${given}`, { headers });
    assert.equal(response.status, 200);
    return response.json();
  }
  const all = (...reads) => Promise.all(reads.map((read) => get(...read)));
  /** As the page does when a filter matches nothing: it goes on to the end of the list. */
  async function toTheEnd(read, query) {
    let cursor;
    do ({ cursor } = await get(read, { ...query, cursor }));
    while (cursor);
  }

  const userId = REGULAR;
  const history = ['events', { userId, newestFirst: true, ...PAGE }];
  const [{ orderId }] = (await get('orders', { userId, ...PAGE })).items;
  const kinds = ['order', 'sale', 'offer', 'quota', 'promotion', 'asset', 'result'];
  const lists = ['orders', 'holdings', 'items', 'listings', 'offers'].map((read) => [read, { userId, ...PAGE }]);
  /** Each view's requests, in the waves in which it makes them. */
  const views = {
    overview: [[['figures'], ['events', { cursor: 'now' }]], [['sales', PAGE]]],
    sales: [[['sales', { prefix: 'shelf-9', ...PAGE }]]],
    sale: [[['sale', { id: SALE }]], ['orders', 'promotions'].map((read) => [read, { saleId: SALE, ...PAGE }])],
    user: [[['user', { id: userId, lists: false }]], [...lists, history]],
    order: [[['order', { id: orderId }]], [history]],
    search: [[['user', { id: orderId, lists: false }], ...kinds.map((kind) => [kind, { id: orderId }])]],
    market: [['market', 'books', 'assets'].map((read) => [read, PAGE])],
    book: [[25, 25, 25], [100], [400], [1_000]].map((wave) => wave.map((limit) => ['book', { assetId: 'gem', limit }])),
    health: [[['health'], ['failed-jobs', PAGE]]],
  };

  const figures = {};
  for (const [view, waves] of Object.entries(views)) {
    async function load() {
      for (const wave of [[['status']], ...waves]) await all(...wave);
    }
    const samples = [];
    for (let round = 0; round < ROUNDS; round++) samples.push(await timeMs(load));
    figures[`${view}Ms`] = median(samples);
  }
  return {
    ...figures,
    slowestViewMs: Math.max(...Object.values(figures)),
    searchAllSalesMs: await timeMs(() => toTheEnd('sales', { limit: 1_000 })),
    searchAllOrdersMs: await timeMs(() => toTheEnd('orders', { saleId: SALE, state: 'refunded', ...PAGE })),
  };
}
