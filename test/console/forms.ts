import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/client/index.js';
import { keysAt } from '../access/support.js';
import { own } from '../faults/rig.js';
import { callerOf } from '../http/requests.js';
import { line, order, sale, sum, user } from '../support/commerce.js';
import { promotion, seated } from '../support/on-sale.js';
import { until } from '../support/shop.js';
import { given } from './sample-shop.js';

export function forms(open, service) {
  test('wrong input is marked on its field, in the words of the form, and nothing is sent', async () => {
    await given(service, [
      ...[sale('hat', { stock: 9 }), order('guest', line('hat', 3), { id: 'hats' })],
      ...promotion('hatters', ['hat'], ['FIRST']),
    ]);
    const tab = await open(service, 'sales');
    const sent = tab.commandsSent();
    await tab.begin('New sale');
    await tab.refuses({ saleId: 'hat' }, 'stock', 'Stock is required unless it has quotas.');
    await tab.refuses({ stock: '1', endsAt: '12345-01-01T00:00' }, 'endsAt', 'Ends needs a year of four digits.');
    await tab.refuses(
      { endsAt: '', perUserLimit: '0' },
      'perUserLimit',
      'Units per user must be a whole number of at least 1.',
    );
    await tab.refuses({ perUserLimit: '' }, 'saleId', 'Sale id is taken.');
    await tab.refuses(
      { saleId: 'hat-2', quotaIds: 'hall, yard' },
      'quotaIds',
      'Quotas names “yard”, which is no quota',
    );
    await tab.visit('promotion?id=hatters');
    await tab.begin('Add vouchers');
    await tab.refuses({ codes: 'NEW\nfirst' }, 'codes', 'Vouchers has “first” twice, or it was added before.');
    await tab.visit('order?id=hats');
    await tab.begin('Refund');
    await tab.refuses({ _part: 'some', _0: '4' }, '_0', 'Units of hat must be at most 3.');
    expect(sent).toEqual([]);

    await service.client.refundOrder({ id: 'four', orderId: 'hats', restock: false, lines: [line('hat', 4)] });
    await tab.visit('command?id=four');
    await tab.shows('dd', 'The order has only 3 units of the sale');
  });

  test('an edit of nothing says so, and Escape keeps what was typed', async () => {
    const tab = await open(service, 'sale?id=gpu');
    const sent = tab.commandsSent();
    await tab.begin('Edit', { price: '49.99 ' });
    await tab.submit.click();
    await tab.shows('.toast', 'Nothing was changed');

    const reopened = async (leave) => {
      await leave();
      await tab.dialog.waitFor({ state: 'detached' });
      await tab.begin('Edit');
      return tab.field('perUserLimit').inputValue();
    };
    await tab.begin('Edit', { perUserLimit: '7' });
    expect(await reopened(() => tab.page.keyboard.press('Escape'))).toBe('7');
    expect(await reopened(() => tab.press('Close', tab.dialog))).toBe('');
    expect(sent).toEqual([]);
  });

  test('a list with commas raises a question, is counted, and can be taken back', async () => {
    await given(service, [
      ...[...seated('pit', ['C0']), sale('games', { kind: 'codes' })],
      ...promotion('players', ['games'], ['C0']),
    ]);
    const tab = await open(service, 'quota?id=pit');
    await tab.begin('Add seats');
    await tab.refuses({ seats: 'C1, C2, C3' }, '_commas', 'Commas and semicolons need a choice');
    await tab.press('Close', tab.dialog);

    const { client } = service;
    for (const [view, add, noun, name, count] of [
      ['quota?id=pit', 'Add seats', 'seats', 'seats', async () => (await client.quota('pit')).stock - 1],
      ['sale?id=games', 'Restock', 'codes', 'codes', async () => (await client.sale('games')).stock],
      [
        'promotion?id=players',
        'Add vouchers',
        'vouchers',
        'codes',
        async () => (await client.promotion('players')).vouchers - 1,
      ],
    ]) {
      await tab.visit(view);
      await tab.begin(add, { [name]: 'C1, C2, C3', _commas: 'split' });
      await tab.shows('dialog small', `3 ${noun}.`);
      await tab.confirm();
      expect(await count()).toBe(3);
      await tab.act(`Remove ${noun}`, { [name]: 'C1\tC3' });
      expect(await count()).toBe(1);
    }
  });

  test('freezing again, after a lost answer and an unfreeze, is a new command', async () => {
    await given(service, [user('suspect')]);
    const tab = await open(service, 'user?id=suspect');
    await tab.loseNextAnswer((command) => service.client.send(command));
    await tab.begin('Freeze');
    await tab.submit.click();
    await tab.shows('dialog [role=alert]', 'not known yet');
    await tab.page.keyboard.press('Escape');
    await tab.refreshed();
    await tab.act('Unfreeze');

    await tab.begin('Freeze');
    await tab.shows('dialog', 'The earlier attempt had taken effect. This is a new one.');
    await tab.confirm();
    expect((await service.client.user('suspect')).frozen).toBe(true);
  });

  test('the first sale of a shop leads on to its first order', async () => {
    const tab = await open(service, '?shop=new');
    await tab.act('New sale', { saleId: "ada's", stock: '5', price: '2' });
    expect(await tab.page.innerText('pre')).toMatch(/v1\/shops\/new\/commands\/place-order.*"saleId":"ada'\\''s"/s);
    await tab.visit('?shop=new');
    await tab.begin('Place an order');
    await tab.refuses({ userId: 'ada' }, 'userId', 'which is no user of this shop');
    await tab.press('Close', tab.dialog);
    await tab.act('New user', { userId: 'ada', funds: '10' });
    await tab.act('Place an order', { userId: 'ada' });
    await tab.shows('.page-name .badge', 'confirmed');
    await tab.visit('?shop=new');
    expect(await tab.rows('Sales, the busiest first')).toEqual([
      ["ada's", 'open', expect.any(String), '', '1', '0', '4', '€2.00'],
    ]);
    expect(await tab.page.locator('.steps').count()).toBe(0);
  });

  test("the live figures count a plug-in's orders, and no dry run's", async () => {
    const client = await own(connect({ url: service.redisUrl, shop: 'gifts' }));
    const { call, post } = callerOf(service, 'gifts');
    await client.createSale({ id: 'gift', saleId: 'gift', stock: 9 });
    const give = { type: 'gifts.give', id: 'give' };
    const key = await keysAt(service.redisUrl, 'gifts').create('till', ['order']);
    expect((await post('dry-runs', give, { key })).body.result).toEqual({ ...give, status: 'accepted' });
    expect(await client.send(give)).toMatchObject({ orderId: 'give' });
    await until(async () => (await client.sale('gift')).sold === 2);

    // It comes last, so the figures are whole once they show it.
    await client.createSale({ id: 'again', saleId: 'gift', stock: 9 });
    const figures = () => call('/admin/api/shops/gifts/figures').then(({ body }) => sum(body.rejected) > 0 && body);
    expect(sum((await until(async () => (await figures()) || sleep(250))).orders)).toBe(2);
  });
}
