import { line, order, sale } from '../support/commerce.js';
import { refund, seated } from '../support/on-sale.js';
import { given, HELD } from './sample-shop.js';
import { faultsOf } from './usable.js';

export function door(open, service) {
  beforeAll(() =>
    given(service, [
      ...[...seated('club', ['C1', 'C2', 'C3', 'C4', 'C5', 'C6']), sale('rave', { quotaIds: ['club'] })],
      ...[sale('lawn', { stock: 9 }), sale('shirt', { stock: 9 })],
      order('kim', [line('rave', 2), line('shirt')], { id: 'pair' }),
      order('lee', line('rave', 2), { id: 'duo' }),
      order('max', line('rave'), { id: 'unpaid', ...HELD }),
      ...[order('ned', line('rave'), { id: 'returned' }), refund('returned')],
      ...[order('oli', line('lawn', 2), { id: 'picnic' }), order('pat', line('lawn', 2), { id: 'flaky' })],
    ]),
  );
  const fulfilled = async (orderId) => (await service.client.order(orderId)).lines.map((it) => it.fulfilled ?? 0);

  /** Types as a scanner does, wherever the focus is, and waits for the verdict. */
  async function scan(tab, text, verdict, end = 'Enter') {
    await tab.page.keyboard.type(text[0]);
    await tab.page.keyboard.insertText(text.slice(1));
    await tab.page.keyboard.press(end);
    await tab.shows('.door:has(input:focus:placeholder-shown) .verdict', verdict);
  }

  test('on a phone, admits a ticket once, takes that back, and says why another is refused', async () => {
    const tab = await open(service, 'door?quota=club', { viewport: { width: 390, height: 660 } });
    await tab.shows('.door:has(input:focus)', 'Ready');
    await scan(tab, 'pair', 'Admit2 × rave (C1, C2)kim');
    expect(await fulfilled('pair')).toEqual([2, 0]);
    expect(await faultsOf(tab.page)).toEqual([]);
    const { y, height } = await tab.page.locator('.verdict').boundingBox();
    expect(y + height).toBeLessThan(660);
    await scan(tab, 'pair', /^Already admitted.*\d\d:\d\d:\d\d/, 'Tab');

    await tab.panel('Scans').locator('button').click();
    await tab.shows('.verdict', 'Undone');
    expect(await fulfilled('pair')).toEqual([0, 0]);
    await tab.page.getByLabel('What a scan admits').focus();
    await scan(tab, '{"orderId":"pair","userId":"kim","seat":"C2"}', 'Admit1 × rave (C2)');
    await scan(tab, 'pair', 'Admit1 × rave (C1)');

    for (const [text, why] of [
      ['nothing', 'no such order'],
      ['unpaid', 'only held'],
      ['x'.repeat(200), 'no such order'],
      ['returned', 'was refunded'],
      ['picnic', 'not for this door'],
      ['orderId=duo&userId=kim', 'given to someone else'],
      ['orderId=duo&seat=C1', 'does not have this'],
    ])
      await scan(tab, text, new RegExp(`^Do not admit.*${why}`));
    expect([await fulfilled('duo'), await fulfilled('picnic')]).toEqual([[0], [0]]);
  });

  test('admits one unit at a time, in the order of the scans, and counts a scan without an answer once', async () => {
    const tab = await open(service, 'door?admits=one');
    await tab.shows('.door:has(input:focus)', 'Ready');
    await tab.page.keyboard.type('picnic\npicnic\npicnic\n');
    await tab.shows('.verdict', 'Already admitted');
    expect(await tab.page.locator('td .toned').allTextContents()).toEqual(['Already admitted', 'Admit', 'Admit']);

    await tab.loseNextAnswer((command) => service.client.send(command));
    await scan(tab, 'flaky', 'Scan it again');
    await scan(tab, 'flaky', 'Admit1 × lawn');
    expect(await fulfilled('flaky')).toEqual([1]);
  });
}
