import assert from 'node:assert/strict';
import { SALE } from '../commands.js';
import { medianMs, timeMs } from '../load.js';
import { REGULAR } from './fill.js';

const ROUNDS = 11;
const PAGE = { limit: 25 };

/** Times the requests that each view of the console makes. */
export async function consoleViews({ url, apiKey }) {
  async function get(read, query = {}) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));
    const headers = { authorization: `Bearer ${apiKey}` };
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
    figures[`${view}Ms`] = await medianMs(ROUNDS, load);
  }
  return {
    ...figures,
    slowestViewMs: Math.max(...Object.values(figures)),
    searchAllSalesMs: await timeMs(() => toTheEnd('sales', { limit: 1_000 })),
    searchAllOrdersMs: await timeMs(() => toTheEnd('orders', { saleId: SALE, state: 'refunded', ...PAGE })),
  };
}
