import { startTestService } from '../../src/local/test-service.js';
import { own } from '../faults/rig.js';
import { describeInChromium, launchChromium, tryCreateUser as tryExample } from '../http/chromium.js';

describeInChromium('/docs', () => {
  test('tries a rejected example under a new id, and an accepted one never twice', async () => {
    const [service, browser] = await Promise.all([own(startTestService()), own(launchChromium())]);
    const page = await browser.newPage();
    async function answerTo(act) {
      const [response] = await Promise.all([page.waitForResponse('**/commands/place-order'), act()]);
      const result = await response.json();
      await page.locator('.live-responses-table', { hasText: `"${result.id}"` }).waitFor();
      return result;
    }
    const execute = () => page.getByRole('button', { name: 'Execute' }).click();

    await page.goto(`${service.url}/docs#/Commands/placeOrder`);
    expect(await answerTo(() => tryExample(page, service.apiKey))).toMatchObject({ reason: 'unknown_sale' });
    await service.client.createSale({ id: 'sale', saleId: 'gpu', stock: 5 });
    const accepted = await answerTo(execute);
    expect(accepted.status).toBe('accepted');
    expect(await answerTo(execute)).toEqual({ ...accepted, replayed: true });
  });
});
