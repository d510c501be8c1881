import { createRequire } from 'node:module';
import { describeInChromium } from '../http/chromium.js';
import { useBrowser } from './browser.js';
import { startSampleService } from './sample-service.js';
import { order, sale, VIEWS } from './sample-shop.js';

const axe = createRequire(import.meta.url)('axe-core').source;
const PHONE = { width: 390, height: 800 };

/** What an accessibility check finds, contrast included, and whether the page scrolls sideways. */
async function faultsOf(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe);
  return page.evaluate(async () => {
    // Rows are alike, and checking each would take most of the time.
    const { violations } = await window.axe.run({ exclude: ['tr:nth-child(n+9)'] }, { resultTypes: ['violations'] });
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`));
    const tooWide = [document.documentElement, ...document.querySelectorAll('dialog, .panel')].filter(
      ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth,
    );
    return [...faults, ...tooWide.map(({ tagName, innerText }) => `too wide: ${tagName} ${innerText.slice(0, 20)}`)];
  });
}

describeInChromium('the console', () => {
  const open = useBrowser();
  let service;
  // Without a currency, amounts are at their longest.
  beforeAll(async () => (service = await startSampleService({ settings: {} })));
  afterAll(() => service?.stop());

  test.each([
    ['light in two narrow columns', { colorScheme: 'light', viewport: { width: 1000, height: 800 } }],
    ['dark on a phone', { colorScheme: 'dark', viewport: PHONE }],
  ])("is accessible and fits, %s, with users' text as text and no secret", async (_, options) => {
    const answers = [];
    const before = (page) => page.on('response', (answer) => answers.push(answer.text().catch(() => '')));
    const { page, loaded, begin, submit, shows } = await open(service, 'nowhere', { ...options, before });
    // Unlike loading each view afresh, this keeps the checker in the page.
    async function turnTo(view) {
      await page.evaluate((to) => {
        history.pushState(null, '', `./${to}`);
        dispatchEvent(new PopStateEvent('popstate'));
      }, view);
      await loaded();
    }

    const faults = {};
    for (const view of VIEWS) {
      await turnTo(view);
      faults[view] = await faultsOf(page);
      expect(await page.locator('main :is(img, .problem)').count()).toBe(0);
    }
    await turnTo('sales');
    await begin('New sale', { saleId: 'gpu', stock: '1', payment: 'wallet', price: '1' });
    await submit.click();
    await shows('dialog', 'sale_exists');
    faults.form = await faultsOf(page);

    expect(Object.entries(faults).filter(([, found]) => found.length > 0)).toEqual([]);
    const received = (await Promise.all(answers)).join();
    expect(received).toContain('front-row');
    expect(received).not.toMatch(new RegExp(`SECRET|${service.apiKey}`));
  });

  test('can be worked with the keyboard alone, and never drops the focus', async () => {
    const { page, loaded, shows, refreshed, dialog } = await open(service, 'sales?prefix=shelf-1');
    const focused = () =>
      page.evaluate(() => `${document.activeElement.tagName} ${document.activeElement.textContent}`);
    async function tabTo(wanted) {
      for (let presses = 0; (await focused()) !== wanted; presses++) {
        if (presses > 60) throw new Error(`Tab never reaches ${wanted}`);
        await page.keyboard.press('Tab');
      }
    }

    await loaded();
    await tabTo('BUTTON Next');
    for (const first of [125, 150, 175]) {
      await page.keyboard.press('Enter');
      await shows('tr:first-child', `shelf-${first}`);
    }
    await refreshed('sales');
    expect(await focused()).toBe('BUTTON Next');

    await page.keyboard.type('/gpu-3\n');
    await shows('button', 'Refund');
    expect(await focused()).toBe('H1 Order gpu-3');
    await tabTo('BUTTON Refund');
    await page.keyboard.press('Enter');
    await dialog.waitFor();
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect(await focused()).toBe('BUTTON Refund');

    await page.keyboard.press('Enter');
    await dialog.waitFor();
    await tabTo('BUTTON Refund');
    await page.keyboard.press('Enter');
    await shows('.page-name .badge', 'refunded');
    await page.locator('h1:focus').waitFor();
  });

  test('keeps a selection through refreshes, even when new orders push its row off the page', async () => {
    const { client } = service;
    await client.sendBatch([{ id: 'rush', ...sale('rush', { stock: 100 }) }, order('first', 'ada', 'rush')]);
    const { page, shows, loaded } = await open(service, 'sale?id=rush');
    const selected = () => page.evaluate(() => String(getSelection()));
    await loaded();
    await page.getByRole('link', { name: 'first' }).selectText();
    await page.getByRole('link', { name: 'first' }).blur();

    await client.send(order('second', 'ada', 'rush'));
    await shows('td', 'second');
    expect(await selected()).toBe('first');
    await client.sendBatch(Array.from({ length: 30 }, (_, i) => order(`rush-${i}`, 'ada', 'rush')));
    await shows('caption', 'waits');
    expect(await selected()).toBe('first');

    await page.evaluate(() => getSelection().empty());
    await shows('td', 'rush-29');
  });
});
