import { commands, commandTypes } from '../../src/contract/commands.js';
import { isInvalid, parseCommand } from '../../src/contract/parse.js';
import { jsonSchemaOf } from '../../src/contract/values.js';
import { FUTURE, line, MAX, PAST, times } from '../support/commerce.js';

const good = {
  'create-user': { userId: 'u' },
  deposit: { userId: 'u', amount: 1 },
  'list-item': { sellerId: 'u', itemId: 'i', price: 1 },
  'create-sale': { saleId: 's', stock: 1 },
  'update-sale': { saleId: 's' },
  'adjust-stock': { saleId: 's', delta: -1 },
  'add-codes': { saleId: 's', codes: ['A'] },
  'place-order': { userId: 'u', lines: [line('s')] },
  'refund-order': { orderId: 'o', restock: false },
};
const parse = (type, fields) => parseCommand({ id: 'c', type, ...good[type], ...fields });
const each = (type, field, values) => values.map((value) => [type, field, { [field]: value }]);
const metadataOf = (bytes) => ({ k: 'x'.repeat(bytes - '{"k":""}'.length) });

test.each([
  ...each('deposit', 'id', [
    undefined,
    null,
    '',
    'x'.repeat(129),
    '🦊'.repeat(129),
    'a\n',
    '\u0000',
    '\u007f',
    '\u0085',
  ]),
  ...each('deposit', 'userId', ['\ud83e', 1.5, MAX + 1, true, ['u'], {}]),
  ...each('deposit', 'amount', [undefined, null, -1, 0.99, '5', NaN, Infinity, MAX + 1, 5n]),
  ...each('deposit', 'metadata', [
    null,
    'text',
    ['a'],
    { a: 1 },
    { a: { b: 'c' } },
    metadataOf(1_025),
    { k: 'é'.repeat(600) },
  ]),
  ...each('deposit', 'amuont', [1]),
  ['deposit', '__proto__', JSON.parse('{ "__proto__": { "amount": 1 } }')],
  ...each('deposit', 'type', [undefined, 'Deposit', 'constructor', '__proto__', 'batch', 7]),
  ...each('create-user', 'name', [7, 'a\tb', 'x'.repeat(257)]),
  ...each('list-item', 'itemId', ['a.b', '.']),
  ...each('create-sale', 'startsAt', [
    '2030-01-01T09:00:00',
    '2030-01-01',
    '2030-02-30T09:00:00Z',
    'soon',
    1_900_000_000_000,
  ]),
  ...each('create-sale', 'endsAt', ['9999-12-31T23:59:59-10:00', '2030-01-01T09:00:00+99:00']),
  ...each('create-sale', 'stock', [undefined, -1]),
  ...each('create-sale', 'kind', ['tickets']),
  ...each('create-sale', 'paused', ['true', 1]),
  ...each('create-sale', 'perUserLimit', [0]),
  ['create-sale', 'stock', { kind: 'codes' }],
  ['create-sale', 'payment', { price: 1 }],
  ['create-sale', 'payment', { price: 1, payment: 'card' }],
  ['create-sale', 'price', { payment: 'wallet' }],
  ['create-sale', 'endsAt', { startsAt: FUTURE, endsAt: PAST }],
  ['update-sale', 'endsAt', { startsAt: '2030-01-01T09:00:00Z', endsAt: '2030-01-01T10:00:00+01:00' }],
  ...each('update-sale', 'price', [-1, null]),
  ['create-sale', 'payment', { price: 1, payment: 'external', currency: 'gem' }],
  ...each('create-sale', 'quotaIds', [[], ['q', 'q'], times(11, String)]),
  ['create-quota', 'stock', { quotaId: 'q' }],
  ['create-quota', 'stock', { quotaId: 'q', kind: 'seats', stock: 1 }],
  ['create-promotion', 'amountOff', { promotionId: 'p', saleIds: ['s'], percentOff: 1, amountOff: 1 }],
  ['create-promotion', 'percentOff', { promotionId: 'p', saleIds: ['s'], percentOff: 101 }],
  ['draw-raffle', 'seed', { saleId: 's', seed: '' }],
  ...[['A'], ['A', 'A']].map((seats) => ['place-order', 'lines[0].seats', { lines: [{ ...line('s', 2), seats }] }]),
  ['place-order', 'holdMs', { wait: true, holdMs: undefined }],
  ['place-order', 'lines', { wait: true, holdMs: 1, lines: [line('s'), line('t')] }],
  ['place-order', 'lines[0].seats', { wait: true, holdMs: 1, lines: [{ ...line('s'), seats: ['A'] }] }],
  ['place-order', 'lines[0].quantity', { wait: true, holdMs: 1, lines: [line('s', 1_001)] }],
  ...each('adjust-stock', 'delta', [0.5, -MAX - 1]),
  ...each('add-codes', 'codes', [[], 'A', times(1_001, String)]),
  ['add-codes', 'codes[1]', { codes: ['A', ''] }],
  ...each('place-order', 'lines', [undefined, [], line('s'), times(101, () => line('s'))]),
  ...[0, -1, 1.5].map((quantity) => ['place-order', 'lines[1].quantity', { lines: [line('s'), line('s', quantity)] }]),
  ['place-order', 'lines[0]', { lines: [null] }],
  ['place-order', 'lines[0].price', { lines: [{ ...line('s'), price: 0 }] }],
  ['place-order', 'lines[0].__proto__', { lines: [JSON.parse('{ "saleId": "s", "quantity": 1, "__proto__": 1 }')] }],
  ...each('place-order', 'holdMs', [0, -1, 1.5, MAX]),
  ...each('refund-order', 'restock', [undefined, 'no']),
])('%s with a bad %s is invalid, and the message names the field (%#)', (type, field, fields) => {
  const result = parse(type, fields);
  expect(result).toMatchObject({ status: 'rejected', reason: 'invalid' });
  expect(result.message.split(' ')[0]).toBe(field);
});

test.each([
  ...each('deposit', 'userId', ['ada@example.com', '42', 'a:b', 'active', '__proto__', ' ', '🦊'.repeat(128), 'a.b']),
  ...each('deposit', 'amount', [0, MAX]),
  ...each('deposit', 'metadata', [metadataOf(1_024), JSON.parse('{ "__proto__": "kept" }')]),
  ...each('add-codes', 'codes', [times(1_000, String)]),
  ...each('place-order', 'lines', [times(100, () => line('s'))]),
  ...each('update-sale', 'endsAt', [null]),
])('%s keeps a %s that is odd or at its limit (%#)', (type, field, fields) => {
  expect(JSON.stringify(parse(type, fields)[field])).toBe(JSON.stringify(fields[field]));
});

test('an integer id means its decimal string', () => {
  expect(parse('deposit', { id: 42, userId: MAX })).toMatchObject({ id: '42', userId: '9007199254740991' });
});

test.each(commandTypes)('%s names its missing fields', (type) => {
  const { message } = parseCommand({ type });
  for (const field of jsonSchemaOf(commands[type].schema).required) {
    if (field !== 'type') expect(message).toContain(`${field} is required`);
  }
});

test.each([[null], [undefined], ['deposit'], [7], [[]]])('%p is not a command', (input) => {
  expect(parseCommand(input)).toMatchObject({ id: null, type: null, reason: 'invalid' });
});

test('a message quotes no value, which might be a secret code, and stays short', () => {
  const result = parse('add-codes', { codes: times(1_000, () => 'SECRET\n'), ['k'.repeat(50_000)]: 1 });
  expect(isInvalid(result)).toBe(true);
  expect(JSON.stringify(result)).not.toContain('SECRET');
  expect(result.message.length).toBeLessThan(1_000);
});
