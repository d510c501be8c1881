import { createRequire } from 'node:module';
import { order, sale, VIEWS } from './sample-shop.js';

const axe = createRequire(import.meta.url)('axe-core').source;
const PHONE = { width: 390, height: 800 };

/** What an accessibility check finds, contrast included, and whether the page scrolls sideways. */
export async function faultsOf(page, alsoExcluded = []) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe);
  return page.evaluate(async (alsoExcluded) => {
    // Rows are alike, and checking each would take most of the time.
    const { violations } = await window.axe.run(
      { exclude: ['tr:nth-child(n+9)', ...alsoExcluded] },
      { resultTypes: ['violations'] },
    );
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`));
    const tooWide = [document.documentElement, ...document.querySelectorAll('dialog, .panel')].filter(
      ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth,
    );
    return [...faults, ...tooWide.map(({ tagName, innerText }) => `too wide: ${tagName} ${innerText.slice(0, 20)}`)];
  }, alsoExcluded);
}

export function usable(open, service) {
  test.each([
    ['light in two narrow columns', { colorScheme: 'light', viewport: { width: 1000, height: 800 } }],
    ['dark on a phone', { colorScheme: 'dark', viewport: PHONE }],
  ])("is accessible and fits, %s, with users' text as text and no secret", async (_, options) => {
    const answers = [];
    async function before(page) {
      page.on('response', (answer) => answers.push(answer.text().catch(() => '')));
      // Without a currency, amounts are at their longest.
      await page.addInitScript(() => {
        const { json } = Response.prototype;
        Response.prototype.json = async function () {
          const body = await json.call(this);
          return this.url.endsWith('/shops') ? { ...body, currency: undefined } : body;
        };
      });
    }
    const { page, loaded, visit, begin, submit, shows } = await open(service, 'nowhere', { ...options, before });
    const turnTo = (view) => visit(view).then(loaded);

    const faults = {};
    for (const view of VIEWS) {
      await turnTo(view);
      // Every view has the same header.
      faults[view] = await faultsOf(page, view === VIEWS[0] ? [] : ['header']);
      expect(await page.locator('main :is(img, .problem)').count()).toBe(0);
    }
    await turnTo('sales');
    await begin('New sale', { saleId: 'gpu', stock: '1', payment: 'wallet', price: '1' });
    await submit.click();
    await shows('dialog', 'Sale id is taken');
    faults.form = await faultsOf(page);
    await turnTo('sale?id=gig');
    await begin('Cancel sale');
    await shows('.preview', 'minor units');
    faults.confirmation = await faultsOf(page);

    expect(Object.entries(faults).filter(([, found]) => found.length > 0)).toEqual([]);
    const received = (await Promise.all(answers)).join();
    expect(received).toContain('front-row');
    expect(received).not.toMatch(new RegExp(`SECRET|${service.apiKey}`));
  });

  test('can be worked with the keyboard alone, and never drops the focus', async () => {
    const { page, loaded, shows, refreshed, dialog } = await open(service, 'sales?contains=shelf-1');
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
    await shows('h1:focus', /^Order gpu-3$/);
    await tabTo('BUTTON Refund');
    await page.keyboard.press('Enter');
    await dialog.waitFor();
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    await shows('button:focus', /^Refund$/);

    await page.keyboard.press('Enter');
    await shows('.preview', '€49.99');
    await tabTo('BUTTON Refund');
    await page.keyboard.press('Enter');
    await shows('.page-name .badge', 'refunded');
    await page.locator('h1:focus').waitFor();
  });

  test('keeps a selection through refreshes, even when new orders push its row off the page', async () => {
    const { client } = service;
    await client.sendBatch([{ id: 'rush', ...sale('rush', { stock: 100 }) }, order('first', 'ada', 'rush')]);
    const { page, shows, loaded, refreshed } = await open(service, 'sale?id=rush');
    const selected = () => page.evaluate(() => String(getSelection()));
    await loaded();
    await page.getByRole('link', { name: 'first' }).selectText();
    await page.getByRole('link', { name: 'first' }).blur();

    await client.send(order('second', 'ada', 'rush'));
    await refreshed();
    await shows('td', 'second');
    expect(await selected()).toBe('first');
    await client.sendBatch(Array.from({ length: 30 }, (_, i) => order(`rush-${i}`, 'ada', 'rush')));
    await refreshed();
    await shows('caption', 'waits');
    expect(await selected()).toBe('first');

    await page.evaluate(() => getSelection().empty());
    await refreshed();
    await shows('td', 'rush-29');
  });
}
