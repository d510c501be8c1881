import { callerOf } from '../http/requests.js';
import { given, HELD, MARKUP, order, sale } from './sample-shop.js';

export function views(open, service) {
  const firstCells = async (tab, name) => (await tab.rows(name)).map(([first]) => first);

  test('opens at /, with live figures', async () => {
    const { page, shows, rows, visit } = await open(service, '..');
    await shows('#status', 'Live');
    await shows('.headline', '30 in all');
    expect(page.url()).toBe(`${service.url}/admin`);
    await shows('.headline', '€1,279.76 after refunds');
    await shows('.about', 'Also 30 gem');
    await shows('tr:first-child', 'gpu');
    expect((await rows('Sales, the busiest first')).slice(0, 2)).toEqual([
      ['gpu', 'open', '24', '', '24', '0', '76', '€1,199.76'],
      ['gig', 'open', '3', '', '4', '6', '2', '€80.00'],
    ]);
    expect(await page.locator('.attention').count()).toBe(0);
    expect(await rows('Rejections, last 10 minutes')).toContainEqual(['sold_out', '', '1']);

    await page.locator('canvas').nth(3).waitFor();
    expect(await page.locator('canvas').count()).toBe(4);

    await visit('sales');
    const icon = await page
      .locator('link[rel=icon]')
      .evaluate(({ attributes }) => fetch(attributes.href.value).then(({ status }) => status));
    expect(icon).toBe(200);
  });

  test('offers a next step in an empty shop, and no figures for an unknown one', async () => {
    const { page, shows, visit } = await open(service, '?shop=empty');
    await shows('li', 'Create a sale');
    await shows('button', 'New sale');
    expect(await page.locator('canvas').count()).toBe(0);

    await visit('?shop=mian');
    await shows('h1', 'Unknown shop mian');
    expect(await page.locator('canvas, table, dl, #status').count()).toBe(0);
    await visit('nowhere');
    await shows('h1', 'No such page');
  });

  test('finds anything by its id, with spaces around it or not, and Back retraces the way', async () => {
    const { page, search, shows } = await open(service, 'health');
    const found = [
      [' ada\t', 'User ada'],
      ['..', 'User ..'],
      ['gpu-7 ', 'Order gpu-7'],
      ['shelf-377', 'Sale shelf-377'],
      ['ask-2', 'Offer ask-2'],
      ['hall', 'Quota hall'],
      ['season', 'Campaign season'],
      ['fans', 'Promotion fans'],
      ['gem', 'Book gem'],
      ['swap', 'Command swap'],
    ];
    for (const [id, heading] of found) {
      await search(id);
      await shows('h1', heading);
    }
    await page.reload();
    for (const [, heading] of found.reverse()) {
      await shows('h1', heading);
      await page.goBack();
    }
    await shows('h1', 'Health');
  });

  test('lists all that share an id, and says when nothing has it', async () => {
    const { client } = service;
    await client.createUser({ id: 'spaced', userId: ' keys ' });
    await client.send(order('by-guest', 'keys', 'shelf-399'));
    const tab = await open(service, 'search?id=+keys+');
    expect((await tab.rows('With this id')).map(([id, kind]) => [id, kind])).toEqual([
      ['keys', 'User'],
      ['keys', 'Sale'],
      [' keys ', 'User'],
    ]);
    await tab.panel('With this id').getByRole('link').first().click();
    await tab.shows('main', 'never created as a user');
    expect(await firstCells(tab, 'Orders')).toEqual(['by-guest']);

    await tab.search('shelf-37');
    await tab.shows('main', 'Nothing in this shop has the id');
    expect(await tab.rows('Sales whose ids contain it')).toHaveLength(10);
    await tab.search('x'.repeat(129));
    await tab.shows('[role=alert]', '1 to 128 characters');
  });

  test('finds what has come to exist since the same search, and the book in which an asset trades', async () => {
    const tab = await open(service, 'search?id=ore');
    await tab.shows('main', 'Nothing in this shop has the id');
    const ask = {
      type: 'place-offer',
      id: 'ore-ask',
      userId: 'miner',
      side: 'sell',
      assetId: 'ore',
      quantity: 2,
      price: 7,
    };
    await given(service, [
      { type: 'create-asset', assetId: 'ore' },
      { type: 'create-user', userId: 'miner' },
      { type: 'deposit', userId: 'miner', assetId: 'ore', amount: 2 },
      { ...ask, currency: 'gem' },
    ]);
    await tab.search('ore');
    await tab.shows('h1', 'Book ore');
    expect(await tab.rows('Asks')).toEqual([['7 gem', '', '2']]);
    await tab.visit('book?id=ore');
    await tab.shows('p', 'It also trades in gem');
    await given(service, [{ type: 'cancel-offer', offerId: 'ore-ask' }]);
  });

  test("finds a payment, a seat, a voucher and the start of a user's id", async () => {
    await given(service, [
      sale('scarf', { stock: 9, price: 100, payment: 'external' }),
      order('scarves', 'adele[*]', 'scarf', 2, { payment: { ref: 'ch_1', amount: 200 } }),
      {
        type: 'transfer-order',
        id: 'one-scarf',
        orderId: 'scarves',
        toId: 'zed',
        lines: [{ saleId: 'scarf', quantity: 1 }],
      },
      { type: 'create-quota', quotaId: 'yurt', kind: 'seats' },
      { type: 'add-seats', quotaId: 'yurt', seats: ['A2'] },
    ]);
    const tab = await open(service, 'search?id=ch_1');
    await tab.shows('h1', 'Payment ch_1');
    expect(await firstCells(tab, 'The orders that it paid')).toEqual(['one-scarf', 'scarves']);
    await tab.visit('order?id=scarves');
    expect(await tab.facts()).toMatchObject({ Payment: 'ch_1 for €2.00' });

    await tab.visit('search?id=A2');
    expect(await tab.rows('With this id')).toEqual([
      ['front-row', 'Seat', 'A2 of hall is sold, in this order'],
      ['yurt', 'Seat', 'A2 of yurt is free'],
    ]);
    await tab.visit('search?id=secret-3');
    expect(await tab.rows('With this id')).toEqual([['fans', 'Voucher', 'A voucher of this promotion, with 1 use']]);
    for (const [start, ids] of [
      ['ad', ['ada', 'adele[*]']],
      ['adele[*', ['adele[*]']],
    ]) {
      await tab.visit(`search?id=${start}`);
      await tab.loaded();
      expect(await tab.panel('Users whose ids start with it').locator('a').allTextContents()).toEqual(ids);
    }
  });

  test('keeps what is searched for out of every URL, and still has it after a reload', async () => {
    const tab = await open(service, 'health');
    const urls = [];
    const note = (request) => urls.push(request.url());
    tab.page.on('request', note);
    await tab.search('secret-3');
    await tab.shows('td', 'A voucher of this promotion');
    await tab.page.reload();
    await tab.shows('td', 'A voucher of this promotion');
    await tab.search('secret-33');
    await tab.shows('main', 'No sale matches');
    await tab.page.goBack();
    await tab.shows('td', 'A voucher of this promotion');
    tab.page.off('request', note);
    expect(urls.filter((url) => url.includes('/api/shops/main/order'))).not.toEqual([]);
    expect([...urls, tab.page.url()].filter((url) => url.includes('secret'))).toEqual([]);
  });

  test('maps seats by row, a page ending with a whole row, and lists the sales of a quota and of a campaign', async () => {
    const row = (name, from, count) => ({
      type: 'add-seats',
      quotaId: 'dome',
      row: name,
      seats: Array.from({ length: count }, (_, i) => `${name}-${from + i}`),
    });
    await given(service, [
      { type: 'create-quota', quotaId: 'dome', kind: 'seats' },
      ...[row('K', 1, 2), row('L', 1, 2), row('K', 3, 2), row('M', 1, 999)],
      { type: 'remove-seats', quotaId: 'dome', seats: ['K-2'] },
      sale('dome-a', { quotaIds: ['dome'], campaignId: 'season' }),
      sale('dome-b', { quotaIds: ['dome'] }),
      order('domed', 'zed', 'dome-b', 4),
    ]);
    const tab = await open(service, 'quota?id=dome');
    expect(await firstCells(tab, 'Its sales')).toEqual(['dome-a', 'dome-b']);
    expect(await tab.page.locator('.seat-row').allTextContents()).toEqual(['K134', 'L12']);
    expect(await tab.page.locator('.after-gap').getAttribute('title')).toBe('K-3 sold');
    await tab.page.locator('.seat-row a').first().press('ArrowRight');
    await tab.shows('a:focus > [aria-label="K-3 sold"]');
    await tab.press('Next');
    await tab.shows('.seat-row', /^M1234/);
    await tab.visit('campaign?id=season');
    expect(await firstCells(tab, 'Its sales')).toEqual(['dome-a']);
  });

  test("shows each trade's own fee and who paid it", async () => {
    const offer = (id, side, quantity) => ({
      type: 'place-offer',
      id,
      userId: id,
      side,
      assetId: 'wood',
      quantity,
      price: 100,
    });
    const fee = (basisPoints) => ({ type: 'set-market-fee', basisPoints, userId: 'house' });
    await given(service, [
      { type: 'create-asset', assetId: 'wood' },
      ...['house', 'oak', 'elm', 'mill'].flatMap((userId) => [
        { type: 'create-user', userId, funds: 1_000 },
        { type: 'deposit', userId, assetId: 'wood', amount: 9 },
      ]),
      ...[fee(500), offer('oak', 'sell', 2), offer('elm', 'sell', 4), offer('mill', 'buy', 6), fee(0)],
    ]);
    const tab = await open(service, 'offer?id=oak');
    expect(await tab.facts()).toMatchObject({ Fee: '5% of each trade' });
    expect((await firstCells(tab, 'Timeline'))[0]).toMatch(/2 wood at €1.00 to mill fee €0.10, paid by oak$/);
    expect(await tab.page.locator('main a[href*="command?shop=main&id=mill"]').count()).toBe(0);
    await tab.visit('offer?id=mill');
    expect(await tab.facts()).toMatchObject({ Fee: 'None: sellers pay the fees' });
    expect((await firstCells(tab, 'Timeline')).join()).toMatch(/fee €0.20, paid by elm.*fee €0.10, paid by oak/);
    await tab.visit('command?id=mill');
    expect(await tab.facts()).toMatchObject({ 'Fees that all their sellers paid': '€0.30' });
  });

  test("tells whether a tier's quota is held or sold through another tier", async () => {
    await given(service, [
      { type: 'create-quota', quotaId: 'tent', stock: 2 },
      ...[sale('tier-a', { quotaIds: ['tent'] }), sale('tier-b', { quotaIds: ['tent'] })],
      sale('tier-c', { stock: 5, quotaIds: ['tent'] }),
      order('camper', 'guest', 'tier-a', 2, HELD),
    ]);
    const tab = await open(service, 'sales?contains=tier-');
    const states = async () => (await tab.rows('By id')).map(([, state]) => state);
    expect(await states()).toEqual(['all held', 'all held', 'all held']);
    const inState = async (state) =>
      (await callerOf(service).call(`/admin/api/shops/main/sales?contains=tier&state=${state}`)).body.items.length;
    expect([await inState('all held'), await inState('open')]).toEqual([3, 0]);
    await given(service, [{ type: 'confirm-order', orderId: 'camper' }]);
    expect([await inState('all held'), await inState('sold out')]).toEqual([0, 3]);
    await tab.refreshed('sales');
    await tab.shows('td', 'sold out');
    expect(await states()).toEqual(['sold out', 'sold out', 'sold out']);
  });

  test("gives a rejected command's reason and facts", async () => {
    const { facts, shows } = await open(service, 'search?id=greedy');
    await shows('.badge', 'rejected');
    expect(await facts()).toEqual({
      Type: 'place-order',
      Reason: 'Too few units are available. sold_out',
      'Sent for': 'bob',
      Rejected: expect.stringMatching(/\d\d:\d\d:\d\d (now|.* ago)$/),
      Sale: 'gpu',
      Available: '76',
    });
  });

  test("shows a user's balances, belongings and every order, and pages through their history", async () => {
    const tab = await open(service, 'user?id=ada');
    expect(await tab.facts()).toMatchObject({ Name: 'Ada', Funds: '€3,812.04' });
    expect(await tab.rows('Orders')).toHaveLength(24);
    expect(await tab.rows('Assets')).toEqual([['gem', '75']]);
    expect(await tab.rows('Items')).toEqual([['axe', 'ListGiveRevoke']]);
    expect(await tab.rows('Listings')).toEqual([[MARKUP, '€2.50', 'Delist']]);
    expect(await tab.rows('Open offers')).toContainEqual(['ask-1', 'sell 6 gem', '€1.20']);

    await tab.page.getByLabel('Events shown').selectOption('funds');
    await tab.page.waitForURL(/only=funds/);
    await tab.refreshed();
    const newer = await tab.rows('History');
    await tab.panel('History').getByRole('button', { name: 'Next' }).click();
    await tab.shows('td', 'User created');
    const changes = [...newer, ...(await tab.rows('History'))].flatMap(
      ([, change]) => change.match(/.€[\d,.]+/g) ?? [],
    );
    expect(changes.reduce((sum, change) => sum + Number(change.replace(/[€,.]/g, '')), 0)).toBe(381_204);
    expect(newer[1].slice(0, 3)).toEqual(['Funds transferred from bob', '+€7.00', '€3,812.04']);

    await tab.page.goBack();
    await tab.shows('td', 'Funds transferred');
  });

  test('filters sales by any part of their id in any case, and by state, and keeps that in the URL', async () => {
    const tab = await open(service, 'sales');
    await tab.page.getByLabel('State').selectOption('no stock');
    await tab.shows('td', 'shelf-390');
    expect(await firstCells(tab, 'By id')).toEqual(['shelf-390']);

    await tab.page.getByLabel('State').selectOption('open');
    await tab.page.getByLabel('Id contains').pressSequentially('LF-3');
    await tab.shows('tr:first-child', 'shelf-300');
    await tab.page.getByRole('button', { name: 'Next' }).click();
    await tab.shows('tr:first-child', 'shelf-325');
    await tab.page.reload();
    await tab.shows('tr:first-child', 'shelf-325');
    await tab.page.getByRole('button', { name: 'First' }).click();
    await tab.shows('tr:first-child', 'shelf-300');
  });

  test("shows a sale's terms, quotas, seats, waiting list, promotions and orders", async () => {
    const tab = await open(service, 'sale?id=gig');
    expect(await tab.facts()).toMatchObject({ Price: '€25.00', Ends: 'Never', Sold: '4', Waiting: '1 order' });
    expect(await tab.rows('Quotas')).toEqual([['hall', '', '4', '6', '2', 'Add seats']]);
    expect(await firstCells(tab, 'Waiting list')).toEqual(['hopeful']);
    expect(await tab.rows('Promotions')).toEqual([['fans', 'open', '20%', '1 of 50']]);
    expect(await firstCells(tab, 'Orders')).toEqual(['hopeful', 'undecided', 'front-row']);
    await tab.panel('Orders').getByLabel('State').selectOption('held');
    await tab.panel('Orders').getByText('front-row').waitFor({ state: 'hidden' });
    expect(await firstCells(tab, 'Orders')).toEqual(['undecided']);

    await tab.page.getByRole('link', { name: 'A2 sold' }).click();
    await tab.shows('h1', 'Order front-row');
    expect(await tab.rows('Lines')).toEqual([['gig Seats A1, A2, A3, A4', '4', '€20.00', '€80.00']]);
    expect(await firstCells(tab, 'Timeline')).toEqual(['Order confirmed front-row 4 × gig']);
  });

  test('shows how an order was paid for, though it now belongs to someone else', async () => {
    await service.client.sendBatch([
      { type: 'create-user', id: 'cy', userId: 'cy' },
      order('gift', 'bob', 'shelf-398'),
      { type: 'transfer-order', id: 'give', orderId: 'gift', toId: 'cy' },
    ]);
    const tab = await open(service, 'order?id=gift');
    const transferred = expect.stringContaining('Order transferred');
    expect(await firstCells(tab, 'Timeline')).toEqual([transferred]);
    expect(await firstCells(tab, 'Timeline of its payer')).toEqual([transferred, 'Order confirmed gift 1 × shelf-398']);
  });

  test("shows the market's listings and books", async () => {
    const tab = await open(service, 'market');
    expect(await tab.rows('Listings, cheapest first')).toEqual([
      [MARKUP, 'ada', expect.any(String), '€2.50', 'BuyDelist'],
    ]);
    await tab.panel('Books').getByRole('link', { name: 'gem' }).click();
    await tab.shows('h1', 'Book gem');
    expect(await tab.facts()).toMatchObject({ Spread: '€0.20' });
    expect(await tab.rows('Bids')).toEqual([['€1.00', '', '10']]);
    expect(await tab.rows('Asks')).toEqual([
      ['€1.20', '', '6'],
      ['€1.30', '', '10'],
    ]);
  });

  test('writes an amount of an asset in that asset, even in a result', async () => {
    const id = (await service.client.sales({ prefix: 'long' })).items[0].saleId;
    const { facts, visit, panel } = await open(service, `command?id=${id}`);
    expect(await facts()).toMatchObject({ Total: '30 gem' });
    await visit('command?id=swap');
    await panel('Step 0: transfer').getByText('€7.00').waitFor();
    await panel('Step 1: transfer').getByText('5 gem', { exact: true }).waitFor();
  });

  test("judges time by the shop's clock, and calls a paused sale paused before its start", async () => {
    const before = (page) => page.clock.setFixedTime(Date.now() + 90 * 60_000);
    const tab = await open(service, 'sale?id=soon', { before });
    await tab.shows('.page-name .badge', 'not started');
    expect((await tab.facts()).Starts).toMatch(/in (1 h|\d+ min)$/);
    await tab.visit('order?id=undecided');
    await tab.shows('.page-name .badge', 'held');
    await tab.visit('sale?id=later');
    await tab.shows('.page-name .badge', 'paused');
  });

  test('keeps an issued code off the screen until it is asked for', async () => {
    const { page, facts, shows } = await open(service, 'order?id=key-order');
    expect((await facts()).Codes).toBe('Show the code');
    await page.getByText('Show the code').click();
    await shows('dd', 'ISSUED-1');
    expect((await facts()).Codes).toContain('ISSUED-1');
  });
}
