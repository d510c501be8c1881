// Feeds mutated stored values to their decoders, and mutated cursors to the reads of a shop.
//   node test/fuzz/stored.js <Redis URL> <shop>
import { createClient } from '../../dist/client/index.js';
import { keysOf } from '../../dist/contract/names.js';
import { parseCommand } from '../../dist/contract/parse.js';
import { Session } from '../../dist/redis/session.js';
import { parseHead } from '../../dist/store/head.js';
import { journal } from '../../dist/store/journal.js';
import { itemsIn } from '../../dist/store/list.js';
import { bucketOf, prunedIds } from '../../dist/store/id-sets.js';
import { tables } from '../../dist/store/table.js';
import { eventIn, viewEvent } from '../../dist/tables/events.js';
import { viewOffer } from '../../dist/tables/offers.js';
import { viewOrder } from '../../dist/tables/order-views.js';
import { orders } from '../../dist/tables/orders.js';
import { viewPromotion } from '../../dist/tables/promotions.js';
import { conflictWith, viewResult } from '../../dist/tables/results.js';
import { viewSale } from '../../dist/tables/sales.js';
import { seeded } from '../support/random.js';
import { mutateText, mutateValue } from './mutate.js';

const random = seeded('stored');
const [url, shop] = process.argv.slice(2);
const session = await Session.open({ url }, shop);
const rowsOf = async (table) => Object.entries(await session.redis.hgetall(table.key(keysOf(shop)))).sort();

const COMMAND = parseCommand({ id: 'o', type: 'place-order', userId: 'ada', lines: [{ saleId: 's', quantity: 1 }] });
const ORDER = orders.decode(...(await rowsOf(orders))[0]);
/** A short rejection has 32 characters before its JSON. */
function json(text, at = /^[[{"]/.test(text) ? 0 : 32) {
  if (!random.chance(0.5)) return text;
  return text.slice(0, at) + JSON.stringify(mutateValue(random, JSON.parse(text.slice(at))));
}
const replay = (row) => row.digest && [conflictWith(row, COMMAND, 'digest', () => undefined), viewResult(row)];

/** How the rows of some tables are used, beside being stored again. */
const uses = {
  orders: (order) => [viewOrder(order), replay(order)],
  results: replay,
  rejections: replay,
  sales: (sale) => [viewSale(sale, []), itemsIn(sale.orders)],
  users: (user) => [itemsIn(user.events), itemsIn(user.orders)],
  offers: viewOffer,
  promotions: viewPromotion,
};

/** For each kind of value: how to make a good one, and how it is used. */
const stored = {
  head: [() => random.pick(['7:a-b', '8.123456789:4:a-b']), parseHead],
  bucket: [
    () => 'AAAABtzzzzzzzz'.repeat(3),
    (text) => prunedIds.fingerprintsIn(prunedIds.buckets.decode('0', text).fingerprints).map((it) => bucketOf(it, 9)),
  ],
  size: [() => json('[100,5]'), (text) => bucketOf('AAAABtzzzzzzzz', prunedIds.size.decode('size', text).buckets)],
};

const lines = (await rowsOf(journal)).flatMap((page) => journal.decode(...page).lines).slice(0, 60);
stored.events = [
  () => `123456789:1893456000000\n${json(random.pick(lines))}`,
  (text) => viewEvent(eventIn(journal.decode('8'.padStart(16, '0'), text), 0), () => ORDER),
];

for (const table of tables.filter((it) => it !== journal)) {
  const rows = await rowsOf(table);
  if (rows.length === 0) continue;
  const use = (row) => [table.encode(row), uses[table.name]?.(row)];
  stored[table.name] = [() => json(random.pick(rows)[1]), (text) => use(table.decode(rows[0][0], text))];
}
session.close();

const tally = {};
const count = (kind, outcome) => (tally[kind] ??= { read: 0, refused: 0 })[outcome]++;
const fail = (kind, text, cause) => {
  throw new Error(`${kind}: ${JSON.stringify(text.slice(0, 300))}`, { cause });
};

for (const [kind, [make, use]] of Object.entries(stored)) {
  for (let round = 0; round < 2_000; round++) {
    const text = random.chance(0.8) ? mutateText(random, make()) : make();
    try {
      if (JSON.stringify(use(text)).length > 1_000 + 40 * text.length) throw new RangeError('It swelled');
      count(kind, 'read');
    } catch (error) {
      // Any other class of error comes from the language, and not from a check.
      if (error.constructor !== Error) fail(kind, text, error);
      count(kind, 'refused');
    }
  }
}

const client = createClient({ url, shop });
const userId = 'ada';
const queries = [
  ...['sales', 'market', 'events', 'assets'].map((read) => [read, {}]),
  ...['orders', 'items', 'listings', 'offers', 'holdings'].map((read) => [read, { userId }]),
  ['orders', { saleId: 'gig' }],
  ['orders', { saleId: 'box', state: 'waiting' }],
  ['seats', { quotaId: 'stalls' }],
  ['promotions', { saleId: 'gig' }],
];
for (const [read, query] of queries) {
  const kind = `${read} cursor for ${JSON.stringify(query)}`;
  const good = (await client[read]({ ...query, limit: 1 })).cursor;
  const inside = Buffer.from(good, 'base64url').toString();
  for (let round = 0; round < 150; round++) {
    const cursor =
      read === 'events' || random.chance(0.2)
        ? mutateText(random, good)
        : Buffer.from(mutateText(random, inside)).toString('base64url');
    await client[read]({ ...query, cursor, limit: 3 }).then(
      ({ items }) => (items.length <= 3 ? count(kind, 'read') : fail(read, cursor)),
      (error) => (/^(invalid|cursor_)/.test(error.code) ? count(kind, 'refused') : fail(read, cursor, error)),
    );
  }
}
await client.close();
console.log(JSON.stringify(tally));
