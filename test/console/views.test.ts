import { describeInChromium } from '../http/chromium.js';
import { useBrowser } from './browser.js';
import { startSampleService } from './sample-service.js';
import { MARKUP, order } from './sample-shop.js';

describeInChromium('the console', () => {
  const open = useBrowser();
  let service;
  beforeAll(async () => (service = await startSampleService()));
  afterAll(() => service?.stop());

  const firstCells = async (tab, name) => (await tab.rows(name)).map(([first]) => first);

  test('opens at /, with live figures', async () => {
    const { page, shows, rows } = await open(service, '..');
    await shows('#status', 'Live');
    await shows('.headline', '30 in all');
    expect(page.url()).toBe(`${service.url}/admin`);
    expect(await page.locator('canvas').count()).toBe(3);
    expect(await rows('Sales')).toContainEqual(['gpu', 'open', '', '24', '0', '76', '€1,199.76']);
    expect(await rows('Rejections, last 10 minutes')).toContainEqual(['sold_out', '', '1']);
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
    expect(await tab.rows('Sales whose ids start with it')).toHaveLength(10);
    await tab.search('x'.repeat(129));
    await tab.shows('[role=alert]', '1 to 128 characters');
  });

  test("gives a rejected command's reason and facts", async () => {
    const { facts, shows } = await open(service, 'search?id=greedy');
    await shows('.badge', 'rejected');
    expect(await facts()).toEqual({
      Type: 'place-order',
      Reason: 'Too few units are available. sold_out',
      Sale: 'gpu',
      Available: '76',
    });
  });

  test("shows a user's balances, belongings and every order, and pages through their history", async () => {
    const tab = await open(service, 'user?id=ada');
    expect(await tab.facts()).toMatchObject({ Name: 'Ada', Funds: '€3,812.04' });
    expect(await tab.rows('Orders')).toHaveLength(24);
    expect(await tab.rows('Assets')).toEqual([['gem', '75']]);
    expect(await tab.rows('Items')).toEqual([['axe']]);
    expect(await tab.rows('Listings')).toEqual([[MARKUP, '€2.50']]);
    expect(await tab.rows('Open offers')).toContainEqual(['ask-1', 'sell 6 gem', '€1.20']);

    await tab.page.getByLabel('Events shown').selectOption('funds');
    await tab.page.waitForURL(/only=funds/);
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

  test('filters sales by the start of their id and by state, and keeps that in the URL', async () => {
    const tab = await open(service, 'sales');
    await tab.page.getByLabel('State').selectOption('no stock');
    await tab.shows('td', 'shelf-390');
    expect(await firstCells(tab, 'By id')).toEqual(['shelf-390']);

    await tab.page.getByLabel('State').selectOption('open');
    await tab.page.getByLabel('Id starts with').pressSequentially('shelf-3');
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
    expect(await tab.rows('Listings, cheapest first')).toEqual([[MARKUP, 'ada', expect.any(String), '€2.50']]);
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
    const { page, facts } = await open(service, 'order?id=key-order');
    expect((await facts()).Codes).toBe('Show the code');
    await page.getByText('Show the code').click();
    expect((await facts()).Codes).toContain('ISSUED-1');
  });
});
