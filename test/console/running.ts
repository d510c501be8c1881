import { connect } from '../../src/client/index.js';
import { own } from '../faults/rig.js';
import { callerOf } from '../http/requests.js';
import { line, order, PAST, sale } from '../support/commerce.js';
import { until } from '../support/shop.js';
import { given } from './sample-shop.js';
import { faultsOf } from './usable.js';

export function running(open, service) {
  test('says what needs a person, and settles parked events', async () => {
    const client = await own(connect({ url: service.redisUrl, shop: 'gifts' }));
    const shipped = [];
    let isBroken = true;
    function ship({ order: { orderId } }) {
      if (isBroken) throw new Error('The printer is out of labels');
      shipped.push(orderId);
    }
    await own(client.handle('ship', { events: ['order.confirmed'], attempts: 1 }, ship));
    await given({ client }, [
      ...[sale('box', { stock: 9 }), sale('tombola', { stock: 1, raffle: true, endsAt: PAST })],
      ...['box-1', 'box-2', 'box-3'].map((id) => order(id, line('box'), { id })),
    ]);
    await until(
      async () => (await callerOf(service, 'gifts').call('/v1/shops/gifts/handlers')).body.items[0].parked === 3,
    );

    const tab = await open(service, '?shop=gifts');
    await tab.shows('.attention', /The handler ship .*has 3 parked events.*The raffle tombola has closed its entries/);
    await tab.page.locator('.attention a').first().press('Enter');
    await tab.shows('td', 'out of labels');
    expect(await faultsOf(tab.page)).toEqual([]);
    await tab.act('Discard', {}, tab.page.locator('tr', { hasText: 'box-2' }));
    await tab.shows('.toast', '1 event discarded');
    isBroken = false;
    await tab.act('Retry all');
    await tab.shows('.toast', '2 events retried');
    await until(() => shipped.length === 2);
    expect(shipped.sort()).toEqual(['box-1', 'box-3']);
  });

  test('adds a shop, switches to it and removes it', async () => {
    const tab = await open(service, 'shops');
    await tab.begin('New shop', { name: 'no spaces' });
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'name must be up to 64 letters');
    await tab.fill({ name: 'pop-up' });
    await tab.confirm();
    await tab.page.locator('td a:text-is("pop-up")').press('Enter');
    await tab.shows('main', 'This shop is empty');

    const other = await open(service, '?shop=pop-up', {});
    await other.shows('main', 'This shop is empty');
    await tab.visit('shops?shop=pop-up&contains=POP');
    await tab.shows('tr:only-child', 'pop-up');
    await tab.begin('Remove');
    await tab.refuses({ _name: 'main' }, '_name', 'does not match');
    await tab.fill({ _name: 'pop-up' });
    await tab.confirm();
    await tab.shows('main', 'No shop matches');
    await other.shows('h1', /Nothing to show|Unknown shop/);
    expect((await callerOf(service).call('/v1/shops')).text).not.toContain('pop-up');
  });

  test('among 1,000 shops, one is chosen by typing its name', async () => {
    async function before(page) {
      const { body } = await callerOf(service).call('/admin/api/shops', { key: service.readKey });
      const shops = [...body.shops, ...Array.from({ length: 1_000 }, (_, i) => `stall-${i}`)];
      await page.route('**/api/shops', (route) => route.fulfill({ json: { ...body, shops } }));
    }
    const tab = await open(service, 'sales', { before, key: service.readKey });
    await tab.page.locator('#shop').fill('gifts');
    await tab.page.keyboard.press('Enter');
    await tab.shows('td', 'tombola');
    await tab.page.locator('#shop').fill('all-99');
    await tab.page.keyboard.press('Enter');
    await tab.shows('td', 'stall-999');
    expect(await tab.page.locator('tbody tr').count()).toBe(11);
    expect(await tab.page.locator('main button').count()).toBe(0);
  });
}
