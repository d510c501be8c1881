import assert from 'node:assert/strict';
import { orderState } from '../../dist/contract/subjects/orders.js';
import { SALE_STATES } from '../../dist/server/console/answers.js';
import { buyer, createSale, order, randomId, SALE, times, withId } from '../commands.js';
import { assertAccepted, medianMs } from '../load.js';
import { REGULAR } from './fill.js';

const ROUNDS = 5;
const PAGE = { limit: 25 };
const [HALL, SHOW, TOUR] = ['console-hall', 'console-show', 'console-tour'];

/** A hall of 2,000 seats, and a page of refunds that lie far apart among the hot sale's orders. */
async function prepare({ client, setUp }, orders) {
  const rows = times(40, (row) => ({ row: `R${row}`, seats: times(50, (i) => `R${row}-${i}`) }));
  await setUp([
    withId({ type: 'create-campaign', campaignId: TOUR, perUserLimit: 1_000 }),
    withId({ type: 'create-quota', quotaId: HALL, kind: 'seats' }),
    ...rows.map((row) => withId({ type: 'add-seats', quotaId: HALL, ...row })),
    createSale({ saleId: SHOW, quotaIds: [HALL], campaignId: TOUR, perUserLimit: undefined }),
    order(REGULAR, {
      id: 'tickets',
      lines: [{ saleId: SHOW, quantity: 900 }],
      payment: { ref: 'tickets', amount: 450_000 },
    }),
  ]);
  const pages = times(30, (i) =>
    client.orders({ userId: buyer(Math.floor((i * orders) / 300) * 10 + 3), saleId: SALE }),
  );
  const found = (await Promise.all(pages)).flatMap(({ items }) => items);
  assert.ok(found.length > PAGE.limit);
  await setUp(found.map(({ orderId }) => withId({ type: 'refund-order', orderId, restock: true })));
}

/** Times the requests that each view of the console makes, each filter, and the dry runs of its forms. */
export async function consoleViews({ url, apiKey }, contender, { orders }) {
  await prepare(contender, orders);
  async function call(path, body, query = '') {
    const headers = { authorization: `Bearer ${apiKey}`, 'content-type': 'application/json', 'x-query': query };
    const request = { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) };
    const response = await fetch(new URL(path, `${url}/admin/api/shops/main/`), request);
    assert.equal(response.status, 200, path);
    return response.json();
  }
  const get = (read, query = {}) =>
    call(
      read,
      undefined,
      String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined))),
    );

  /* Each of these gives one request, or as many as the page makes in a row. */
  const one = (read, query) => () => get(read, query);
  const post = (path, body) => () => call(path, { id: randomId(), ...body });
  /** As the page does, it goes on until it has a page or the list ends. */
  const list = (read, query) => async () => {
    let [cursor, { limit }] = [undefined, PAGE];
    do {
      const page = await get(read, { ...query, limit, cursor });
      [cursor, limit] = [page.cursor, limit - page.items.length];
    } while (cursor && limit > 0);
  };

  const userId = REGULAR;
  const history = (more) => one('events', { userId, newestFirst: true, ...PAGE, ...more });
  const [, { orderId }] = (await get('orders', { userId, ...PAGE })).items;
  const [{ offerId }] = (await get('offers', { userId, ...PAGE })).items;
  const user = one('user', { id: userId, lists: false });
  const seatMap = (state) => one('seat-map', { quotaId: HALL, state, limit: 1_000 });
  const ofSale = (saleId) => [list('orders', { saleId }), list('promotions', { saleId })];
  const kinds = ['order', 'sale', 'offer', 'quota', 'campaign', 'promotion', 'asset', 'result'];
  const search = (id) => [
    ...kinds.map((kind) => one(kind, { id })),
    () => get('user', { id, lists: false }).then(one('orders', { userId: id, limit: 1 })),
    one('books', { assetId: id }),
    one('failed-jobs', { id, limit: 1 }),
    one('orders', { paymentRef: id, limit: 1 }),
    list('seats-named', { id }),
    post('voucher', { code: id }),
  ];
  const usersLike = (id) => () => get('users', { prefix: id, ...PAGE }).then(one('buyers', { id }));
  const lines = [{ saleId: SHOW, quantity: 1 }];

  /** Each view's requests, in the waves in which it makes them. */
  const views = {
    overview: [
      [one('figures'), one('events', { cursor: 'now' }), one('sales', { limit: 3 }), one('health'), one('archive')],
      [one('selling'), one('takings', { span: 'month', hoursAhead: 0 })],
    ],
    sales: [['sales', 'quotas', 'campaigns'].map((read) => list(read))],
    sale: [[one('sale', { id: SALE })], ofSale(SALE)],
    seatedSale: [
      [one('sale', { id: SHOW })],
      [...ofSale(SHOW), one('quota', { id: HALL }), one('campaign', { id: TOUR })],
      [seatMap()],
    ],
    quota: [[one('quota', { id: HALL })], [seatMap(), list('sales', { quotaId: HALL })]],
    campaign: [[one('campaign', { id: TOUR })], [list('sales', { campaignId: TOUR })]],
    users: [[list('users')]],
    user: [
      [user],
      [...['orders', 'holdings', 'items', 'listings', 'offers'].map((read) => list(read, { userId })), history()],
    ],
    order: [[one('order', { id: orderId })], [history()], [history({ limit: 100 })]],
    payment: [[list('orders', { paymentRef: 'tickets' })]],
    offer: [[one('offer', { id: offerId })], [history()], [history({ limit: 100 })]],
    command: [[one('result', { id: orderId })], [one('order', { id: orderId })]],
    door: [
      [one('order', { id: 'tickets' })],
      [one('sale', { id: SHOW })],
      [post('commands', { type: 'fulfil-order', orderId: 'tickets', lines })],
    ],
    search: [search(orderId)],
    searchForSeat: [search('R7-7'), [usersLike('R7-7')]],
    searchInVain: [search('nothing'), [usersLike('nothing'), list('sales', { contains: 'nothing' })]],
    market: [[...['market', 'books', 'assets'].map((read) => list(read)), one('fee')]],
    book: [[25, 25, 25], [100], [400], [1_000]].map((wave) =>
      wave.map((limit) => one('book', { assetId: 'gem', limit })),
    ),
    table: [[one('plugins')], [list('rows', { table: 'wheel.spins' })]],
    shops: [[one('../../shop-list', PAGE)]],
    health: [[one('health'), list('failed-jobs')], [one('archive')]],
  };
  const filters = {
    ...Object.fromEntries([
      ...orderState.options.map((state) => [`${state} orders`, list('orders', { saleId: SALE, state })]),
      ...SALE_STATES.map((state) => [`${state} sales`, list('sales', { state })]),
    ]),
    'sales by id': list('sales', { contains: 'F-999' }),
    'sales by id and state': list('sales', { contains: 'shelf', state: 'paused' }),
    'held seats': seatMap('held'),
    'users by id': list('users', { prefix: 'trader-9' }),
    'listings by item': list('market', { itemId: 'stock-7' }),
  };
  const dryRuns = {
    refund: { type: 'refund-order', orderId, restock: true },
    restock: { type: 'adjust-stock', saleId: SALE, delta: 1 },
    end: { type: 'update-sale', saleId: SALE, endsAt: '2001-01-01T00:00Z' },
    'cancel a small sale': { type: 'cancel-sale', saleId: SHOW },
    'a plug-in': { type: 'wheel.spin', userId },
  };

  async function timed(all, run, rounds = ROUNDS) {
    const figures = {};
    for (const [name, it] of Object.entries(all)) figures[name] = await medianMs(rounds, () => run(it));
    return figures;
  }
  async function load(waves) {
    for (const wave of [[one('status')], ...waves]) await Promise.all(wave.map((request) => request()));
  }
  const dryRun = async (command) => assertAccepted((await post('dry-runs', command)()).result);
  const ms = {
    views: await timed(views, load),
    filters: await timed(filters, (request) => request()),
    dryRuns: await timed(dryRuns, dryRun),
  };
  const slowest = (figures, kind = '') =>
    Math.max(...Object.keys(figures).flatMap((name) => (name.includes(kind) ? figures[name] : [])));
  return {
    ...ms,
    slowestViewMs: slowest(ms.views),
    searchAllSalesMs: slowest(ms.filters, 'sales'),
    searchAllOrdersMs: slowest(ms.filters, 'orders'),
    slowestDryRunMs: slowest(ms.dryRuns),
    ...(await timed({ cancelHotSaleMs: { type: 'cancel-sale', saleId: SALE } }, dryRun, 1)),
  };
}
