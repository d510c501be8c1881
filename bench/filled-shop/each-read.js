import assert from 'node:assert/strict';
import { connect } from '../../dist/client/index.js';
import { lists, lookUps } from '../../dist/contract/reads.js';
import { assets, campaigns, EVERYONE, sales, UNRESERVED, users } from '../busy-shop.js';
import { order, SALE } from '../commands.js';
import { httpCaller } from '../drivers/http.js';
import { medianMs } from '../load.js';
import { KIND, members, REGULAR } from './fill.js';

const CALLS = 25;
const declared = { ...lookUps, ...lists };

/** What each read is asked for: an id or a query. A label starts with the name of its read. */
async function questions(client) {
  const userId = REGULAR;
  const [{ orderId }] = (await client.orders({ userId })).items;
  const [{ offerId }] = (await client.offers({ userId })).items;
  const { cursor } = await client.market({ limit: 1_000 });
  const [{ seat }] = (await client.seats({ quotaId: UNRESERVED })).items;
  await client.send(order('payer', { id: 'paid', payment: { ref: 'charge', amount: 500 } }));
  return {
    result: orderId,
    user: users.at(-1),
    'user with 2,000 items and listings': userId,
    users: { prefix: 'trader-9' },
    campaign: campaigns[0],
    campaigns: {},
    sale: SALE,
    quota: UNRESERVED,
    promotion: EVERYONE,
    order: orderId,
    asset: assets[0],
    offer: offerId,
    items: { userId },
    inventory: { userId },
    listings: { userId },
    market: { cursor },
    'market of one item': { itemId: 'stock-7' },
    'market of one kind': { kind: KIND },
    sales: { prefix: 'shelf-9' },
    quotas: {},
    seat: { quotaId: UNRESERVED, seat },
    seats: { quotaId: UNRESERVED },
    'seats that are sold': { quotaId: UNRESERVED, state: 'sold' },
    promotions: { saleId: sales[0] },
    'orders of a user': { userId },
    'orders of a sale': { saleId: SALE },
    'orders of a sale, by state': { saleId: SALE, state: 'confirmed' },
    'orders of a charge': { paymentRef: 'charge' },
    assets: {},
    holdings: { userId: users[0] },
    offers: { userId },
    books: {},
    book: { assetId: 'gem' },
    rows: { table: 'wheel.spins' },
    events: {},
    'events of a user': { userId: members[0] },
    'events of a user, newest first': { userId: members[0], newestFirst: true },
  };
}

const nameOf = (label) => label.split(' ')[0];

/** The median time of each read, through the client and over HTTP. */
export async function eachRead({ redisUrl, url, apiKey }) {
  const client = await connect({ url: redisUrl });
  const http = httpCaller(url, apiKey);
  const asked = await questions(client);
  assert.deepEqual(
    new Set(Object.keys(asked).map(nameOf)),
    new Set(Object.keys(declared)),
    'Each read needs a question',
  );

  const figures = { client: {}, http: {} };
  for (const [label, question] of Object.entries(asked)) {
    const name = nameOf(label);
    const rest = name in lookUps ? `/${question}` : `?${new URLSearchParams(question)}`;
    const ways = {
      client: () => (name === 'rows' ? client.rows(question.table) : client[name](question)),
      http: () => http.get(`/v1/shops/main/${declared[name].path}${rest}`),
    };
    const answer = await ways.client();
    assert.ok(answer && (name in lookUps || (answer.items ?? answer.bids)?.length !== 0), `${label} gives nothing`);
    assert.deepEqual(await ways.http(), JSON.parse(JSON.stringify(answer)));
    for (const [via, read] of Object.entries(ways)) figures[via][label] = await medianMs(CALLS, read);
  }
  http.close();
  await client.close();
  return figures;
}
