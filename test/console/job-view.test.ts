import { packRows } from '../../src/contract/packing.js';
import { withoutCodes, withoutNames } from '../../src/server/console/job-view.js';

const order = { type: 'place-order', userId: 'ada', lines: [{ saleId: 'gig', quantity: 2, seats: ['A1', 'A2'] }] };
const steps = [
  { ...order, voucher: 'SECRET-1' },
  { ...order, voucher: 'SECRET-2' },
  { type: 'add-vouchers', codes: ['SECRET-3'] },
  { type: 'remove-codes', saleId: 'keys', codes: ['SECRET-4', 'SECRET-5'] },
];
const shownSteps = [
  { ...order, voucher: '(hidden)' },
  { ...order, voucher: '(hidden)' },
  { type: 'add-vouchers', codes: '(1 hidden)' },
  { type: 'remove-codes', saleId: 'keys', codes: '(2 hidden)' },
];
const inTransaction = (commands) => ({ type: 'transaction', id: 't', commands });

test.each([
  ['a job of its own', (commands) => commands[0]],
  ['a batch', (commands) => ({ commands })],
  ['a transaction', inTransaction],
  ['a transaction in a batch', (commands) => ({ commands: [inTransaction(commands)] })],
])('in %s, vouchers and codes are hidden and the rest is shown', (_, wrap) => {
  expect(withoutCodes(wrap(steps))).toEqual(wrap(shownSteps));
});

test('so they are in a packed batch', () => {
  const packed = packRows([...steps, inTransaction(steps)]);
  expect(packed.some(Array.isArray)).toBe(true);
  expect(withoutCodes({ packed })).toEqual({ commands: [...shownSteps, inTransaction(shownSteps)] });
});

test.each([
  { voucher: ['SECRET'] },
  { voucher: { code: 'SECRET' } },
  { vouchers: 'SECRET' },
  { seats: 'SECRET' },
  { seats: [['SECRET'], { voucher: 'SECRET' }] },
  { lines: [{ voucher: 'SECRET' }] },
  { packed: [[1, 'SECRET']] },
])('a misplaced secret is hidden: %j', (data) => {
  expect(JSON.stringify(withoutCodes(data))).not.toContain('SECRET');
});

test('an error names an unknown field that looks like a misspelling', () => {
  const error = 'invalid: lines[0].quantiy is not a known field; colour is not a known field';
  expect(withoutNames(error)).toBe(error);
});

test("an error keeps what it says of a step's known fields", () => {
  const known = 'commands[1].lines[0].quantity is required';
  expect(withoutNames(`${known}; commands[1].SECRET must x is not a known field; lines.SECRET must y`)).toBe(
    `${known}; (hidden) is not a known field`,
  );
});
