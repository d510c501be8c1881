import { once } from 'node:events';
import { createServer } from 'node:http';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { queueName } from '../../src/contract/names.js';
import { keysAt } from '../access/support.js';
import { callerOf } from '../http/requests.js';
import { until } from '../support/shop.js';
import { order, WAITING } from './sample-shop.js';

export function actions(open, service) {
  let client, redis, queue;
  beforeAll(() => {
    ({ client } = service);
    redis = new Redis(service.redisUrl);
    queue = new Queue(queueName('main'), { connection: redis });
  });
  afterAll(async () => {
    await queue?.close();
    redis?.disconnect();
  });

  const stockOf = async (saleId) => (await client.sale(saleId)).stock;
  const stateIs = (tab, state) => tab.shows('.page-name .badge', state);

  test('create, edit, pause, restock, draw and cancel a sale', async () => {
    const tab = await open(service, 'sales', { timezoneId: 'America/New_York' });
    const terms = { stock: '1', price: '19.9', endsAt: '2099-01-01T09:00', raffle: true };
    await tab.begin('New sale', { saleId: 'shoe', perUserLimit: '2', ...terms });
    await tab.refuses({ startsAt: '2030-03-10T02:30' }, 'startsAt', 'a time that clocks skip in America/New_York');
    await tab.fill({ startsAt: '' });
    await tab.confirm();
    await stateIs(tab, 'taking entries');
    const endsAt = '2099-01-01T14:00:00.000Z';
    expect(await client.sale('shoe')).toMatchObject({
      stock: 1,
      price: 1990,
      payment: 'wallet',
      perUserLimit: 2,
      endsAt,
    });

    const sent = tab.commandsSent();
    await tab.act('Edit', { price: '5', perUserLimit: '' });
    expect(sent).toEqual([
      { type: 'update-sale', id: expect.any(String), saleId: 'shoe', price: 500, perUserLimit: null },
    ]);
    await tab.act('Pause');
    await stateIs(tab, 'paused');
    await tab.act('Resume');
    await tab.act('Restock', { delta: '1' });
    await client.sendBatch(['ada', 'bob', '..'].map((user) => order(`entry-${user}`, user, 'shoe', 1, WAITING)));
    await tab.begin('Draw');
    expect(await tab.dialog.getByLabel('Seed').inputValue()).toMatch(/^[\da-f]{20}$/);
    await tab.fill({ seed: 'dice' });
    await tab.confirm();
    await stateIs(tab, 'all held');
    expect(await client.sale('shoe')).toMatchObject({ held: 2, waiting: 1, draw: { seed: 'dice' } });

    await tab.begin('Cancel sale', { _id: 'shoes' });
    await tab.shows('dialog', 'This cannot be undone');
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'does not match');
    expect((await client.sale('shoe')).cancelledAt).toBeUndefined();
    await tab.fill({ _id: 'shoe' });
    await tab.confirm();
    await stateIs(tab, 'cancelled');
    await until(async () => (await client.sale('shoe')).held === 0);
  });

  test('prepare campaigns, quotas, seats, codes and vouchers, which no page shows again', async () => {
    const tab = await open(service, 'sales');
    await tab.act('New campaign', { campaignId: 'tour', perUserLimit: '2' });
    await tab.shows('dd', '2 units');
    await tab.act('Edit', { perUserLimit: '4' });
    await tab.visit('sales');
    await tab.act('New quota', { quotaId: 'balcony', kind: 'seats' });
    await tab.act('Add seats', { seats: 'Row 1, seat 1\n\n B2 \n', _commas: 'keep' });
    await tab.shows('li', 'B2');
    expect((await client.seats({ quotaId: 'balcony' })).items.map(({ seat }) => seat)).toEqual(['Row 1, seat 1', 'B2']);

    await tab.page.goBack();
    await tab.shows('h2', 'Campaigns');
    expect(await tab.rows('Campaigns')).toContainEqual(['tour', '4']);
    expect(await tab.rows('Quotas')).toContainEqual(['balcony', '', '0', '0', '2']);
    await tab.act('New sale', { saleId: 'matinee', quotaIds: 'balcony', campaignId: 'tour' });
    await tab.shows('h1', 'Sale matinee');
    expect(await tab.facts()).toMatchObject({
      Sells: 'What its quotas hold',
      Price: 'Free',
      Campaign: 'tour',
      'Per user': '4 units over its campaign',
    });

    await tab.visit('sale?id=keys');
    await tab.act('Restock', { codes: 'SECRET-6\nSECRET-7' });
    await tab.act('New promotion', { promotionId: 'spring', saleIds: 'matinee', percentOff: '10' });
    await tab.act('Add vouchers', { codes: 'SECRET-8' });
    await tab.act('Pause');
    await stateIs(tab, 'paused');
    expect(await stockOf('keys')).toBe(5);
    expect(await client.promotion('spring')).toMatchObject({
      saleIds: ['keys', 'matinee'],
      percentOff: 10,
      vouchers: 1,
    });
    expect(await tab.page.content()).not.toContain('SECRET');
  });

  test('show and refund the units of a sale that is on two lines', async () => {
    const units = (quantity) => [{ saleId: 'mug', quantity }];
    await client.sendBatch(
      [
        { type: 'create-sale', saleId: 'mug', stock: 9, price: 100, payment: 'external' },
        { type: 'place-order', orderId: 'mugs', userId: 'potter', lines: units(2), holdMs: 600_000 },
        { type: 'update-sale', saleId: 'mug', price: 300 },
        { type: 'amend-order', orderId: 'mugs', lines: units(3) },
        { type: 'confirm-order', orderId: 'mugs', payment: { ref: 'ch_mugs', amount: 500 } },
        { type: 'fulfil-order', orderId: 'mugs', lines: units(1) },
      ].map((command, i) => ({ id: `mugs-${i}`, ...command })),
    );
    const tab = await open(service, 'sale?id=mug');
    await tab.shows('td', 'potter');
    expect(await tab.page.locator('tr', { hasText: 'potter' }).locator('td').nth(3).innerText()).toBe('3');
    await tab.visit('order?id=mugs');
    await tab.shows('td', 'Order fulfilled');
    const told = (await tab.rows('Timeline')).map(([event]) => event).join('\n');
    expect(told).toMatch(/^Order fulfilled.* 1 × mug\n.*\nOrder amended.* 3 × mug\n/);
    await tab.begin('Refund', { _part: 'some', _0: '2' });
    expect(await tab.dialog.getByLabel('Units of mug').count()).toBe(1);
    await tab.shows('dialog', /Up to 3\. Their prices differ.*€2\.00On the chargech_mugs/);
    await tab.confirm();
    await tab.shows('td', 'Order reduced');
    expect(await client.order('mugs')).toMatchObject({
      lines: [{ quantity: 1, price: 300, fulfilled: 1 }],
      refunded: 200,
    });
  });

  test('refund a seat and then the rest, confirm or cancel an order, and freeze a user', async () => {
    const tab = await open(service, 'order?id=front-row');
    await tab.begin('Refund', { _part: 'some' });
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'needs at least one unit or seat');
    await tab.fill({ _0_1: true });
    await tab.confirm();
    await tab.shows('td', 'Order reduced');
    expect(await client.order('front-row')).toMatchObject({ refunded: 2000, lines: [{ seats: ['A1', 'A3', 'A4'] }] });
    await tab.visit('order?id=hopeful');
    await tab.act('Cancel order');
    await stateIs(tab, 'cancelled');
    await tab.visit('order?id=undecided');
    await tab.act('Confirm');
    await tab.act('Refund', { restock: true });
    await stateIs(tab, 'refunded');
    expect(await client.order('undecided')).toMatchObject({ restocked: true });

    await tab.visit('offer?id=bid-1');
    await tab.act('Cancel offer');
    await stateIs(tab, 'cancelled');
    await tab.visit('user?id=..');
    const { funds } = await client.user('..');
    await tab.act('Deposit', { amount: '0.05' });
    await tab.act('Freeze');
    await stateIs(tab, 'frozen');
    expect(await client.user('..')).toMatchObject({ frozen: true, funds: funds + 5 });
  });

  test('a double click acts once, and so does Enter pressed twice', async () => {
    const tab = await open(service, 'sale?id=shelf-100');
    await tab.page.getByRole('button', { name: 'Restock' }).dblclick();
    await tab.fill({ delta: '10' });
    await tab.submit.dblclick();
    await tab.shows('main:not(:has(dialog)) .figures dd', /^11$/);
    await tab.begin('Restock', { delta: '100' });
    await tab.dialog.locator('form').evaluate((form) => [form.requestSubmit(), form.requestSubmit()]);
    await tab.dialog.waitFor({ state: 'hidden' });
    expect(await stockOf('shelf-100')).toBe(111);
  });

  test('when the answer is lost, trying again acts once, even from a form that was opened anew', async () => {
    const tab = await open(service, 'sale?id=shelf-101');
    const sent = tab.commandsSent();
    async function submitInVain(deliver) {
      await tab.loseNextAnswer(deliver);
      await tab.submit.click();
      await tab.shows('dialog [role=alert]', 'not known yet');
    }
    await tab.begin('Restock', { delta: '10' });
    await submitInVain((command) => client.send(command));
    await tab.press('Try again', tab.dialog);
    await tab.shows('.toast', 'The earlier attempt had taken effect');

    await tab.begin('Restock', { delta: '100' });
    await submitInVain(() => undefined);
    await tab.page.keyboard.press('Escape');
    await tab.begin('Restock');
    expect(await tab.field('delta').isEditable()).toBe(false);
    await tab.press('Try again', tab.dialog);
    await tab.shows('dd', '111');
    expect(sent).toEqual([sent[0], sent[0], sent[2], sent[2]]);
    expect(await stockOf('shelf-101')).toBe(111);
  });

  test('after a rejection, which is explained, the same form makes a new attempt', async () => {
    const tab = await open(service, 'sale?id=shelf-102');
    await client.adjustStock({ id: 'some', saleId: 'shelf-102', delta: 2 });
    await tab.beforeNextCommand(() => client.send(order('quicker', 'ada', 'shelf-102', 2)));
    await tab.begin('Restock');
    await tab.refuses({ delta: '-3' }, 'delta', 'can remove at most 1: the rest is held or sold');
    await client.adjustStock({ id: 'more', saleId: 'shelf-102', delta: 4 });
    await tab.confirm();
    await tab.page.getByRole('link', { name: 'See the result' }).click();
    await stateIs(tab, 'accepted');
    expect(await stockOf('shelf-102')).toBe(4);
  });

  test('a rejection is still told if its form was closed meanwhile', async () => {
    const tab = await open(service, 'sale?id=shelf-105');
    await tab.beforeNextCommand(async () => {
      await tab.page.keyboard.press('Escape');
      await client.send(order('last', 'ada', 'shelf-105'));
    });
    await tab.act('Restock', { delta: '-1' });
    await tab.page.locator('.toast', { hasText: 'held or sold' }).getByRole('link').click();
    await tab.shows('dd', /held or sold.*stock_in_use/);
    expect(await tab.facts()).toMatchObject({ Available: '0' });
  });

  test('an amount or a time that could be misread is refused before anything is sent', async () => {
    const tab = await open(service, 'sale?id=gpu');
    const sent = tab.commandsSent();
    await tab.begin('Edit', { price: '1,000' });
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'Price must be an amount such as 49.99');
    await tab.fill({ price: '1000' });
    await tab.dialog.getByLabel('Starts').pressSequentially('0131');
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'Starts needs a whole date and time');
    expect(sent).toEqual([]);
  });

  test('retry a failed job, and discard a malformed one', async () => {
    const data = JSON.stringify({ id: 'owed', saleId: 'shelf-103', delta: 1 });
    await redis.hset(queue.toKey('owed'), { name: 'adjust-stock', data, opts: '{}', failedReason: 'damaged data' });
    await redis.zadd(queue.toKey('failed'), 1_000, 'owed');
    const junk = await queue.add('deposit', { id: 'typo', userId: 'ada', amount: 1, colour: 'red' }, { jobId: 'junk' });
    await until(() => junk.isFailed());

    const earlierFailure = { jobId: 'owed', failedAt: new Date(999).toISOString() };
    const { body } = await callerOf(service).post('/admin/api/shops/main/failed-jobs/retry', earlierFailure);
    expect(body).toEqual({ done: false });

    const tab = await open(service, 'health');
    for (const id of ['junk', 'typo']) {
      await tab.search(id);
      await tab.shows('h1', `Job ${id}`);
      await tab.shows('td', /^colour is not a known field$/);
    }
    await tab.visit('health');
    expect(await tab.facts()).toMatchObject({ 'Failed jobs': '1', 'Malformed jobs': '1' });
    await tab.act('Discard', {}, tab.page.locator('tr', { hasText: 'malformed' }));
    await tab.act('Retry');
    await tab.panel('Failed and malformed jobs').getByText('None.').waitFor();
    await until(async () => (await stockOf('shelf-103')) === 2);
    expect(await queue.getJob(junk.id)).toBeUndefined();
  });

  test('a key is offered only its own shop and what its scopes allow, until it is revoked', async () => {
    const buttonsOf = async ({ page, loaded }) =>
      loaded().then(() => page.locator('[aria-haspopup]').allTextContents());
    const reader = await open(service, 'sale?id=gig', { key: service.readKey });
    expect(await buttonsOf(reader)).toEqual([]);
    await reader.shows('header', 'Read-only');

    const keys = keysAt(service.redisUrl);
    const key = await keys.create('support', ['read', 'mint']);
    const tab = await open(service, 'user?id=bob', { key, logsIn: true });
    expect(await buttonsOf(tab)).toEqual(['Deposit', 'Withdraw', 'Grant an item']);
    expect(await tab.page.locator('nav').innerText()).not.toContain('Shops');
    expect(await tab.page.locator('#shop option').allTextContents()).toEqual(['main']);
    await tab.act('Deposit', { amount: '1' });
    await tab.shows('td', 'by the key support');
    await tab.begin('Deposit');
    const refused = tab.page.waitForResponse((response) => response.status() === 401);
    await keys.revoke('support');
    await tab.shows('.notice', 'no longer valid');
    expect(await tab.page.content()).not.toMatch(/bob|€/);
    // A browser would ask for a password first, with the data still behind its dialog.
    expect((await refused).headers()['www-authenticate']).not.toContain('Basic');
  });

  test('a page of another origin cannot act through a browser that is logged in', async () => {
    const elsewhere = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<body>'));
    await once(elsewhere.listen(0, '127.0.0.1'), 'listening');
    try {
      const { page, loaded } = await open(service, 'sale?id=shelf-104', { logsIn: true });
      await loaded();
      await page.goto(`http://127.0.0.1:${elsewhere.address().port}/`);
      const url = `${service.url}/admin/api/shops/main/commands`;
      const body = JSON.stringify({ type: 'cancel-sale', id: 'from-elsewhere', saleId: 'shelf-104' });
      const answered = page.waitForResponse(url);
      await page.evaluate(
        async ([url, body]) => {
          const request = { method: 'POST', credentials: 'include', body };
          await fetch(url, { ...request, mode: 'no-cors' }).catch(() => undefined);
          await fetch(url, { ...request, headers: { 'content-type': 'application/json' } }).catch(() => undefined);
        },
        [url, body],
      );
      expect((await answered).status()).toBe(403);
      expect(await client.result('from-elsewhere')).toBeNull();
    } finally {
      elsewhere.close().closeAllConnections();
    }
  });
}
