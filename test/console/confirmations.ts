import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { allEvents, line, listed, order, sale, sum, times, user, wallet } from '../support/commerce.js';
import { refund, seated, waiting } from '../support/on-sale.js';
import { until } from '../support/shop.js';
import { given, HELD } from './sample-shop.js';

const external = (price) => ({ price, payment: 'external' });
const euros = (cents) => `€${(cents / 100).toFixed(2)}`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;
const unitsOf = ({ lines }) => sum(lines.map(({ quantity }) => quantity));

const inWords = (lines) =>
  lines
    .map(({ saleId, quantity, seats }) => `${quantity} × ${saleId}${seats ? ` (${seats.join(', ')})` : ''}`)
    .join(', ');

/** By the type of an event: its label, and what is said of it if not how many there are. */
const OTHERS = {
  'offer.traded': ['Trades'],
  'offer.cancelled': ['Offers withdrawn'],
  'item.listed': ['Items listed'],
  'listing.cancelled': ['Listings withdrawn'],
  'item.purchased': ['Items bought'],
  'item.granted': ['Items granted'],
  'item.transferred': ['Items given'],
  'item.revoked': ['Items taken away'],
  'order.fulfilled': ['Fulfilled', ({ lines }) => inWords(lines)],
  'order.unfulfilled': ['No longer fulfilled', ({ lines }) => inWords(lines)],
  'order.transferred': ['Given away', ({ order }) => `${inWords(order.lines)} to ${order.userId}`],
  'order.amended': ['It then holds', ({ order }) => `${inWords(order.lines)} for ${euros(order.total)}`],
};

const LABELS = {
  'order.refunded': 'Refunded',
  'order.reduced': 'Refunded',
  'order.cancelled': 'Cancelled',
  'order.expired': 'Expired',
  'order.confirmed': 'Confirmed',
  'order.held': 'Served from the waiting list',
};

/** What the journal says was done after its first events, in the words of a confirmation. */
function doneIn(journal, from) {
  const events = journal.slice(from);
  function unitsIn(event) {
    const earlier = journal
      .slice(0, journal.indexOf(event))
      .findLast((it) => it.order?.orderId === event.order.orderId);
    return event.type === 'order.reduced' ? unitsOf(earlier.order) - unitsOf(event.order) : unitsOf(event.order);
  }
  const changes = (some) => some.flatMap(({ wallets = [] }) => wallets.map(({ change }) => change));
  const those = (label) => events.filter(({ type }) => LABELS[type] === label);
  const count = (wanted) => String(events.filter(({ type }) => type === wanted).length || '');
  const amounts = {
    'To wallets': sum(changes(events).filter((change) => change > 0)),
    'From wallets': -sum(changes(events).filter((change) => change < 0)),
    'To pay back elsewhere': sum(those('Refunded').map(({ refunded }) => refunded)) - sum(changes(those('Refunded'))),
    'Counted as paid elsewhere': sum(those('Confirmed').map(({ order }) => order.total - order.walletTotal)),
  };
  const facts = [
    ...Object.values(LABELS).map((label) => [
      label,
      those(label).length &&
        `${counted(those(label).length, 'order')}, ${counted(sum(those(label).map(unitsIn)), 'unit')}`,
    ]),
    ...Object.entries(amounts).map(([label, amount]) => [label, amount && euros(amount)]),
    ...Object.entries(OTHERS).map(([type, [label, say]]) => [
      label,
      say
        ? events
            .filter((it) => it.type === type)
            .map(say)
            .join()
        : count(type),
    ]),
    ['Entries', String(events.find(({ type }) => type === 'raffle.drawn')?.entries ?? '')],
    ['On the charge', events.length === 1 && events[0].payment?.ref],
    [
      'Who is served',
      !events.some(({ type }) => type === 'raffle.drawn') &&
        those(LABELS['order.held'])
          .map(
            ({ order }) =>
              `${order.userId}: ${counted(unitsOf(order), 'unit')}, ${euros(order.walletTotal)} from their wallet`,
          )
          .join('\n'),
    ],
  ];
  return Object.fromEntries(facts.filter(([, value]) => value));
}

export function confirmations(open, service) {
  const journal = [];
  async function readJournal() {
    journal.push(...(await allEvents(service.client, journal.at(-1)?.cursor)));
    return journal;
  }

  /** Confirms the open form, checks every figure that it showed against the journal, and gives those figures. */
  async function confirm(tab, facts = {}) {
    const shown = await tab.preview();
    const { length } = await readJournal();
    await tab.confirm();
    const figures = Object.entries(shown).map(([label, text]) => [label, text.replace(/(?<=units?)\n.*/s, '')]);
    const done = async () => ({ ...doneIn(await readJournal(), length), ...facts });
    // The work that a command starts, such as expiries and refunds, may come in a later commit than its result.
    const isDone = async () => isDeepStrictEqual(Object.fromEntries(figures), await done());
    await until(isDone, 20_000).catch(async () => expect(Object.fromEntries(figures)).toEqual(await done()));
    return shown;
  }

  test('cancelling a sale shows what is left to refund, live, with the carts that end whole', async () => {
    await given(service, [
      ...[
        user('fan', 10_000),
        sale('show', { stock: 20, ...external(2_500) }),
        sale('cap', { stock: 9, ...wallet(700) }),
      ],
      ...[order('fan', [line('show', 6), line('cap')], { id: 'six' }), refund('six', [line('show', 2)], false)],
    ]);
    const tab = await open(service, 'sale?id=show');
    await tab.begin('Cancel sale');
    expect(await tab.preview()).toEqual({ Refunded: '1 order, 4 units', 'To pay back elsewhere': '€100.00' });

    await given(service, [order('fan', line('show')), order('fan', [line('show'), line('cap', 3)], HELD)]);
    await tab.shows('.preview', 'cancelled whole');
    await tab.fill({ _id: 'show' });
    expect(await confirm(tab)).toEqual({
      Refunded: '2 orders, 5 units',
      Cancelled: '1 order, 4 units\n1 × show\n3 × cap\nWith 1 cart of several sales, cancelled whole',
      'To wallets': '€21.00',
      'To pay back elsewhere': '€125.00',
    });
  });

  test('refunding seats one by one shows what each costs, and the figures add up', async () => {
    const payment = { ref: 'ch_3', amount: 7_500 };
    await given(service, [
      ...[...seated('box', ['B1', 'B2', 'B3']), sale('opera', { quotaIds: ['box'], ...external(2_500) })],
      order('guest', line('opera', 3), { id: 'trio', payment }),
    ]);
    const tab = await open(service, 'order?id=trio');
    const oneSeat = { Refunded: '1 order, 1 unit', 'To pay back elsewhere': '€25.00', 'On the charge': 'ch_3' };
    for (const [fields, refunded, remaining] of [
      [{ _part: 'some', _0_0: true }, '€25.00', '€50.00'],
      [{ _part: 'some', _0_0: true }, '€50.00', '€25.00'],
      [{}, '€75.00', '€0.00'],
    ]) {
      await tab.begin('Refund', fields);
      expect(await confirm(tab)).toEqual(oneSeat);
      await tab.shows('.facts > div', `Refunded${refunded}`);
      expect(await tab.facts()).toMatchObject({ Total: '€75.00', Refunded: refunded, Remaining: remaining });
    }
    expect(await tab.rows('Refunded')).toEqual([['opera Seats B1, B2, B3', '3', '€25.00', '€75.00']]);
    await tab.shows('td', 'Order refunded');
    const told = 'trio €25.00 refunded €25.00 to pay back on ch_3';
    expect((await tab.rows('Timeline')).map(([event]) => event).slice(0, 3)).toEqual([
      `Order refunded ${told} 1 × opera`,
      `Order reduced ${told} leaves 1 × opera`,
      `Order reduced ${told} leaves 2 × opera`,
    ]);
    await tab.visit('user?id=guest');
    expect((await tab.rows('Orders'))[0].slice(0, 4)).toEqual(['trio', 'refunded', '3 × opera', '€75.00']);
  });

  test.each([
    ['Refund', {}, (orderId) => refund(orderId, [line('pin')])],
    ['Cancel order', HELD, (orderId) => ({ type: 'amend-order', orderId, lines: [line('pin')] })],
    ['Confirm', HELD, (orderId) => ({ type: 'amend-order', orderId, lines: [line('pin')] })],
  ])('%s does nothing to an order that someone else has changed meanwhile', async (label, terms, change) => {
    await service.client.createSale({ id: 'pin', saleId: 'pin', stock: 99 });
    await given(service, [order('guest', line('pin', 3), { id: label, ...terms })]);
    const tab = await open(service, `order?id=${label}`);
    await tab.begin(label);
    await tab.preview();
    await tab.beforeNextCommand(() => given(service, [change(label)]));
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'The order has changed');
    expect(await service.client.order(label)).toMatchObject({ version: 2 });
  });

  test('a restock, a refund and a pause say who is served and charged', async () => {
    await given(service, [
      ...[user('ann', 5_000), user('ben', 5_000), user('cal'), sale('boot', { stock: 1, ...wallet(1_000) })],
      ...[
        order('ann', line('boot'), { id: 'boots' }),
        waiting('cal', 'boot'),
        waiting('ann', 'boot', 2),
        waiting('ben', 'boot'),
      ],
    ]);
    const tab = await open(service, 'sale?id=boot');
    await tab.begin('Pause');
    await tab.shows('dialog', 'whoever is waiting is still served and charged');
    expect(await confirm(tab)).toEqual({});

    await tab.begin('Restock', { delta: '3' });
    await tab.fill({ delta: '2' });
    await tab.preview();
    await tab.fill({ _consent: true });
    expect(await confirm(tab)).toEqual({
      Cancelled: '1 order, 1 unit',
      'Served from the waiting list': '1 order, 2 units',
      'Who is served': 'ann: 2 units, €20.00 from their wallet',
      'From wallets': '€20.00',
    });
    await tab.visit('order?id=boots');
    await tab.begin('Refund', { restock: true });
    expect(await confirm(tab)).toMatchObject({
      'Who is served': 'ben: 1 unit, €10.00 from their wallet',
      'To wallets': '€10.00',
    });
  });

  test('an end in the past asks first, however fast it is saved, and says whose wait it ends', async () => {
    await given(service, [sale('late', { stock: 0 }), ...times(24, (i) => waiting(`late-${i}`, 'late'))]);
    const tab = await open(service, 'sale?id=late');
    await tab.begin('Edit', { endsAt: '2001-01-01T00:00' });
    await tab.page.keyboard.press('Enter');
    await tab.shows('dialog [role=alert]', 'Nothing was done yet');
    await tab.preview();
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'tick “End these orders for good”');
    expect(await service.client.sale('late')).toMatchObject({ waiting: 24, endsAt: null });
    await tab.page.keyboard.press('Space');
    expect(await confirm(tab)).toEqual({ Expired: '24 orders, 24 units' });
  });

  test('a draw asks for the seed that the raffle is committed to, and names no winner ahead', async () => {
    const seedHash = hash('sha256', 'dice');
    await given(service, [
      sale('lot', { stock: 2, raffle: true, seedHash, ...wallet(100) }),
      ...times(3, (i) => [user(`entrant-${i}`, 100), waiting(`entrant-${i}`, 'lot')]).flat(),
      { type: 'update-sale', saleId: 'lot', endsAt: '2001-01-01T00:00Z' },
    ]);
    const tab = await open(service, 'sale?id=lot');
    expect((await tab.rows('Entries')).map(([, state]) => state)).toEqual(['waiting', 'waiting', 'waiting']);
    await tab.begin('Draw');
    await tab.shows('dialog small', seedHash);
    expect(await tab.field('seed').inputValue()).toBe('');
    await tab.refuses({ seed: 'coin' }, 'seed', 'Seed is not the one whose hash');
    await tab.fill({ seed: 'dice' });
    await tab.shows('.preview', 'Chance has a part');
    expect(await confirm(tab)).toEqual({
      Entries: '3',
      'Served from the waiting list': '2 orders, 2 units',
      'From wallets': '€2.00',
    });
  });

  test('a freeze, a deposit and a confirmation show what moves', async () => {
    const bid = { type: 'place-offer', userId: 'dealer', side: 'buy', assetId: 'gem', quantity: 3, price: 10 };
    await given(service, [
      ...[user('dealer', 100), bid, ...listed('dealer', 'bow', 5), sale('tee', { stock: 1, ...external(900) })],
      order('guest', line('tee'), { id: 'tee', ...HELD }),
    ]);
    const tab = await open(service, 'user?id=dealer');
    await tab.begin('Freeze');
    expect(await confirm(tab)).toEqual({ 'Offers withdrawn': '1', 'Listings withdrawn': '1', 'To wallets': '€0.30' });
    await tab.begin('Deposit', { amount: '1.5' });
    expect(await confirm(tab)).toEqual({ 'To wallets': '€1.50' });
    await tab.visit('order?id=tee');
    await tab.begin('Confirm');
    expect(await confirm(tab)).toEqual({ Confirmed: '1 order, 1 unit', 'Counted as paid elsewhere': '€9.00' });
  });

  test('an order is changed, extended, paid, fulfilled and given away as each form said', async () => {
    const { client } = service;
    await given(service, [
      ...[...seated('loge', ['L1', 'L2', 'L3']), sale('play', { quotaIds: ['loge'], ...external(2_000) })],
      ...[sale('wine', { stock: 9, ...external(500) }), order('guest', line('play', 2), { id: 'night', ...HELD })],
    ]);
    const tab = await open(service, 'order?id=night');
    const seen = async (label, fields, event) => {
      await tab.begin(label, fields);
      const shown = await confirm(tab);
      await tab.shows('tr:first-child', event);
      await tab.refreshed('order');
      return shown;
    };
    expect(await seen('Change', { _0: 'L2\nL3', _sale: 'wine', _quantity: '2' }, 'amended')).toEqual({
      'It then holds': '2 × play (L2, L3), 2 × wine for €50.00',
    });
    await tab.begin('Extend', { _minutes: '120' });
    await tab.preview();
    const until = Date.parse(await tab.dialog.locator('time').getAttribute('datetime'));
    await tab.confirm();
    expect(Math.abs(Date.parse((await client.order('night')).expiresAt) - until)).toBeLessThan(60_000);
    await tab.refreshed('order');

    await tab.begin('Confirm', { _ref: 'ch_night' });
    await tab.refuses({ _amount: '49' }, '_amount', 'must be the part of the total that no wallet pays');
    await tab.press('Close', tab.dialog);
    expect(await seen('Confirm', { _ref: 'ch_night' }, 'confirmed')).toMatchObject({
      'Counted as paid elsewhere': '€50.00',
    });
    const some = { _part: 'some', _0_1: true, _1: '1' };
    expect(await seen('Fulfil', { ...some, _name: 'tracking', _value: 'RR1' }, 'fulfilled')).toEqual({
      Fulfilled: '1 × play (L3), 1 × wine',
    });
    await tab.shows('.page-name', 'partly fulfilled');
    expect(await seen('Undo fulfilment', {}, 'unfulfilled')).toEqual({
      'No longer fulfilled': '1 × play (L3), 1 × wine',
    });
    expect(await seen('Transfer', { toId: 'pal', ...some }, 'transferred')).toEqual({
      'Given away': '1 × play (L3), 1 × wine to pal',
    });
    await tab.act('Add a note', { _name: 'ticket', _value: '#7' });
    expect(await client.order('night')).toMatchObject({
      payment: { ref: 'ch_night', amount: 5_000 },
      metadata: { tracking: 'RR1', ticket: '#7' },
    });

    await tab.visit('sale?id=play');
    await tab.begin('Place an order', { userId: 'walk-in', _seats: 'L1', _ref: 'till-1', _amount: '20' });
    expect(await confirm(tab)).toEqual({ Confirmed: '1 order, 1 unit', 'Counted as paid elsewhere': '€20.00' });
    await tab.shows('td', 'Seats L1');
  });

  test('funds, items and offers move as each form said', async () => {
    await given(service, [user('smith', 1_000), user('knight', 1_000)]);
    const tab = await open(service, 'user?id=smith');
    const seen = (...form) => tab.begin(...form).then(() => confirm(tab));
    expect(await seen('Withdraw', { amount: '1' })).toEqual({ 'From wallets': '€1.00' });
    expect(await seen('Transfer', { toId: 'knight', amount: '2' })).toEqual({
      'From wallets': '€2.00',
      'To wallets': '€2.00',
    });
    await tab.act('Rename', { name: 'Smith' });
    expect(await seen('Grant an item', { itemId: 'helm', attributes: '{"level": 3}' })).toEqual({
      'Items granted': '1',
    });
    expect(await seen('List', { price: '4' })).toEqual({ 'Items listed': '1' });

    await tab.visit('market?item=helm');
    await tab.act('New asset', { assetId: 'iron' });
    await tab.act('Set the fee', { basisPoints: '0', userId: 'smith' });
    await tab.shows('p', '0% of each trade, collected by smith');
    expect(await seen('Buy', { buyerId: 'knight' })).toEqual({
      'Items bought': '1',
      'From wallets': '€4.00',
      'To wallets': '€4.00',
    });
    await tab.visit('user?id=knight');
    expect(await seen('Give', { toId: 'smith' })).toEqual({ 'Items given': '1' });
    await tab.visit('user?id=smith');
    expect((await service.client.inventory({ userId: 'smith' })).items).toEqual([
      { itemId: 'helm', attributes: { level: 3 } },
    ]);
    expect(await seen('Revoke')).toEqual({ 'Items taken away': '1' });
    await tab.visit('book?id=iron');
    expect(await seen('Place an offer', { userId: 'smith', quantity: '3', price: '0.5' })).toEqual({
      'From wallets': '€1.50',
    });
    await tab.visit('users?prefix=smi');
    expect(await tab.rows('With a wallet')).toEqual([['smith', 'Smith', '€9.50', '€1.50']]);
  });

  test("a plug-in's command has a form from its schema, and its readable tables have pages", async () => {
    await given(service, [user('dreamer', 500)]);
    const tab = await open(service, 'plugins');
    expect(await tab.facts()).toEqual({ Tables: 'gifts.wishes' });
    await tab.begin('Send', { userId: 'dreamer', size: 'large' }, tab.page.locator('tr', { hasText: 'gifts.wish' }));
    await tab.refuses({ amount: '0' }, 'amount', 'Amount');
    await tab.refuses({ amount: '120', tags: '[red]' }, 'tags', 'Tags must be JSON');
    await tab.fill({ tags: '["red"]', wrapped: 'No' });
    expect(await confirm(tab, { Wrapped: 'No' })).toEqual({ 'From wallets': '€1.20', Wrapped: 'No' });

    const row = ['dreamer', 'dreamer', 'large', '120', 'No', 'red'];
    for (const [filter, rows] of [
      ['', [row]],
      ['key=nobody', []],
      ['index=bySize&group=large', [row]],
      ['index=bySize&group=small', []],
    ]) {
      await tab.visit(`table?id=gifts.wishes&${filter}`);
      expect(await tab.rows('Rows')).toEqual(rows);
    }
  });

  test('a dry run that is incomplete says so, and without one nothing is sent unasked', async () => {
    const tab = await open(service, 'sale?id=shelf-110');
    let isAway = false;
    await tab.page.route('**/dry-runs', async (route) => {
      const answer = await service.client.dryRun(route.request().postDataJSON());
      await (isAway ? route.abort() : route.fulfill({ json: { ...answer, complete: false } }));
    });
    await tab.begin('Pause');
    await tab.shows('.preview', 'This is only the first part');
    isAway = true;
    await tab.submit.evaluate(() => document.dispatchEvent(new Event('stockade:refresh')));
    await tab.shows('.preview', 'This is not known');
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'Nothing was done');
    expect((await service.client.sale('shelf-110')).paused).toBe(false);
    await tab.fill({ _consent: true });
    await tab.submit.click();
    await until(async () => (await service.client.sale('shelf-110')).paused);
  });
}
