import { ticketIn } from '../../src/server/console/page/door/tickets.js';
import { fundsOf, parseAmount, typedAmount } from '../../src/server/console/page/money.js';
import { fillPage } from '../../src/server/console/page/paging.js';
import { offerState, orderState } from '../../src/server/console/page/states.js';
import { stateOf } from '../../src/server/console/sale-states.js';

/** The digits in their order, whatever this machine's locale puts between them. */
const digitsOf = (text) => text.replace(/\D/g, '');

test.each([
  ['EUR', undefined, 2, /49\D99/, '€'],
  ['JPY', undefined, 0, /4\D?999/, '¥'],
  ['EUR', 3, 3, /4\D999/, '€'],
  ['gold', undefined, 0, /4\D?999/, 'gold'],
  ['gold', 1, 1, /499\D9/, 'gold'],
  [undefined, undefined, 0, /4\D?999/, 'minor units'],
])('4999 in %s with %s decimals set has a unit', (currency, set, decimals, digits, unit) => {
  const funds = fundsOf(currency, set);
  expect(funds.decimals).toBe(decimals);
  expect(funds.format(4999)).toMatch(digits);
  expect(funds.format(4999)).toContain(unit);
});

test.each([0, 2, 15])('with %i decimals, no amount is rounded when written or typed', (decimals) => {
  const funds = fundsOf('EUR', decimals);
  for (const amount of [0, 1, 1999, 2 ** 53 - 1]) {
    expect(Number(digitsOf(funds.format(amount)))).toBe(amount);
    expect(parseAmount(typedAmount(amount, funds), funds)).toBe(amount);
  }
});

test.each(['', '1,50', '1.505', '-1', '1e3', '1.', '0x10', '90071992547409.92'])('"%s" is no amount', (text) => {
  expect(parseAmount(text, fundsOf('EUR'))).toBeUndefined();
});

test('what is due is over from that millisecond on, whatever is stored', () => {
  const due = '2030-01-01T00:00:00.000Z';
  const statesAt = (nowMs) => [
    orderState({ state: 'held', expiresAt: due }, nowMs),
    orderState({ state: 'waiting' }, nowMs, { endsAt: due }),
    offerState({ state: 'open', expiresAt: due }, nowMs),
    stateOf([null, null, Date.parse(due), null, []], [], nowMs),
    stateOf(['paused', null, null, Date.parse(due), []], [], nowMs),
  ];
  expect(statesAt(Date.parse(due) - 1)).toEqual(['held', 'waiting', 'open', 'not started', 'paused']);
  expect(statesAt(Date.parse(due))).toEqual(['expired', 'expired', 'expired', 'open', 'ended']);
});

test.each([
  ['cart-9', { orderId: 'cart-9' }],
  ['{"orderId":7,"userId":"ada","seat":"A 1","more":{}}', { orderId: '7', userId: 'ada', seat: 'A 1' }],
  ['https://shop.example/t?orderId=a%2Fb&saleId=gig', { orderId: 'a/b', saleId: 'gig' }],
  ['orderId=7&seat=', { orderId: '7' }],
  ['{"orderId":', { orderId: '{"orderId":' }],
  ['a=b?c', { orderId: 'a=b?c' }],
])('the ticket %s is read', (text, ticket) => expect(ticketIn(text)).toEqual(ticket));

describe.each([
  ['whole pages', Infinity, () => true],
  ['short and empty pages', 7, (n) => n % 40 > 25],
])('over %s', (_, stretch, exists) => {
  const all = Array.from({ length: 500 }, (_, n) => n).filter(exists);
  async function read({ cursor = '0', limit }) {
    const items = all.filter((n) => n >= Number(cursor) && n < Number(cursor) + stretch).slice(0, limit);
    const next = items.length === limit ? items.at(-1) + 1 : Number(cursor) + stretch;
    return { items, cursor: next < 500 ? String(next) : null };
  }

  test.each([undefined, (n) => n % 3 === 0, (n) => n > 300, () => false])(
    'pages are full and miss nothing: %s',
    async (keep) => {
      const pages = [await fillPage(read, undefined, { keep })];
      while (pages.at(-1).cursor) pages.push(await fillPage(read, pages.at(-1).cursor, { keep }));
      expect(pages.flatMap(({ items }) => items)).toEqual(all.filter(keep ?? (() => true)));
      expect(pages.slice(0, -1).filter(({ items }) => items.length !== 25)).toEqual([]);
    },
  );
});
