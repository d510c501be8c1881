/*
 * Shops already hold what is spelled out here. If one of these tests fails, a command sent again after an upgrade
 * would conflict with itself, a pruned id would run again, or data would be misread: undo the change.
 */
import { createHash } from 'node:crypto';
import { commandTypes } from '../../src/contract/commands.js';
import { parseCommand } from '../../src/contract/parse.js';
import { digestOf } from '../../src/store/digest.js';
import { parseHead } from '../../src/store/head.js';
import { bucketOf } from '../../src/store/id-sets.js';

const WINDOW = '"startsAt":"2030-01-01T00:00:00.000Z","endsAt":"2031-01-01T00:00:00.000Z"';

const CAPS = '"maxUses":1,"usesPerCode":2,"perUserLimit":3';
const LINES = '"lines":[{"saleId":"s","quantity":1,"seats":["A"]}]';

/** Every field of each command, in the order in which it is hashed. */
const hashed = {
  'create-user': '"userId":"🦊","name":"Ada","funds":1',
  'update-user': '"userId":"u","name":"Ada","frozen":false',
  deposit: '"userId":"u","amount":9007199254740991,"assetId":"a"',
  withdraw: '"userId":"u","amount":1,"assetId":"a"',
  transfer: '"fromId":"u","toId":"v","amount":1,"assetId":"a"',
  'grant-item': '"userId":"u","itemId":"i"',
  'revoke-item': '"userId":"u","itemId":"i"',
  'transfer-item': '"fromId":"u","toId":"v","itemId":"i"',
  'set-market-fee': '"basisPoints":1,"userId":"u"',
  'list-item': '"sellerId":"s","itemId":"i","price":1,"expiresAt":"2031-01-01T00:00:00.000Z"',
  'cancel-listing': '"sellerId":"s","itemId":"i"',
  'purchase-item': '"buyerId":"b","sellerId":"s","itemId":"i","maxPrice":1',
  'purchase-cheapest': '"buyerId":"b","itemId":"i","maxPrice":1',
  'create-asset': '"assetId":"a"',
  'place-offer':
    '"userId":"u","side":"buy","assetId":"a","quantity":1,"price":2,"currency":"c","expiresAt":"2031-01-01T00:00:00.000Z","immediate":true,"offerId":"o"',
  'cancel-offer': '"offerId":"o"',
  'create-campaign': '"campaignId":"c","perUserLimit":1',
  'update-campaign': '"campaignId":"c","perUserLimit":1',
  'create-sale': `"saleId":"s","kind":"counted","stock":1,"price":2,"payment":"wallet","perUserLimit":3,"campaignId":"c",${WINDOW},"paused":true,"currency":"a","quotaIds":["r","q"],"needsVoucher":true,"raffle":true`,
  'update-sale': `"saleId":"s","paused":null,"perUserLimit":1,${WINDOW},"price":2`,
  'adjust-stock': '"saleId":"s","delta":-1',
  'add-codes': '"saleId":"s","codes":["B","A"]',
  'remove-codes': '"saleId":"s","codes":["B","A"]',
  'draw-raffle': '"saleId":"s","seed":"x"',
  'cancel-sale': '"saleId":"s"',
  'create-quota': '"quotaId":"q","kind":"counted","stock":1',
  'adjust-quota': '"quotaId":"q","delta":-1',
  'add-seats': '"quotaId":"q","seats":["B","A"]',
  'remove-seats': '"quotaId":"q","seats":["B","A"]',
  'create-promotion': `"promotionId":"p","saleIds":["s"],"percentOff":1,${CAPS},${WINDOW},"maxUnits":4`,
  'update-promotion': `"promotionId":"p","paused":true,${CAPS},${WINDOW},"maxUnits":null`,
  'add-vouchers': '"promotionId":"p","codes":["b","A"]',
  'remove-vouchers': '"promotionId":"p","codes":["b","A"]',
  'place-order':
    '"userId":"u","lines":[{"saleId":"s","quantity":2}],"holdMs":5,"orderId":"o","maxTotal":1,"voucher":"v","wait":true',
  'confirm-order': '"orderId":"o","revive":true',
  'extend-hold': '"orderId":"o","holdMs":5',
  'cancel-order': '"orderId":"o"',
  'amend-order': `"orderId":"o",${LINES},"maxTotal":1,"ifVersion":2`,
  'update-order': '"orderId":"o","ifVersion":2',
  'fulfil-order': `"orderId":"o",${LINES},"undo":true,"userId":"u","ifVersion":2`,
  'refund-order': `"orderId":"o","restock":true,${LINES}`,
  'transfer-order': `"orderId":"o","toId":"v",${LINES},"newOrderId":"n"`,
  transaction:
    '"commands":[{"type":"create-user","userId":"u","name":"","funds":0},{"type":"cancel-order","orderId":"o"}]',
};

const digestOfText = (text) => createHash('sha256').update(text).digest('base64url').slice(0, 22);

function spelled(value) {
  if (value === null) return '\0';
  if (typeof value !== 'object') return `${value}\t`;
  const name = (key) => (Array.isArray(value) ? '' : `${key}\v`);
  return Object.entries(value).reduceRight((rest, [key, entry]) => name(key) + spelled(entry) + rest, '\n');
}

const digestOfFields = (fields, more) => digestOfText(spelled({ ...JSON.parse(`{${fields}}`), ...more }));

test('a digest is of the fields but the id, spelled out', () => {
  const lines = [{ saleId: 's', quantity: 2 }];
  expect(digestOf(parseCommand({ type: 'place-order', id: 'c', userId: 'u', lines, metadata: { a: '\n' } }))).toBe(
    digestOfText('type\vplace-order\tuserId\vu\tlines\vsaleId\vs\tquantity\v2\t\n\nmetadata\v[["a","\\n"]]\t\n'),
  );
});

test.each([
  ['a list and a longer entry', { type: 'add-codes', saleId: 's' }, { codes: ['A', 'B'] }, { codes: ['AB'] }],
  ['null and nothing', { type: 'update-sale', saleId: 's' }, { endsAt: null }, {}],
  [
    'metadata that holds the separators',
    { type: 'cancel-sale', saleId: 's' },
    { metadata: { a: '1\tb\v2' } },
    { metadata: { a: '1', b: '2' } },
  ],
  ['metadata named id', { type: 'cancel-sale', saleId: 's' }, { metadata: { id: '1' } }, { metadata: { id: '2' } }],
  [
    'lone surrogates',
    { type: 'cancel-sale', saleId: 's' },
    { metadata: { a: '\ud800' } },
    { metadata: { a: '\ud801' } },
  ],
])('digests tell apart %s', (_, command, one, other) => {
  const digest = (fields) => digestOf(parseCommand({ id: 'c', ...command, ...fields }));
  expect(digest(one)).not.toBe(digest(other));
});

const backwards = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;

test.each(commandTypes)('the digest of %s is of a fixed text, however its fields are ordered', (type) => {
  const fields = `"type":"${type}",${hashed[type]}`;
  const command = JSON.parse(`{"id":"c",${fields}}`, backwards);
  expect(digestOf(parseCommand(command))).toBe(digestOfFields(fields));
  expect(digestOf(parseCommand({ metadata: { b: '1', a: '2', 10: '', 9: '' }, ...command }))).toBe(
    digestOfFields(fields, { metadata: '[["10",""],["9",""],["a","2"],["b","1"]]' }),
  );
});

test.each([
  [
    { type: 'grant-item', attributes: { type: 'a.b', id: 1, b: true }, kind: 'k', userId: 'u', itemId: 'i' },
    `"userId":"u","itemId":"i","kind":"k","attributes":${JSON.stringify('[["b",true],["id",1],["type","a.b"]]')}`,
  ],
  [{ type: 'grant-item', userId: 'u', itemId: 'i', attributes: {} }, '"userId":"u","itemId":"i"'],
  [
    { type: 'list-item', currency: 'c', sellerId: 's', itemId: 'i', price: 1 },
    '"sellerId":"s","itemId":"i","price":1,"currency":"c"',
  ],
  [
    { type: 'purchase-item', currency: 'c', buyerId: 'b', sellerId: 's', itemId: 'i', maxPrice: 1 },
    '"buyerId":"b","sellerId":"s","itemId":"i","maxPrice":1,"currency":"c"',
  ],
  [
    { type: 'purchase-cheapest', kind: 'k', currency: 'c', buyerId: 'b', maxPrice: 1 },
    '"buyerId":"b","maxPrice":1,"currency":"c","kind":"k"',
  ],
  [
    {
      type: 'place-order',
      payment: { amount: 1, ref: 'c' },
      userId: 'u',
      lines: [{ together: true, saleId: 's', quantity: 2 }],
    },
    '"userId":"u","lines":[{"saleId":"s","quantity":2,"together":true}],"payment":{"ref":"c","amount":1}',
  ],
  [
    { type: 'place-order', userId: 'u', lines: [{ saleId: 's', quantity: 2, together: false }] },
    '"userId":"u","lines":[{"saleId":"s","quantity":2}]',
  ],
  [
    { type: 'confirm-order', ifVersion: 2, payment: { amount: 1, ref: 'c' }, revive: true, orderId: 'o' },
    '"orderId":"o","revive":true,"payment":{"ref":"c","amount":1},"ifVersion":2',
  ],
  [{ type: 'extend-hold', ifVersion: 2, orderId: 'o', holdMs: 5 }, '"orderId":"o","holdMs":5,"ifVersion":2'],
  [{ type: 'cancel-order', ifVersion: 2, orderId: 'o' }, '"orderId":"o","ifVersion":2'],
  [{ type: 'refund-order', ifVersion: 2, orderId: 'o', restock: true }, '"orderId":"o","restock":true,"ifVersion":2'],
  [
    { type: 'transfer-order', ifVersion: 2, fromId: 'u', orderId: 'o', toId: 'v' },
    '"orderId":"o","toId":"v","fromId":"u","ifVersion":2',
  ],
  [{ type: 'add-seats', row: 'r', quotaId: 'q', seats: ['A'] }, '"quotaId":"q","seats":["A"],"row":"r"'],
  [{ type: 'create-user', userId: 7 }, '"userId":"7","name":"","funds":0'],
  [{ type: 'create-sale', saleId: 's', stock: 1 }, '"saleId":"s","kind":"counted","stock":1,"paused":false'],
  [{ type: 'update-sale', saleId: 's' }, '"saleId":"s"'],
  [
    { type: 'place-order', userId: 'u', lines: [{ saleId: 's', quantity: 1 }], wait: false },
    '"userId":"u","lines":[{"saleId":"s","quantity":1}]',
  ],
  [{ type: 'withdraw', userId: 'u', amount: 1, force: false }, '"userId":"u","amount":1'],
  [
    { type: 'place-order', userId: 'u', lines: [{ saleId: 's', quantity: 1 }], voucher: ' İz\u00a0' },
    '"userId":"u","lines":[{"saleId":"s","quantity":1}],"voucher":" İz\u00a0"',
  ],
])('the digest of %j has its defaults, and no more', (command, fields) => {
  expect(digestOf(parseCommand({ id: 'c', ...command }))).toBe(digestOfFields(`"type":"${command.type}",${fields}`));
});

test('a head, of either format', () => {
  expect([null, '7:a-b', '7:3:a-b', '8.123456789:4:a-b'].map(parseHead)).toEqual([
    { cursor: '0', commits: 0 },
    { cursor: '7', commits: 0 },
    { cursor: '7', commits: 3 },
    { cursor: '8.123456789', commits: 4 },
  ]);
});

test("a pruned id's bucket", () => {
  // The first six characters are 1 * 64 + 45, or 0b1101101.
  expect([1, 2, 5, 6, 45, 46, 1_000].map((buckets) => bucketOf('AAAABtzzzzzzzz', buckets))).toEqual([
    '0',
    '1',
    '1',
    '5',
    '13',
    '45',
    '109',
  ]);
});
