import { launchChromium } from '../http/chromium.js';

/** One browser for a file. Its tabs are closed after each test, which fails if a page threw or left the machine. */
export function useBrowser() {
  let browser;
  const tabs = [];
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser?.close());
  afterEach(async () => {
    const closing = tabs.splice(0);
    await Promise.all(closing.map(({ page }) => page.context().close()));
    expect(closing.flatMap(({ mishaps }) => mishaps)).toEqual([]);
  });

  return async function open({ url, apiKey }, view, { key = apiKey, before, ...options } = {}) {
    const httpCredentials = { username: '', password: key };
    const context = await browser.newContext({ httpCredentials, locale: 'en-US', timezoneId: 'UTC', ...options });
    const tab = tabOf(await context.newPage(), url);
    tabs.push(tab);
    await before?.(tab.page);
    await tab.visit(view);
    return tab;
  };
}

function tabOf(page, url) {
  const mishaps = [];
  page.on('pageerror', (error) => mishaps.push(error.message));
  page.on('dialog', (dialog) => mishaps.push(`a script ran: ${dialog.message()}`));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && mishaps.push(message.text()));
  page.on('request', (request) => /^(data:|http:..127.0.0.1)/.test(request.url()) || mishaps.push(request.url()));

  const panel = (name) => page.getByRole('region', { name, exact: true });
  const dialog = page.getByRole('dialog');
  const tab = {
    page,
    mishaps,
    panel,
    dialog,
    visit: (view) => page.goto(`${url}/admin/${view}`),
    /** Waits for an element with this text. */
    shows: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    /** Waits until every part of the view has been read. */
    loaded: () => page.locator('main:has(h1):not(:has(.loading, [aria-busy=true]))').waitFor(),
    /** Waits until a refresh that began after this call has been drawn. */
    async refreshed(read = 'status') {
      const isIt = (request) => new URL(request.url()).pathname.endsWith(`/${read}`);
      await page.waitForRequest(isIt);
      await page.waitForEvent('requestfinished', isIt);
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn, 20))));
    },
    async rows(name) {
      await tab.loaded();
      const cellsOf = (rows) => rows.map(({ cells }) => [...cells].map((cell) => cell.innerText.replace(/\s+/g, ' ')));
      return panel(name).locator('tbody tr').evaluateAll(cellsOf);
    },
    async facts() {
      await tab.loaded();
      const pairs = (terms) => terms.map((term) => [term.innerText, term.nextElementSibling.innerText]);
      return Object.fromEntries(await page.locator('main dt').evaluateAll(pairs));
    },
    async search(text) {
      await page.getByLabel('Search by id').fill(text);
      await page.keyboard.press('Enter');
    },
    /** Opens an action's form, and fills it in by the names of its fields. */
    async begin(label, fields = {}, within = page.locator('main')) {
      await within.getByRole('button', { name: label, exact: true }).first().click();
      await tab.fill(fields);
    },
    async fill(fields) {
      for (const [name, value] of Object.entries(fields)) {
        const field = dialog.locator(`[name="${name}"]`);
        if (value === true) await field.check();
        else if (await field.evaluate(({ type }) => type === 'select-one')) await field.selectOption(value);
        else await field.fill(value);
      }
    },
    submit: dialog.getByRole('button').last(),
    async act(...form) {
      await tab.begin(...form);
      await tab.submit.click();
      await dialog.waitFor({ state: 'hidden' });
    },
  };
  return tab;
}
