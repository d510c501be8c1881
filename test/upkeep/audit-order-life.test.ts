import { pruneShop } from '../../src/operations/prune/prune.js';
import { openBareShop } from '../support/bare-shop.js';
import { HOUR, line, order, sale, times } from '../support/commerce.js';
import { inSeats, refund } from '../support/on-sale.js';
import { damaging } from './audit-damage.js';
import { audit, justNow, restorer } from './fixtures.js';

let shop;
const { edit, drop, removeEntry } = damaging(() => shop);
const paid = (id, amount) => ({ id, payment: { ref: `ch-${id}`, amount } });
const row = (name, count) => ({ type: 'add-seats', quotaId: 'hall', row: name, seats: times(count, (i) => name + i) });
const give = (orderId, id) => ({ type: 'transfer-order', id, orderId, toId: 'bob', lines: [line('gig')] });

/** A prune takes `old`, and leaves `gift`, which was split from it. */
// prettier-ignore
const EARLY = [
  { type: 'create-quota', quotaId: 'hall', kind: 'seats' },
  row('A', 8), row('B', 5), row('C', 3),
  { type: 'remove-seats', quotaId: 'hall', seats: ['B1'] },
  sale('gig', { quotaIds: ['hall'], price: 100, payment: 'external' }),
  sale('mug', { stock: 9, price: 5, payment: 'external' }),
  order('ada', line('gig', 2), paid('old', 200)),
  give('old', 'gift'),
  { type: 'fulfil-order', orderId: 'old' },
];
const LATE = [
  { type: 'fulfil-order', orderId: 'gift' },
  order('ada', [line('gig', 4), line('mug', 2)], paid('family', 410)),
  give('family', 'friend'),
  { type: 'fulfil-order', orderId: 'family', lines: [inSeats('gig', 'A2', 'A3'), line('mug')] },
  refund('family', [inSeats('gig', 'A3')]),
  order('cy', line('mug'), paid('single', 5)),
  order('cy', line('mug'), { id: 'cart', holdMs: HOUR }),
  { type: 'amend-order', orderId: 'cart', lines: [inSeats('gig', 'C0')] },
  order('dee', { ...line('gig', 4), together: true }, { id: 'four', wait: true, holdMs: HOUR }),
];

const editLine = (orderId, at, fields, list = 'lines') =>
  edit('orders', orderId, (it) => ({ [list]: it[list].with(at, { ...it[list][at], ...fields }) }));
const charge = (orderId, ref, amount) => edit('orders', orderId, { payment: { ref, amount } });

// prettier-ignore
const damages = [
  ['payments', /"ch-single" paid 4 for order "single", and its refunds would come to 5/, () => charge('single', 'ch-single', 4)],
  ['payments', /"ch-single" paid 6 for order "single", and its refunds would come to 5/, () => charge('single', 'ch-single', 6)],
  ['payments', /"ch-family" paid 410 for order "family", and its refunds would come to 415/, () => editLine('family', 1, { quantity: 3 })],
  ['payments', /"ch-family" paid 410 for order "family", and its refunds would come to 510/, () => editLine('family', 0, { quantity: 2, seats: ['A3', 'A7'] }, 'refundedLines')],
  ['payments', /orders split from "family" disagree on their payment/, () => charge('friend', 'ch-other', 410)],
  ['payments', /orders split from "family" disagree on their payment/, () => charge('friend', 'ch-family', 900)],
  ['orders', /"orders.byPayment" lacks an entry for the order "gift"/, () => removeEntry('orders.byPayment', /gift/)],
  ['orders', /"cart" has a payment, and was never confirmed/, () => charge('cart', 'ch', 100)],
  ['orders', /"cart" has fulfilled units of sale "gig"/, () => editLine('cart', 0, { fulfilled: 1, fulfilledSeats: ['C0'] })],
  ['orders', /"family" has fulfilled units of sale "mug"/, () => editLine('family', 1, { fulfilled: 3 })],
  ['orders', /"family" has fulfilled units of sale "mug"/, () => editLine('family', 1, { fulfilledSeats: ['A2'] })],
  ['orders', /"family" has fulfilled units of sale "gig"/, () => editLine('family', 0, { fulfilled: 2 })],
  ['orders', /"family" has fulfilled units of sale "gig"/, () => editLine('family', 0, { fulfilled: undefined })],
  ['orders', /"family" has fulfilled units of sale "gig"/, () => editLine('family', 0, { fulfilledSeats: ['A5'] })],
  ['orders', /"family" has fulfilled units of sale "gig"/, () => editLine('family', 0, { fulfilledSeats: ['A2'] }, 'refundedLines')],
  ['seats', /Row "A" of quota "hall" wrongly has place 0 as free/, () => edit('seat-rows', 'hall\tA', { free: '10010011' })],
  ['seats', /Row "A" of quota "hall" wrongly has place 3 as taken/, () => edit('seat-rows', 'hall\tA', { free: '00000011' })],
  ['seats', /Row "B" of quota "hall" wrongly has place 1 as free/, () => edit('seat-rows', 'hall\tB', { free: '11111' })],
  ['seats', /Row "B" of quota "hall" counts a run of 4, and has one of 3/, () => edit('seat-rows', 'hall\tB', { longest: 4 })],
  ['seats', /Row "C" of quota "hall" wrongly has place 1 as taken/, () => drop('seat-rows', 'hall\tC')],
  ['seats', /Row "C" of quota "hall" and seat "C1" disagree/, () => edit('seat-names', 'hall\tC', { seats: ['C0', 'C2', 'C1'] })],
  ['seats', /Row "C" of quota "hall" and seat "C0" disagree/, () => drop('seat-names', 'hall\tC')],
  ['seats', /Row "B" of quota "hall" and seat "B0" disagree/, () => edit('seats', 'hall\tB0', { place: 1 })],
  ['seats', /"hall": the count of rows whose longest run is 3 is 1 less/, () => edit('quotas', 'hall', { runs: { 2: 2 } })],
  ['seats', /"hall": the count of rows whose longest run is 4 is 1 more/, () => edit('quotas', 'hall', { runs: { 2: 2, 3: 1, 4: 1 } })],
  ['seats', /"seat-rows.byRun" lacks an entry for the row of seats "hall", "B"/, () => removeEntry('seat-rows.byRun', /B$/)],
  ['waiting', /"gig": the count of orders that wait for 4 units side by side is 1 more/, () => edit('orders', 'four', { together: undefined })],
];

describe.each([
  ['before', false],
  ['after', true],
])('orders that were paid, split, fulfilled and seated in rows, %s a prune', (_, prunes) => {
  let restore;
  beforeAll(async () => {
    shop = await openBareShop();
    await shop.given(EARLY);
    const before = await justNow(shop);
    await shop.given(LATE);
    if (prunes) await pruneShop(shop.target, shop.name, { before, unfulfilled: true });
    restore = await restorer(shop);
  });
  afterEach(() => restore());
  afterAll(() => shop.close());

  test('pass until they are damaged', async () => {
    expect(await audit(shop)).toMatchObject({ problems: [], checked: { orders: prunes ? 6 : 7 } });
  });

  test.each(damages)('%s: %s', async (invariant, message, damage) => {
    await damage();
    const { problems } = await audit(shop, { rowsInMemory: 40 });
    expect(problems).toContainEqual({ invariant, message: expect.stringMatching(message) });
  });
});
