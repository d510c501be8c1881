/*
 * Shops that began in format 1 hold what is spelled out here. If one of these tests fails, a command sent again after an upgrade
 * would conflict with itself, or old data would be misread: undo the change, or raise FORMAT and migrate.
 */
import { parseCommand } from '../../src/contract/parse.js';
import { eventOf } from '../../src/rules/events.js';
import { orderIn } from '../../src/rules/orders/tables.js';
import { viewOrder } from '../../src/rules/orders/views.js';
import { acceptedIn } from '../../src/rules/results.js';
import { asShopper } from '../../src/rules/users/shoppers.js';
import { format1DigestOf } from '../../src/store/format-1-digest.js';
import { parseEntry } from '../../src/store/journal.js';
import { decidedAtMs, rejectionIn } from '../../src/store/records.js';

test.each([
  ['o[@LeccR<o', { type: 'create-user', userId: 'ada' }],
  ['j`SIB]EY=3', { type: 'deposit', userId: '🦊', amount: 9007199254740991, metadata: { id: 'x', b: '' } }],
  ['WX6C8NCUXB', { type: 'create-sale', saleId: 's', stock: 3 }],
  [
    'DRV>bQ\\`GC',
    { type: 'update-sale', saleId: 's', paused: true, endsAt: null, startsAt: '2030-01-01T10:00:00+01:00' },
  ],
  ['G6RP`LQ<f9', { type: 'adjust-stock', saleId: 's', delta: -1 }],
  ['_0n<ORFUTA', { type: 'add-codes', saleId: 's', codes: ['A', 7] }],
  ['GMC0fbKcMj', { type: 'place-order', userId: 'ada', lines: [{ saleId: 's', quantity: 2 }] }],
])('the digest %s belongs to %j', (digest, command) => {
  expect(format1DigestOf(parseCommand({ id: 'any', ...command }))).toBe(digest);
});

const DIGEST = '0123456789';
const STAMP = '0o5uatc00';
const PACKED =
  'R\tada\t3\t1893456000000\t2000\t60000\t90000\t20\t{"codes":["A"],"metadata":{"k":"v"}}\ts\t2\t10\tt\t1\t5';
const ORDER = {
  orderId: 'o',
  userId: 'ada',
  state: 'refunded',
  restocked: true,
  lines: [
    { saleId: 's', quantity: 2, price: 10 },
    { saleId: 't', quantity: 1, price: 5 },
  ],
  total: 25,
  walletTotal: 20,
  createdAt: '2030-01-01T00:00:00.000Z',
  updatedAt: '2030-01-01T00:00:02.000Z',
  codes: ['A'],
  metadata: { k: 'v' },
};

/** What each of some letters stands for, as one line. */
const meanings = (letters, decode) => [...letters].map(decode).join(' ');

test('an accepted command', () => {
  const record = `${DIGEST}d${STAMP}{"userId":"ada","funds":5}`;
  expect(acceptedIn('c', record)).toEqual({ id: 'c', type: 'deposit', status: 'accepted', userId: 'ada', funds: 5 });
  expect(decidedAtMs(record)).toBe(Date.parse('2030-01-01T00:00:00Z'));
  expect(meanings('udwgvlLpPmsSakocexr', (letter) => rejectionIn('c', `${DIGEST}${letter}${STAMP}a[]`).type)).toBe(
    'create-user deposit withdraw grant-item revoke-item list-item cancel-listing purchase-item purchase-cheapest ' +
      'create-campaign create-sale update-sale adjust-stock add-codes place-order confirm-order extend-hold ' +
      'cancel-order refund-order',
  );
});

test.each([
  'a user_exists userId',
  'b unknown_user userId',
  'c insufficient_funds userId funds required',
  'd already_owned userId itemId',
  'e already_listed itemId price',
  'f not_owned userId itemId',
  'g not_listed itemId',
  'h own_listing itemId',
  'i price_above_max price maxPrice',
  'j campaign_exists campaignId',
  'k unknown_campaign campaignId',
  'l sale_exists saleId',
  'm unknown_sale saleId',
  'n wrong_sale_kind saleId kind',
  'o stock_in_use saleId available',
  'p duplicate_code saleId index',
  'q not_started saleId startsAt',
  'r ended saleId endsAt',
  's paused saleId',
  't limit_reached saleId limit used campaignId',
  'u sold_out saleId available',
  'v too_many_codes limit',
  'w unknown_order orderId',
  'x order_held orderId',
  'y order_confirmed orderId',
  'z order_cancelled orderId',
  'A order_expired orderId',
  'B order_refunded orderId',
  'C overflow saleId userId',
])('a rejection, with its facts by position: %s', (row) => {
  const [letter, reason, ...facts] = row.split(' ');
  expect(rejectionIn('c', `${DIGEST}o${STAMP}${letter}${JSON.stringify(facts.map((_, i) => i))}`)).toEqual({
    ...{ id: 'c', type: 'place-order', status: 'rejected', reason },
    ...Object.fromEntries(facts.map((fact, i) => [fact, i])),
  });
});

test('an order, and its first result', () => {
  const record = `${DIGEST}o${PACKED}`;
  expect(viewOrder(orderIn('o', record))).toEqual(ORDER);
  expect(orderIn('o', record)).toMatchObject({ ordinal: 3, expiresAtMs: Date.parse('2030-01-01T00:01:30Z') });
  expect(acceptedIn('o', record)).toMatchObject({
    orderState: 'held',
    total: 25,
    expiresAt: '2030-01-01T00:01:00.000Z',
  });
  expect(meanings('hcxer', (letter) => orderIn('o', `${DIGEST}o${letter}${PACKED.slice(1)}`).state)).toBe(
    'held confirmed cancelled expired refunded',
  );
});

test('a shopper', () => {
  expect(asShopper.decode('10\t1\t20\t1\tsgpu\t3\t2\t\to')).toMatchObject({
    ...{ orderCount: 10, deadlineCount: 1, heldFunds: 20, recentOrders: ['', 'o'] },
    allowances: [{ scope: 'sgpu', used: 3, pruned: 2 }],
  });
});

test('a journal entry', () => {
  const entryOf = (lines) => parseEntry(['8-0', ['at', '1893456000000', 'events', lines.join('\n')]]);
  const entry = entryOf(['g\vc\v{"by":"sam"}\v{"userId":"ada","itemId":"axe"}', `r\vd\v\vo\v20\v100\v${PACKED}`]);
  const at = '2030-01-01T00:00:00.000Z';
  expect([eventOf(entry, 0), eventOf(entry, 1)]).toEqual([
    { cursor: '7', type: 'item.granted', at, commandId: 'c', metadata: { by: 'sam' }, userId: 'ada', itemId: 'axe' },
    {
      cursor: '8',
      type: 'order.refunded',
      at,
      commandId: 'd',
      order: ORDER,
      wallets: [{ userId: 'ada', change: 20, balance: 100 }],
    },
  ]);
  expect(meanings('udwgvlLpmsSakhHcxer', (letter) => eventOf(entryOf([`${letter}\vc\v\v{}`]), 0).type)).toBe(
    'user.created funds.deposited funds.withdrawn item.granted item.revoked item.listed listing.cancelled ' +
      'item.purchased campaign.created sale.created sale.updated stock.adjusted codes.added order.held ' +
      'order.extended order.confirmed order.cancelled order.expired order.refunded',
  );
});
