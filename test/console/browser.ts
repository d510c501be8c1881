import { launchChromium } from '../http/chromium.js';
import { basic } from '../http/requests.js';

const CHOICES = ['kind', 'payment', '_part', '_commas', 'side', 'size', 'wrapped'];

/**
 * One browser for a file. A test fails if a page threw or left the machine. Tests without options share a tab for each
 * service, which turns from view to view without loading the page again.
 */
export function useBrowser() {
  let browser, shared;
  const tabs = [];
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser?.close());
  afterEach(async () => {
    const used = tabs.splice(0);
    await Promise.all(used.map((tab) => (tab === shared ? tab.reset() : tab.page.context().close())));
    expect(used.flatMap(({ mishaps }) => mishaps.splice(0))).toEqual([]);
  });

  async function newTab(url, password, { logsIn, ...options }) {
    const usual = { locale: 'en-US', timezoneId: 'UTC', viewport: { width: 1_000, height: 600 } };
    // To answer a challenge, Playwright stops every request. So only tests of logging in have it do that.
    const login = logsIn ? { httpCredentials: { username: '', password } } : { extraHTTPHeaders: basic(password) };
    const context = await browser.newContext({ ...login, ...usual, ...options });
    return tabOf(await context.newPage(), url);
  }

  return async function open({ url, apiKey }, view, options = undefined) {
    const { key = apiKey, before, ...ofContext } = options ?? {};
    const isReused = !options && shared?.url === url;
    const tab = isReused ? shared : await newTab(url, key, ofContext);
    if (!options) shared ??= tab;
    tabs.push(tab);
    await before?.(tab.page);
    await (isReused ? tab.visit(view) : tab.load(view));
    return tab;
  };
}

/** Runs in the page. Playwright's own waits poll, with selectors that are matched in JavaScript, at twice the cost. */
function appearing([selector, text]) {
  const hasText = ({ textContent }) =>
    typeof text === 'string' ? textContent.replace(/\s+/g, ' ').includes(text) : text.test(textContent);
  const deadline = performance.now() + 30_000;
  return new Promise((resolve, reject) => {
    function look() {
      const isThere = [...document.querySelectorAll(selector)].some((it) => hasText(it) && it.checkVisibility());
      if (!isThere && performance.now() < deadline) return;
      observer.disconnect();
      clearInterval(timer);
      if (isThere) resolve();
      else reject(new Error(`No ${selector} shows ${text}. The page has:\n${document.body.innerText}`));
    }
    const [observer, timer] = [new MutationObserver(look), setInterval(look, 100)];
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    look();
  });
}

function tabOf(page, url) {
  const mishaps = [];
  page.on('pageerror', (error) => mishaps.push(error.message));
  page.on('dialog', (dialog) => mishaps.push(`a script ran: ${dialog.message()}`));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && mishaps.push(message.text()));
  let sent = [];
  page.on('request', (request) => {
    if (!/^(data:|http:..127.0.0.1)/.test(request.url())) mishaps.push(request.url());
    if (request.url().endsWith('/commands')) sent.push(request.postDataJSON());
  });

  const panel = (name) => page.locator(`section:has(> .panel-head > h2:text-is("${name}"))`);
  const dialog = page.locator('dialog');
  const factsIn = (terms) =>
    terms.evaluateAll((all) =>
      Object.fromEntries(all.map((term) => [term.innerText, term.nextElementSibling.innerText])),
    );
  const tab = {
    url,
    page,
    mishaps,
    panel,
    dialog,
    load: (view) => page.goto(`${url}/admin/${view}`),
    visit: (view) =>
      page.evaluate((to) => {
        history.pushState(null, '', to);
        dispatchEvent(new PopStateEvent('popstate'));
        return new Promise((drawn) => setTimeout(drawn));
      }, `${url}/admin/${view}`),
    async reset() {
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      await page.evaluate(() => document.querySelector('dialog button[type=button]')?.click());
      await tab.visit('nowhere');
    },
    /** The commands that the page sends from now on. */
    commandsSent: () => (sent = []),
    beforeNextCommand: (work) =>
      page.route('**/commands', (route) => work().then(() => route.continue()), { times: 1 }),
    /** `deliver` stands for what the service got of it. */
    loseNextAnswer: (deliver) =>
      page.route('**/commands', async (route) => (await deliver(route.request().postDataJSON()), route.abort()), {
        times: 1,
      }),
    /** Waits for an element with this text. */
    shows: (selector, text = '') => page.evaluate(appearing, [selector, text]),
    /** Waits until every part of the view has been read. */
    loaded: () => tab.shows('main:has(h1):not(:has(.loading, [aria-busy=true]))'),
    /** Has the page read again, as it does each second, and waits until that has been drawn. */
    async refreshed(read = 'status') {
      const isIt = (request) => new URL(request.url()).pathname.endsWith(`/${read}`);
      const refresh = () => document.dispatchEvent(new Event('stockade:refresh'));
      await Promise.all([page.waitForEvent('requestfinished', isIt), page.evaluate(refresh)]);
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn, 20))));
    },
    async rows(name) {
      await tab.loaded();
      const cellsOf = (rows) => rows.map(({ cells }) => [...cells].map((cell) => cell.innerText.replace(/\s+/g, ' ')));
      return panel(name).locator('tbody tr').evaluateAll(cellsOf);
    },
    async facts() {
      await tab.loaded();
      return factsIn(page.locator('main dt'));
    },
    /** What the open form says that it will do. */
    async preview() {
      await tab.shows('.preview[aria-busy=false]');
      return factsIn(page.locator('.preview dt'));
    },
    async search(text) {
      await page.locator('[aria-label="Search by id"]').fill(text);
      await page.keyboard.press('Enter');
    },
    press: (label, within = page.locator('main')) =>
      within.locator(`button:text-is("${label}")`).first().press('Enter'),
    /** Opens an action's form, and fills it in by the names of its fields. */
    async begin(label, fields = {}, within = undefined) {
      await tab.press(label, within);
      await tab.fill(fields);
    },
    field: (name) => dialog.locator(`[name="${name}"]`),
    async fill(fields) {
      for (const [name, value] of Object.entries(fields)) {
        if (value === true) await tab.field(name).press('Space');
        else if (CHOICES.includes(name)) await tab.field(name).selectOption(value);
        else await tab.field(name).fill(value);
      }
    },
    submit: dialog.locator('.buttons > :last-child'),
    /** Submits the open form once it has shown its dry run, and waits until it is done. */
    async confirm() {
      await tab.shows('dialog:not(:has([aria-busy=true]))');
      await tab.submit.press('Enter');
      await tab.shows('main:not(:has(dialog))');
    },
    async act(...form) {
      await tab.begin(...form);
      await tab.confirm();
    },
    /** Submits some fields, of which one must then be marked and have the focus. */
    async refuses(fields, name, words) {
      await tab.fill(fields);
      await tab.submit.press('Enter');
      await tab.shows(`dialog:has([name="${name}"][aria-invalid=true]:focus) [role=alert]`, words);
    },
  };
  return tab;
}
