// Feeds mutated stored values to their decoders, and mutated cursors to the reads of a shop.
//   node test/fuzz/stored.js <Redis URL> <shop>
import { createClient } from '../../dist/client/index.js';
import { parseCommand } from '../../dist/contract/parse.js';
import { eventOf } from '../../dist/rules/events.js';
import { packOrder, unpackOrder } from '../../dist/rules/orders/packed-order.js';
import { viewOrder } from '../../dist/rules/orders/views.js';
import { changeOfLine } from '../../dist/rules/orders/order-events.js';
import { vouchers } from '../../dist/rules/promotions/tables.js';
import { seats } from '../../dist/rules/quotas/seats.js';
import { acceptedIn } from '../../dist/rules/results.js';
import { conflictWith } from '../../dist/rules/used-ids.js';
import { asShopper } from '../../dist/rules/users/shoppers.js';
import { parseHead } from '../../dist/store/head.js';
import { parseEntry } from '../../dist/store/journal.js';
import { asBucket, asSize, bucketOf, fingerprintsIn } from '../../dist/store/pruned-ids.js';
import { rejectionIn } from '../../dist/store/records.js';
import { seeded } from '../support/random.js';
import { mutateText, mutateValue } from './mutate.js';

const random = seeded('stored');
const STAMP = '0o5uatc00';
const EXTRAS = { codes: ['A'], metadata: { k: 'v' }, seat: 1, total: 4 };
const RETURNED = { _seats: [['A1', 'A2']], currency: 'gem', refundedLines: [{ saleId: 's', quantity: 1, price: 10 }] };
const PLACING = { userId: 'ada', holdMs: 0, result: { orderId: 'o', orderState: 'confirmed', total: 5 } };
const COMMAND = parseCommand({ id: 'o', type: 'place-order', userId: 'ada', lines: [{ saleId: 's', quantity: 1 }] });

const json = (value) => JSON.stringify(random.chance(0.5) ? mutateValue(random, value) : value);
const digest = () => random.pick(['0123456789', '0123456789o~0123456789ab']);
function packed() {
  const extras = random.pick(['', json(EXTRAS), json({ placing: PLACING }), json(RETURNED)]);
  return `${random.pick(['R', 'h', 'shipped'])}\tada\t3\t1893456000000\t2000\t60000\t90000\t20\t${extras}\ts\t2\t10`;
}
const eventsIn = (entry) => entry.lines.map((_, i) => eventOf(entry, i));

/** For each kind of value: how to make a good one, and how it is used. */
const stored = {
  accepted: [
    () => digest() + random.pick([`o${packed()}`, `d${STAMP}${json({ funds: 5 })}`, `*${STAMP}${json({ type: 'x' })}`]),
    (text) => [conflictWith(text, acceptedIn, COMMAND), acceptedIn('o', text)],
  ],
  rejection: [
    () => digest() + random.pick([`o${STAMP}u${json(['s', 0])}`, `*${STAMP}${json({ type: 'x', reason: 'y' })}`]),
    (text) => [conflictWith(text, rejectionIn, COMMAND), rejectionIn('o', text)],
  ],
  order: [packed, (text) => [viewOrder(unpackOrder('o', text)), packOrder(unpackOrder('o', text))]],
  events: [
    () => `123456789:g\vc\v{"by":"sam"}\v${json({ userId: 'ada' })}\nr\vd\v\vo\v20\v100\v${packed()}\v{"more":1}`,
    (text) => eventsIn(parseEntry(['8-0', ['at', '0', 'tagged', text]])),
  ],
  split: [
    () => `order.transferred\vt\v\vt\v\v\v${packed()}\v${json({ fromId: 'bob' })}\v${packed()}\vo\v${packed()}`,
    (text) => [changeOfLine(text), eventsIn({ first: 8, tag: '', atMs: 0, lines: [text] })],
  ],
  seat: [() => '12\tsold\to', (text) => seats.codec.encode(seats.codec.decode(text))],
  voucher: [() => 'fans\t2\t1', (text) => vouchers.codec.encode(vouchers.codec.decode(text))],
  eventTime: [() => '1893456000000', (text) => eventsIn(parseEntry(['8-0', ['at', text, 'events', 'g\vc\v\v{}']]))],
  shopper: [() => '10\t1\t20\t1\tsgpu\t3\t2\t\to', (text) => asShopper.encode(asShopper.decode(text))],
  head: [() => random.pick(['7:a-b', '8.123456789:4:a-b']), parseHead],
  bucket: [
    () => 'AAAABtzzzzzzzz'.repeat(3),
    (text) => fingerprintsIn(asBucket.decode(text)).map((it) => bucketOf(it, 9)),
  ],
  size: [() => '100\t5', (text) => bucketOf('AAAABtzzzzzzzz', asSize.decode(text).buckets)],
};

const tally = {};
const count = (kind, outcome) => (tally[kind] ??= { read: 0, refused: 0 })[outcome]++;
const fail = (kind, text, cause) => {
  throw new Error(`${kind}: ${JSON.stringify(text.slice(0, 300))}`, { cause });
};

for (const [kind, [make, use]] of Object.entries(stored)) {
  for (let round = 0; round < 3_000; round++) {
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

const [url, shop] = process.argv.slice(2);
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
