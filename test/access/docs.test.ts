import { startTestService } from '../../src/local/test-service.js';
import { own } from '../faults/rig.js';
import { describeInChromium, launchChromium, openExample } from '../http/chromium.js';

describeInChromium('/docs', () => {
  test('tries a rejected example under a new id, and an accepted one never twice', async () => {
    const [service, browser] = await Promise.all([own(startTestService()), own(launchChromium())]);
    const page = await browser.newPage();
    const execute = await openExample(page, `${service.url}/docs#/Commands/placeOrder`, service.apiKey);
    async function answer() {
      const [response] = await Promise.all([page.waitForResponse('**/commands/place-order'), execute()]);
      const result = await response.json();
      await page.locator('.live-responses-table', { hasText: `"${result.id}"` }).waitFor();
      return result;
    }

    expect(await answer()).toMatchObject({ reason: 'unknown_sale' });
    await service.client.createSale({ id: 'sale', saleId: 'gpu', stock: 5 });
    const accepted = await answer();
    expect(accepted.status).toBe('accepted');
    expect(await answer()).toEqual({ ...accepted, replayed: true });
  });
});
