import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { spawnService } from '../support/service.js';
import { freshShopName, sharedRedisUrl } from '../support/shop.js';
import { describeInChromium, launchChromium, openExample } from './chromium.js';
import { callerOf, expectProblem, locationOf } from './requests.js';

/** Shows a service under /shop, and nothing else. */
async function startProxy(target, strips) {
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith('/shop/')) return outgoing.writeHead(404).end();
    const path = strips ? url.slice('/shop'.length) : url;
    const forward = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(target + path, { method, headers }, forward).on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

describe.each([
  ['strips its prefix, with no setting', true, {}],
  ['passes its prefix on', false, { STOCKADE_BASE_PATH: '/shop/' }],
])('behind a proxy that %s', (_, strips, settings) => {
  const shop = freshShopName();
  let service, proxy, root, caller;

  beforeAll(async () => {
    const shops = { STOCKADE_SHOPS: shop, STOCKADE_ROLE: 'api' };
    service = await spawnService({ REDIS_URL: sharedRedisUrl, ...shops, ...settings });
    proxy = await startProxy(service.url, strips);
    root = `http://127.0.0.1:${proxy.address().port}/shop`;
    caller = callerOf({ ...service, url: root }, shop);
  });
  afterAll(() => {
    proxy?.close().closeAllConnections();
    return service?.stop();
  });

  test("a 202's Location and OpenAPI's server keep the prefix", async () => {
    const queued = await caller.send('create-user', { id: 'a/b', userId: 1 }, { headers: { prefer: 'respond-async' } });
    expect(locationOf(queued)).toBe(`/shop/v1/shops/${shop}/results/a%2Fb`);
    expectProblem(await caller.call('results/a%2Fb'), 404, 'not_found', /no result/);
    const { url, body } = await caller.call('/openapi.json');
    expect(new URL(body.servers[0].url, url).href.replace(/\/$/, '')).toBe(root);
    expect((await callerOf(service).call('/healthz')).status).toBe(200);
  });

  describeInChromium('in a browser', () => {
    let browser;
    beforeAll(async () => (browser = await launchChromium()));
    afterAll(() => browser?.close());

    test('every page works, and the console says that no worker runs', async () => {
      const page = await browser.newPage({ httpCredentials: { username: '', password: service.apiKey } });
      const mishaps = [];
      page.on('pageerror', (error) => mishaps.push(error.message));
      page.on('response', (answer) => answer.status() === 404 && mishaps.push(answer.url()));

      for (const path of ['/', '/admin/', '/admin/health', '/admin']) {
        await page.goto(root + path);
        await page.getByRole('alert').getByText('No worker').waitFor();
      }
      await page.getByRole('link', { name: 'Queues' }).click();
      await page.getByRole('link', { name: shop }).first().click();
      await page.waitForURL(`${root}/admin/queues/queue/*`);
      await page.reload();
      await page.getByText('create-user a/b').first().waitFor();
      expect(mishaps).toEqual([]);

      const execute = await openExample(page, `${root}/docs#/Commands/createUser`, service.apiKey);
      await execute();
      await page.locator('.live-responses-table', { hasText: 'unknown_shop' }).waitFor();
      expect(mishaps).toEqual([`${root}/v1/shops/main/commands/create-user`]);
    });
  });
});
